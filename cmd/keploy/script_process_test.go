package main_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"provenflow/internal/testenv"
)

// patience bounds every wait for something that should happen at once, even on a crowded machine.
const patience = 2 * time.Minute

// A process runs in the background. Unlike with exec's &, its output can be read while it runs.
type process struct {
	cmd            *exec.Cmd
	exited         chan struct{}
	stdout, stderr string // file names
}

func init() {
	define("start NAME PROGRAM [ARG...]", func(ts *testscript.TestScript, _ bool, args []string) {
		startProcess(ts, args[0], args[1:])
	})
	define("await NAME REGEXP", func(ts *testscript.TestScript, _ bool, args []string) {
		p, pattern := processNamed(ts, args[0]), compile(ts, args[1])
		p.until(ts, "printed "+args[1], func() bool { return pattern.MatchString(ts.ReadFile(p.stdout) + ts.ReadFile(p.stderr)) })
		p.show(ts)
	})
	define("signal NAME SIGNAL [group]", func(ts *testscript.TestScript, _ bool, args []string) {
		pid, signal := processNamed(ts, args[0]).cmd.Process.Pid, unix.SignalNum("SIG"+args[1])
		if signal == 0 {
			ts.Fatalf("unknown signal %s", args[1])
		}
		if len(args) > 2 {
			pid = -pid
		}
		ts.Check(syscall.Kill(pid, signal))
	})
	define("finish NAME CODE", func(ts *testscript.TestScript, _ bool, args []string) {
		processNamed(ts, args[0]).finish(ts, args[1])
	})
	define("exits CODE PROGRAM [ARG...]", func(ts *testscript.TestScript, _ bool, args []string) {
		execExpecting(ts, args[0], args[1], args[2:]...)
	})
	define("repeat N PROGRAM [ARG...]", func(ts *testscript.TestScript, _ bool, args []string) {
		for range number(ts, args[0]) {
			execExpecting(ts, "0", args[1], args[2:]...)
		}
	})
	define("sleep DURATION", func(ts *testscript.TestScript, _ bool, args []string) {
		duration, err := time.ParseDuration(args[0])
		ts.Check(err)
		time.Sleep(duration)
	})
	define("[!] alive PID", func(ts *testscript.TestScript, neg bool, args []string) {
		// An orphan that nobody reaps stays a zombie, which has no command line.
		file := fmt.Sprintf("/proc/%d/cmdline", number(ts, args[0]))
		if !eventually(func() bool { line, _ := os.ReadFile(file); return (len(line) == 0) == neg }) {
			ts.Fatalf("process %s: alive is %v", args[0], neg)
		}
	})
}

// inScenario runs a program in the scenario's folder and environment.
func inScenario(ts *testscript.TestScript, argv ...string) *exec.Cmd {
	// testscript shows its environment only to the programs that it runs.
	file := filepath.Join(ts.Getenv("TMPDIR"), "env")
	ts.Check(ts.Exec("sh", "-c", `env -0 >"$0"`, file))
	defer os.Remove(file)
	cmd := exec.Command("env", argv...) // env searches the scenario's PATH, and keeps the pid
	cmd.Env = strings.FieldsFunc(ts.ReadFile(file), func(r rune) bool { return r == 0 })
	cmd.Dir = ts.MkAbs(".")
	return cmd
}

func startProcess(ts *testscript.TestScript, name string, argv []string) *process {
	dir, err := os.MkdirTemp(ts.Getenv("TMPDIR"), "process")
	ts.Check(err)
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(dir, name))
		ts.Check(err)
		ts.Defer(func() { file.Close() })
		return file
	}
	stdout, stderr := create("stdout"), create("stderr")
	cmd := inScenario(ts, argv...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := &process{cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name()}
	p.exited, err = testenv.Start(cmd)
	ts.Check(err)
	stateOf(ts).processes[name] = p
	ts.Defer(func() {
		if p.running() && stateOf(ts).t.Failed() {
			ts.Logf("[%s, still running]\n%s%s", name, ts.ReadFile(p.stdout), ts.ReadFile(p.stderr))
		}
		p.kill()
	})
	return p
}

func processNamed(ts *testscript.TestScript, name string) *process {
	p := stateOf(ts).processes[name]
	if p == nil {
		ts.Fatalf("nothing named %s was started", name)
	}
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	if p.running() {
		syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		<-p.exited
	}
}

// show makes the output so far the subject of the stdout and stderr commands.
func (p *process) show(ts *testscript.TestScript) {
	fmt.Fprint(ts.Stdout(), ts.ReadFile(p.stdout))
	fmt.Fprint(ts.Stderr(), ts.ReadFile(p.stderr))
}

// until waits for done, and gives up at once if the process exits without it.
func (p *process) until(ts *testscript.TestScript, what string, done func() bool) {
	eventually(func() bool { return !p.running() || done() })
	if !done() {
		p.show(ts)
		ts.Fatalf("%s never %s", p.cmd.Args[1], what)
	}
}

func (p *process) finish(ts *testscript.TestScript, wantCode string) {
	p.until(ts, "exited", func() bool { return !p.running() })
	p.show(ts)
	checkExit(ts, p.cmd.ProcessState, wantCode)
}

func execExpecting(ts *testscript.TestScript, wantCode, program string, args ...string) {
	err := ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		checkExit(ts, exit.ProcessState, wantCode)
		return
	}
	ts.Check(err)
	if wantCode != "0" {
		ts.Fatalf("exit code 0, want %s", wantCode)
	}
}

// checkExit takes a code, or the name of the signal that must have killed the process.
func checkExit(ts *testscript.TestScript, state *os.ProcessState, want string) {
	got := strconv.Itoa(state.ExitCode())
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		got = strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")
	}
	if got != want {
		ts.Fatalf("exit code %s, want %s", got, want)
	}
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func compile(ts *testscript.TestScript, pattern string) *regexp.Regexp {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	return re
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}
