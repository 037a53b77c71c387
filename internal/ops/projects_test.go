package ops_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"provenflow/gate"
	"provenflow/internal/host/env"
	"provenflow/internal/ops"
	"provenflow/internal/ops/curate"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/recording"
	"provenflow/internal/ops/session"
	"provenflow/internal/ops/testrun"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/testenv"
	"provenflow/internal/ui/format"
	"provenflow/internal/ui/text"
)

// This binary is also the app, and the tap's helper.
func TestMain(m *testing.M) {
	tap.Main()
	if len(os.Args) > 1 && os.Args[1] == "app" {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(greet)))
	}
	os.Exit(m.Run())
}

// greet answers from the app's variables, its folder and its dependency.
func greet(w http.ResponseWriter, _ *http.Request) {
	file, _ := os.ReadFile("name.txt")
	fmt.Fprintf(w, "%s %s ", os.Getenv("GREETING"), file)
	if response, err := http.Get(os.Getenv("DEPENDENCY")); err == nil {
		defer response.Body.Close()
		io.Copy(w, response.Body)
	}
}

func TestTwoProjectsAtOnce(t *testing.T) {
	if os.Geteuid() == 0 {
		rerunAsUser(t)
		return
	}
	elsewhere, path := t.TempDir(), os.Getenv("PATH")
	t.Chdir(elsewhere)
	for name, value := range map[string]string{"PATH": "/nowhere", "GREETING": "wrong", "GITHUB_STEP_SUMMARY": "summary", "KEPLOY_SECRETS": "not a bundle"} {
		t.Setenv(name, value)
	}
	var recorders, projects sync.WaitGroup
	recorders.Add(2)
	for name, subfolder := range map[string]string{"ann": "", "bob": "service"} {
		projects.Go(func() { // and not t.Parallel, which may run one at a time
			t.Run(name, func(t *testing.T) { useProject(t, name, subfolder, path, &recorders) })
		})
	}
	projects.Wait()
	if left, _ := os.ReadDir(elsewhere); len(left) > 0 {
		t.Errorf("the process's own folder has %v", left)
	}
}

// useProject goes from a recording through a red gate to a reviewed change. recorders holds each recording open until both have a test.
func useProject(t *testing.T, name, subfolder, path string, recorders *sync.WaitGroup) {
	recorded := sync.OnceFunc(recorders.Done)
	defer recorded()
	dependency := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "of "+name) }))
	defer dependency.Close()
	e := env.Env{Dir: t.TempDir(), Vars: []string{"PATH=" + path, fmt.Sprint("PORT=", testenv.FreePort(t)), "DEPENDENCY=" + dependency.URL, "GREETING=hello", "GITHUB_STEP_SUMMARY=summary"}}
	shell := func(script string) {
		t.Helper()
		if out, err := e.Command(t.Context(), "sh", "-ec", script).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	shell("mkdir -p ./" + subfolder + "; printf " + name + " > name.txt; git init -q")

	until, stop := context.WithCancel(t.Context())
	var mu sync.Mutex
	var shown strings.Builder
	emit := func(ev event.Event) {
		mu.Lock()
		defer mu.Unlock()
		for _, line := range (text.Verbosity{}).Lines(ev) {
			fmt.Fprintln(&shown, line)
		}
		if listening, ok := ev.(event.Listening); ok {
			go func() {
				defer stop()
				if response, err := http.Get(fmt.Sprint("http://127.0.0.1:", listening.Port, "/greeting")); err == nil {
					response.Body.Close()
				}
				recorded()
				recorders.Wait()
			}()
		}
	}
	// run opens the project anew, as a server would for each request.
	run := func(wantCode int, want string, operation func(*ops.Project) (int, error)) {
		t.Helper()
		shown.Reset()
		code := -1
		p, err := ops.Open(ops.Options{Env: e, Path: subfolder, Proven: true, Emit: emit, WriteReports: format.WriteAll, BuildOutput: io.Discard})
		if err == nil {
			code, err = operation(p)
		}
		if err != nil || code != wantCode || !strings.Contains(shown.String(), want) || strings.Contains(shown.String(), e.Dir) {
			t.Fatalf("got exit code %d, %v; want %d, %q and no absolute path in:\n%s", code, err, wantCode, want, &shown)
		}
	}
	self, _ := os.Executable()
	test := func(p *ops.Project) (int, error) { return testrun.Test(t.Context(), p, testrun.Options{}) }
	run(ops.ExitGood, "JUDGED  test-set-0: 1 replayable", func(p *ops.Project) (int, error) {
		return recording.Record(t.Context(), p, recording.Options{App: session.App{Command: gate.Words(self, "app")}, ConfirmRounds: 1, Until: until, AppOutput: io.Discard})
	})
	dependency.Close()
	run(ops.ExitGood, "commit:   "+filepath.Join(subfolder, "keploy.yml"), test)
	shell("git add -A; git -c user.name=test -c user.email=test@example.com commit -qm suite")

	e = e.With("GREETING=goodbye")
	was, is := fmt.Sprintf(`"hello %s of %[1]s"`, name), fmt.Sprintf(`"goodbye %s of %[1]s"`, name)
	run(ops.ExitRed, "expected "+was+", got "+is, test)
	shell("grep -q 'of " + name + "' summary; grep -q 'goodbye " + name + "' " + filepath.Join(subfolder, "keploy/reports/test-run-1/junit.xml"))
	run(0, "ACCEPTED", func(p *ops.Project) (int, error) {
		return 0, curate.Accept(t.Context(), p, session.App{}, []string{"test-set-0/get-greeting-1"})
	})
	run(0, was+" → "+is, func(p *ops.Project) (int, error) { return 0, curate.Diff(p, "HEAD") })
	run(ops.ExitGood, "verified_green", test)
	run(ops.ExitGood, "wrote "+filepath.Join(subfolder, "keploy/test-set-0/verdicts.yaml"), func(p *ops.Project) (int, error) {
		return curate.Quarantine(p, "test-set-0/get-greeting-1", "on purpose")
	})
	run(ops.ExitRed, "QUARANTINED, not run (1)", test)
}

// rerunAsUser runs the test again as a user who is not root, from a copy that this user can read.
func rerunAsUser(t *testing.T) {
	self, err := os.Executable()
	copied := filepath.Join(testenv.TempDir(t), "ops.test")
	if err := errors.Join(err, exec.Command("cp", self, copied).Run()); err != nil {
		t.Fatal(err)
	}
	if out, err := testenv.Command(copied, "-test.run=^"+t.Name()+"$", "-test.timeout=5m").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
