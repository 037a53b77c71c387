package main_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"provenflow/internal/testenv"
)

const (
	scenarioVar     = "PROVENFLOW_SCENARIO" // set in the process that runs one scenario
	scenarioTimeout = 5 * time.Minute
)

// TestScript runs testdata/script/*.txtar; see testdata/README.md. What a scenario needs is built here,
// with our Go caches. The scenario then runs in a process of its own, which is never root.
func TestScript(t *testing.T) {
	if file := os.Getenv(scenarioVar); file != "" {
		runScenario(t, file, scenarioTimeout)
		return
	}
	files, err := filepath.Glob(filepath.Join(repoRoot, "testdata/script/*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no scenarios: %v", err)
	}
	stage := newStage(t)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			name := filepath.Join("testdata/script", filepath.Base(file))
			if err := stage.prepare(name); err != nil {
				t.Fatal(err)
			}
			spawnScenario(t, stage, name, "-test.run=^TestScript$")
		})
	}
}

func spawnScenario(t *testing.T, stage *stage, file string, flags ...string) string {
	var output bytes.Buffer
	keepWork := "-testwork=" + flag.Lookup("testwork").Value.String()
	cmd := scenarioCommand(t, file, stage.path("scenario.test"), append(flags, fmt.Sprint("-test.v=", testing.Verbose()), keepWork)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = stage.dir, &output, &output
	if stage.progress != nil {
		cmd.Stderr = stage.progress
	}
	cmd.Env = append(os.Environ(), scenarioVar+"="+file, "PATH="+stage.path("bin")+":"+os.Getenv("PATH"))
	exited, err := testenv.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	<-exited
	t.Log("\n" + output.String())
	switch {
	case !cmd.ProcessState.Success():
		t.Fail()
	case strings.Contains(output.String(), skippedMark):
		t.Skip()
	}
	return output.String()
}

const skippedMark = "scenario skipped"

func runScenario(t *testing.T, file string, timeout time.Duration) {
	stageDir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files:               []string{file},
		Cmds:                commands,
		Deadline:            time.Now().Add(timeout),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			t.Cleanup(func() {
				if t.Skipped() {
					fmt.Println(skippedMark)
				}
			})
			env.Values[stateKey{}] = &state{t: t, servers: map[string]*testenv.Server{}, processes: map[string]*process{}}
			home := filepath.Join(env.WorkDir, ".home")
			lasting := filepath.Join(env.WorkDir, "go-build") // named as a build cache is, so a replay really writes to it
			env.Vars = append(env.Vars,
				"LASTING="+lasting,
				"HOME="+home, "TZ=UTC", "LANG=C.UTF-8", "STAGE="+stageDir,
				"APPS="+filepath.Join(stageDir, "testdata/apps"),
				"NODE_PATH="+filepath.Join(stageDir, "testdata/apps/node_modules"),
				fmt.Sprint("PORT=", testenv.FreePort(t)),
				"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
				"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
				fmt.Sprint("GOCACHE=", os.TempDir(), "/testenv-gocache-", os.Geteuid()), // kept, as filling it is slow
				"npm_config_update_notifier=false",
			)
			return errors.Join(os.Mkdir(home, 0o755), os.Mkdir(lasting, 0o755))
		},
	})
}

// state is what the commands of one scenario share.
type state struct {
	t         testing.TB
	servers   map[string]*testenv.Server
	processes map[string]*process
	trial     trial
	hunt      hunt
}

type stateKey struct{}

func stateOf(ts *testscript.TestScript) *state { return ts.Value(stateKey{}).(*state) }

// commands is the one table of scenario commands. Each script_TOPIC_test.go adds its own with define.
var commands = map[string]func(ts *testscript.TestScript, neg bool, args []string){}

// define adds a command and checks its calls against usage, such as "[!] await NAME REGEXP [FILE] [ARG...]".
func define(usage string, run func(ts *testscript.TestScript, neg bool, args []string)) {
	words, negatable := strings.CutPrefix(usage, "[!] ")
	fields := strings.Fields(words)
	most := len(fields) - 1
	least := most - strings.Count(words, "[")
	commands[fields[0]] = func(ts *testscript.TestScript, neg bool, args []string) {
		if neg && !negatable || len(args) < least || len(args) > most && !strings.Contains(usage, "...") {
			ts.Fatalf("usage: %s", usage)
		}
		run(ts, neg, args)
	}
}
