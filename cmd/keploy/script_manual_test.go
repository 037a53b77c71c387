package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// walk types the commands of a page's console blocks into real shells, and wants the output that the page shows.
// A word after "```console" names another terminal. In a block, "$ " starts a command, "^C" interrupts the
// terminal's last command, and "..." stands for any number of lines.
func init() {
	define("walk PAGE", func(ts *testscript.TestScript, _ bool, args []string) {
		steps := consoleSteps(ts.ReadFile(args[0]))
		if len(steps) == 0 {
			ts.Fatalf("%s has no console block", args[0])
		}
		terminals := map[string]*terminal{}
		for _, step := range steps {
			if terminals[step.terminal] == nil {
				terminals[step.terminal] = openTerminal(ts, args[0]+" "+step.terminal)
			}
			terminals[step.terminal].run(ts, step)
		}
	})
}

type consoleStep struct {
	terminal, input string
	output          []string
	keepsRunning    bool // until a later ^C
}

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console *(\\w*)\n(.*?)^```")
	exitLine     = regexp.MustCompile(`(?m)^\[exit (\d+)\]\n`)
	// slowStart is printed only on a busy machine.
	slowStart = regexp.MustCompile(`(?m)^The app has not listened on a TCP port yet.*\n`)
	// varying matches what differs in each run: an id, a time, and the shop's random number.
	varying = regexp.MustCompile(`\b[0-9a-f]{32}\b|\d{4}-\d\d-\d\dT[\d:.]+Z|"number":\d+`)
)

func consoleSteps(page string) (steps []*consoleStep) {
	last := map[string]*consoleStep{}
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		name := block[1]
		for line := range strings.Lines(block[2]) {
			input, isCommand := strings.CutPrefix(line, "$ ")
			if line == "^C\n" {
				last[name].keepsRunning = true
			} else if !isCommand {
				last[name].output = append(last[name].output, line)
				continue
			}
			last[name] = &consoleStep{terminal: name, input: strings.TrimSpace(input)}
			steps = append(steps, last[name])
		}
	}
	return steps
}

func (s *consoleStep) shows(output string) bool {
	pattern := `\A`
	for _, line := range s.output {
		if line == "...\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(varying.ReplaceAllString(line, "*"))
		}
	}
	return regexp.MustCompile(pattern + `\z`).MatchString(varying.ReplaceAllString(slowStart.ReplaceAllString(output, ""), "*"))
}

// A terminal is a shell that reads its commands from a pipe.
type terminal struct {
	*process
	input *os.File
	seen  int // bytes of output that earlier steps printed
}

func openTerminal(ts *testscript.TestScript, name string) *terminal {
	pipe := filepath.Join(ts.Getenv("TMPDIR"), filepath.Base(name))
	ts.Check(syscall.Mkfifo(pipe, 0o600))
	input, err := os.OpenFile(pipe, os.O_RDWR, 0)
	ts.Check(err)
	ts.Defer(func() { input.Close() })
	fmt.Fprintln(input, "trap : INT") // an interactive shell outlives Ctrl+C too
	return &terminal{process: startProcess(ts, name, []string{"sh", "-c", `exec sh <"$0" 2>&1`, pipe}), input: input}
}

func (t *terminal) run(ts *testscript.TestScript, step *consoleStep) {
	if step.input == "^C" {
		ts.Check(syscall.Kill(-t.cmd.Process.Pid, syscall.SIGINT))
	} else {
		fmt.Fprintf(t.input, "%s\necho \"[exit $?]\"\n", step.input)
	}
	var printed, output string
	var exit []string
	eventually(func() bool {
		printed = ts.ReadFile(t.stdout)[t.seen:]
		output, exit = exitLine.ReplaceAllString(printed, ""), exitLine.FindStringSubmatch(printed)
		if strings.HasSuffix(step.input, "&") {
			return exit != nil && step.shows(output)
		}
		return exit != nil || step.keepsRunning && step.shows(output)
	})
	t.seen += len(printed)
	if !step.shows(output) {
		ts.Fatalf("%s printed:\n%s\nbut the page shows:\n%s", step.input, output, strings.Join(step.output, ""))
	}
	want := "0"
	if strings.Contains(output, "VERDICT  failed") {
		want = "1"
	}
	if !step.keepsRunning && (exit == nil || exit[1] != want) {
		ts.Fatalf("%s ended with %q, want exit code %s", step.input, exit, want)
	}
}
