// Package console prints for people: in colour on a terminal, as plain text elsewhere.
package console

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"provenflow/internal/model/plain"

	"golang.org/x/term"
)

// Console writes lines in which nothing from an app or a file can act on the terminal.
type Console struct {
	// Terminal says that a person is watching.
	Terminal bool

	mu         sync.Mutex
	out        io.Writer
	colour     bool
	progressAt time.Time // zero while no progress is shown
}

// New returns a console on out.
func New(out io.Writer) *Console {
	file, ok := out.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == ""
	return &Console{Terminal: terminal, out: out, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// Printf prints one line.
func (c *Console) Printf(format string, args ...any) { c.Print(fmt.Sprintf(format, args...)) }

const clearLine = "\r\x1b[K"

// Print prints each string as one line.
func (c *Console) Print(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var text strings.Builder
	if !c.progressAt.IsZero() {
		c.progressAt = time.Time{}
		text.WriteString(clearLine)
	}
	for _, line := range lines {
		line = plain.Safe(line)
		if c.colour {
			line = paint(line)
		}
		text.WriteString(line + "\n")
	}
	io.WriteString(c.out, text.String())
}

// Progress shows, on a terminal only, a line that the next one replaces.
func (c *Console) Progress(line func() string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Terminal && time.Since(c.progressAt) > 50*time.Millisecond {
		c.progressAt = time.Now()
		io.WriteString(c.out, clearLine+plain.Safe(line()))
	}
}

var colours = []struct {
	label *regexp.Regexp
	code  string
}{
	{regexp.MustCompile(`^(?:FAILED|HELD|UNATTRIBUTED|VERDICT|SET FAILED|NOT [A-Z]+|UNREADABLE)\b|^phase: +verified_(?:red|empty)`), "1;31"},
	{regexp.MustCompile(`^(?:JUDGED|RUNS AGAIN)\b|^phase: +(?:verified_green|ci_wired)`), "1;32"},
	{regexp.MustCompile(`^SET  |^=== KEPLOY NEXT ===|^(?:run|commit):`), "1"},
	{regexp.MustCompile(`^ *[A-Z]{4,}(?: [A-Z]+)?\??(?:  |,)`), "33"},
}

func paint(line string) string {
	for _, c := range colours {
		if label := c.label.FindString(line); label != "" {
			return "\x1b[" + c.code + "m" + label + "\x1b[0m" + line[len(label):]
		}
	}
	return line
}
