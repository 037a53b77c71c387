package main_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv/mutation"
	"provenflow/internal/testenv/oracle"
)

// A hunt gates mutants of one app, and asks the oracle about those that pass.
type hunt struct {
	project  string   // the folder that is recorded and gated
	live     string   // a clone of it, in which the app runs without keploy
	database string   // the script that saves, restores and prints the data
	client   []string // the command that sends the session

	unchanged []oracle.Run
	built     mutation.Mutant // what the project's program was last built from, if it has one
	gateLimit time.Duration
	figures   huntFigures
}

// noChange stands for the app as it was recorded.
var noChange mutation.Mutant

func init() {
	define("hunt COUNT PATTERN...", func(ts *testscript.TestScript, _ bool, args []string) {
		count := number(ts, args[0])
		if *mutantsFlag > 0 {
			count = *mutantsFlag
		}
		stateOf(ts).hunt.run(ts, count, args[1:])
	})
}

// report prints at once, as the scenario's own output is shown only if it fails.
func report(ts *testscript.TestScript, format string, args ...any) {
	fmt.Fprintf(os.Stderr, ts.Name()+" "+format, args...)
}

func (h *hunt) run(ts *testscript.TestScript, count int, patterns []string) {
	files := h.sources(ts, patterns)
	mutants := mutation.List(files)
	if *onlyFlag != "" {
		mutants = numbered(ts, mutants, strings.Split(*onlyFlag, ","))
		count = len(mutants)
	} else {
		executed := h.executedLines(ts, files)
		mutants = mutation.Draw(mutants, executed, *seedFlag)
		report(ts, "draws from %d mutants of %d executed lines, with seed %d\n", len(mutants), len(executed), *seedFlag)
	}

	h.wantGreen(ts)
	began := time.Now()
	defer func() { fmt.Println(huntMark + h.figures.String()) }()
	for _, m := range mutants {
		if h.figures.mutants() < count {
			h.try(ts, m)
		}
	}
	report(ts, "has %v, at %.1f s each\n", h.figures, time.Since(began).Seconds()/float64(max(h.figures.mutants(), 1)))
	h.wantGreen(ts)
	if h.figures.mutants() < count {
		ts.Fatalf("only %d of %d mutants compile", h.figures.mutants(), count)
	}
}

func (h *hunt) sources(ts *testscript.TestScript, patterns []string) []mutation.File {
	var files []mutation.File
	for _, pattern := range patterns {
		names, err := doublestar.Glob(os.DirFS(h.project), pattern)
		if err != nil || len(names) == 0 {
			ts.Fatalf("no file matches %s (%v)", pattern, err)
		}
		slices.Sort(names)
		for _, name := range names {
			files = append(files, mutation.File{Name: name, Source: ts.ReadFile(filepath.Join(h.project, name))})
		}
	}
	return files
}

func numbered(ts *testscript.TestScript, mutants []mutation.Mutant, numbers []string) []mutation.Mutant {
	var chosen []mutation.Mutant
	for _, text := range numbers {
		n := number(ts, text)
		if n < 1 || n > len(mutants) {
			ts.Fatalf("there is no mutant %d: the last is %d", n, len(mutants))
		}
		chosen = append(chosen, mutants[n-1])
	}
	return chosen
}

func (h *hunt) try(ts *testscript.TestScript, m mutation.Mutant) {
	began := time.Now()
	if !h.compiles(ts, m) {
		return
	}
	var outcome, details string
	output, green := h.gate(ts, m)
	if !green {
		h.figures.caught++
		outcome = "caught"
	} else if details = describe(h.differences(ts, m)); details == "" {
		h.figures.equal++
		outcome = "no change in behaviour"
	} else {
		h.figures.survivors++
		outcome = "SURVIVOR"
	}
	if *onlyFlag != "" {
		details += output
	}
	if details != "" {
		details = m.Diff() + details
	}
	report(ts, "%d: %s: %s at %s (%.1f s)\n%s", m.Number, outcome, m.Kind, m.Place(), time.Since(began).Seconds(), details)
}

// change makes the mutant's change in a folder, and returns what undoes it.
func change(ts *testscript.TestScript, dir string, m mutation.Mutant) (undo func()) {
	if m == noChange {
		return func() {}
	}
	file := filepath.Join(dir, m.File)
	source := ts.ReadFile(file)
	ts.Check(os.WriteFile(file, []byte(m.Apply(source)), 0o644))
	return func() { ts.Check(os.WriteFile(file, []byte(source), 0o644)) }
}

// compiles checks a script's syntax, or builds the program that the project and its clone both serve.
func (h *hunt) compiles(ts *testscript.TestScript, m mutation.Mutant) bool {
	if m == h.built {
		return true
	}
	defer change(ts, h.project, m)()
	var err error
	switch filepath.Ext(m.File) {
	case ".php":
		err = inScenario(ts, "php", "-n", "-l", m.File).Run()
	case ".rb":
		err = inScenario(ts, "ruby", "--disable-gems", "-c", m.File).Run()
	default:
		err = inScenario(ts, "sh", "-c", "[ ! -e build ] || ./build").Run()
	}
	if err == nil {
		h.built = m
	}
	return err == nil
}

// gate interrupts a gate that takes far too long, as one may when a mutant loops without end.
func (h *hunt) gate(ts *testscript.TestScript, m mutation.Mutant) (output string, green bool) {
	defer change(ts, h.project, m)()
	p := startProcess(ts, "gate", []string{"keploy", "test"})
	select {
	case <-p.exited:
	case <-time.After(cmp.Or(h.gateLimit, patience)):
		p.cmd.Process.Signal(syscall.SIGINT)
		p.until(ts, "exited", func() bool { return !p.running() })
	}
	output = ts.ReadFile(p.stdout) + ts.ReadFile(p.stderr)
	green = p.cmd.ProcessState.Success() // which is all that CI looks at
	if !green && p.cmd.ProcessState.ExitCode() != 1 {
		report(ts, "%d counts as caught, but its gate gave no verdict (%v)\n", m.Number, p.cmd.ProcessState)
	}
	return output, green
}

// wantGreen is the control: a red mutant says nothing if the unchanged app is red too.
func (h *hunt) wantGreen(ts *testscript.TestScript) {
	if !h.compiles(ts, noChange) {
		ts.Fatalf("the unchanged app does not compile")
	}
	began := time.Now()
	if output, green := h.gate(ts, noChange); !green || !strings.Contains(output, "verified_green") {
		ts.Fatalf("the gate is not green on the unchanged app:\n%s", output)
	}
	h.gateLimit = 20*time.Second + 5*time.Since(began)
}
