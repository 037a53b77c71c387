package main_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var gatesFlag = flag.Int("gates", 0, "run the trials of real apps, with this many gates each")

const (
	trialTimeout   = 2 * time.Hour
	minRequests    = 40
	minKeptPercent = 98
	minRegressions = 5
	figuresMark    = "TRIAL  "
)

// TestApps runs testdata/trials/*.txtar, one at a time, as each loads every core.
func TestApps(t *testing.T) {
	if file := os.Getenv(scenarioVar); file != "" {
		runScenario(t, file, trialTimeout)
		return
	}
	if *gatesFlag == 0 {
		t.Skip("run by make apps")
	}
	files, err := filepath.Glob(filepath.Join(repoRoot, "testdata/trials/*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no trials: %v", err)
	}
	stage, ran := newStage(t), false
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			ran = true
			output := spawnScenario(t, stage, filepath.Join("testdata/trials", filepath.Base(file)), "-test.run=^TestApps$", fmt.Sprint("-gates=", *gatesFlag))
			fmt.Print(regexp.MustCompile(`(?m)^` + figuresMark + `.*\n`).FindString(output))
		})
	}
	if !ran {
		t.Fatal("testdata/trials has no trial of that name")
	}
}

// A trial measures keploy on one real app. A missed target fails it but does not end it, so that it reports every figure.
type trial struct {
	app                  string
	tests, kept          int
	gates, green         int
	cloneGreen           bool
	planted, caught      int
	judgeTime, gatesTime time.Duration
}

func init() {
	define("project", func(ts *testscript.TestScript, _ bool, _ []string) { stateOf(ts).trial.setUp(ts) })
	define("session", func(ts *testscript.TestScript, _ bool, _ []string) { stateOf(ts).trial.record(ts) })
	define("gates", func(ts *testscript.TestScript, _ bool, _ []string) {
		stateOf(ts).trial.gateUnderLoad(ts)
		stateOf(ts).trial.gateInClone(ts)
	})
	define("regression WHAT TEST FILE OLD NEW", func(ts *testscript.TestScript, _ bool, args []string) {
		stateOf(ts).trial.plant(ts, args[0], args[1], args[2], args[3], args[4])
	})
}

func (tr *trial) String() string {
	perGate := tr.gatesTime / time.Duration(max(tr.gates, 1))
	return fmt.Sprintf("%s: kept %d of %d, green %d of %d, clone %s, caught %d of %d, %.0f s to verdict, %.1f s per gate",
		tr.app, tr.kept, tr.tests, tr.green, tr.gates, map[bool]string{true: "green", false: "red"}[tr.cloneGreen],
		tr.caught, tr.planted, tr.judgeTime.Seconds(), perGate.Seconds())
}

func (tr *trial) path(ts *testscript.TestScript, name string) string {
	return filepath.Join(ts.Getenv("STAGE"), "testdata/trials", tr.app, name)
}

func (tr *trial) setUp(ts *testscript.TestScript) {
	needs(ts, "python3-requests", "/usr/lib/python3/dist-packages/requests")
	tr.app = ts.Name()
	ts.Check(ts.Exec("cp", "-R", tr.path(ts, "project"), "project"))
	ts.Check(ts.Chdir("project"))
	ts.Check(ts.Exec(tr.path(ts, "setup")))
	ts.Check(ts.Exec("sh", "-ec", "git init -q; git add -A; git commit -qm 'Add the app'"))
	if *gatesFlag == 0 {
		return // a hunt has figures of its own
	}
	ts.Defer(func() {
		fmt.Println(figuresMark + tr.String())
		if t := stateOf(ts).t; !t.Failed() && tr.planted < minRegressions {
			t.Errorf("%d regressions were planted, want %d or more", tr.planted, minRegressions)
		}
	})
}

// client returns the arguments with which env sends the session.
func (tr *trial) client(ts *testscript.TestScript) []string {
	return []string{"PYTHONPATH=" + tr.path(ts, ".."), "/usr/bin/python3", "-B", tr.path(ts, "session.py")}
}

