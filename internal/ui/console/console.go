// Package console renders events for people: in colour and with progress on a terminal, as plain text elsewhere.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"provenflow/internal/host/env"
	"provenflow/internal/model/plain"
	"provenflow/internal/ops/event"
	"provenflow/internal/ui/text"
)

const clearLine = "\r\x1b[K"

// colours are the SGR codes of labels.
var colours = map[event.Severity]string{event.Info: "33", event.Warn: "33", event.Summary: "1", event.Success: "1;32", event.Failure: "1;31"}

// Console writes lines in which nothing from an app or a file can act on the terminal.
type Console struct {
	text.Verbosity

	mu         sync.Mutex
	out        io.Writer
	terminal   bool // a person is watching
	colour     bool
	progressAt time.Time // zero while no progress is shown
}

// New returns a console on out.
func New(out *os.File, e env.Env) *Console {
	terminal := term.IsTerminal(int(out.Fd())) && e.Get("TERM") != "dumb" && e.Get("CI") == ""
	return &Console{Verbosity: text.Verbosity{Requests: terminal}, out: out, terminal: terminal, colour: terminal && e.Get("NO_COLOR") == ""}
}

// Emit shows an event. It serves as ops.Options.Emit.
func (c *Console) Emit(e event.Event) {
	if progress, ok := e.(event.Progress); ok {
		c.showProgress(progress)
	} else if lines := c.Lines(e); len(lines) > 0 {
		c.Print(lines...)
	}
}

// Print writes lines.
func (c *Console) Print(lines ...text.Line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var out strings.Builder
	if !c.progressAt.IsZero() {
		c.progressAt = time.Time{}
		out.WriteString(clearLine)
	}
	for _, line := range lines {
		if c.colour && line.Label != "" {
			line.Label = "\x1b[" + colours[line.Severity] + "m" + line.Label + "\x1b[0m"
		}
		out.WriteString(line.Label + plain.Safe(line.Rest) + "\n")
	}
	io.WriteString(c.out, out.String())
}

// showProgress writes, on a terminal only, a line that the next one replaces.
func (c *Console) showProgress(p event.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal && time.Since(c.progressAt) > 50*time.Millisecond {
		c.progressAt = time.Now()
		io.WriteString(c.out, clearLine+plain.Safe(fmt.Sprintf("%s: %s, test %d of %d", p.Set, p.Round, p.Sent, p.Total)))
	}
}