func (tr *trial) record(ts *testscript.TestScript) {
	t := stateOf(ts).t
	p := startRecording(ts, "-c", "./serve")
	ts.Check(ts.Exec("env", tr.client(ts)...))
	sent := counts(ts, ts.ReadFile("stdout"), `^sent (\d+) requests`)[0]
	if sent < minRequests {
		ts.Fatalf("the session has %d requests, want %d or more", sent, minRequests)
	}

	began := time.Now()
	ts.Check(p.cmd.Process.Signal(syscall.SIGINT))
	select {
	case <-p.exited:
	case <-time.After(trialTimeout / 2):
	}
	tr.judgeTime = time.Since(began)
	p.finish(ts, "0")
	judged := counts(ts, ts.ReadFile(p.stdout), `^JUDGED +\S+: (\d+) replayable, (\d+) quarantined`)
	// A request that was never recorded is lost too.
	tr.kept, tr.tests = judged[0], max(sent, judged[0]+judged[1])
	if tr.kept*100 < tr.tests*minKeptPercent {
		t.Errorf("kept %d of %d tests, want %d%%:\n%s", tr.kept, tr.tests, minKeptPercent, ts.ReadFile(p.stdout))
	}
}

func (tr *trial) gateUnderLoad(ts *testscript.TestScript) {
	load := startProcess(ts, "load", []string{"sh", "-c", `for _ in $(seq "$(nproc)"); do while kill -0 $$; do :; done & done; wait`})
	defer load.kill()
	for range *gatesFlag {
		began := time.Now()
		tr.gates++
		if tr.passes(ts, fmt.Sprint("gate ", tr.gates)) {
			tr.green++
		}
		tr.gatesTime += time.Since(began)
	}
}

// gateInClone stays in the clone, where the regressions are then planted, as a pull request would bring them to CI.
func (tr *trial) gateInClone(ts *testscript.TestScript) {
	ts.Exec("keploy", "secrets", "export") // fails, and prints nothing, if CI needs no secret
	ts.Setenv("KEPLOY_SECRETS", strings.TrimSpace(ts.ReadFile("stdout")))
	ts.Check(ts.Exec("sh", "-ec", `git add -A; git commit -qm 'Add the suite'; mkdir -p ../runner/home; git clone -q . ../runner/checkout`))
	ts.Setenv("HOME", ts.MkAbs("../runner/home"))
	project := ts.MkAbs(".")
	ts.Check(ts.Chdir("../runner/checkout"))
	ts.Check(os.Rename(project, project+".moved")) // CI cannot read the developer's files
	tr.cloneGreen = tr.passes(ts, "the gate in a clone")
}

// passes runs the gate, which must be green with every test that was kept.
func (tr *trial) passes(ts *testscript.TestScript, what string) bool {
	err := ts.Exec("keploy", "test")
	output := ts.ReadFile("stdout")
	if err != nil || !compile(ts, fmt.Sprintf(`^SET +\S+: %d ran, %[1]d passed, 0 failed`, tr.kept)).MatchString(output) {
		stateOf(ts).t.Errorf("%s is not green with %d tests (%v):\n%s%s", what, tr.kept, err, output, ts.ReadFile("stderr"))
		return false
	}
	return true
}

// plant edits a file for one gate. That must fail a test whose name starts with test, and pass others: an app that does not start proves nothing.
func (tr *trial) plant(ts *testscript.TestScript, what, test, file, old, new string) {
	source := ts.ReadFile(file)
	if n := strings.Count(source, old); n != 1 {
		ts.Fatalf("%s holds %q %d times, want once", file, old, n)
	}
	write := func(text string) { ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644)) }
	write(strings.Replace(source, old, new, 1))
	defer write(source)

	tr.planted++
	err := ts.Exec("keploy", "test")
	output := ts.ReadFile("stdout")
	caught := err != nil && tr.cloneGreen
	for _, pattern := range []string{`^(FAILED|HELD) +\S+/` + test, `^SET +\S+: \d+ ran, [1-9]\d* passed`, `^VERDICT +failed`} {
		caught = caught && compile(ts, pattern).MatchString(output)
	}
	if caught {
		tr.caught++
	} else if tr.cloneGreen {
		stateOf(ts).t.Errorf("%s in %s does not fail %s*:\n%s%s", what, file, test, output, ts.ReadFile("stderr"))
	}
}

// counts returns the groups of the first match.
func counts(ts *testscript.TestScript, text, pattern string) []int {
	mustMatch(ts, text, pattern)
	var numbers []int
	for _, group := range compile(ts, pattern).FindStringSubmatch(text)[1:] {
		numbers = append(numbers, number(ts, group))
	}
	return numbers
}
