package main_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"provenflow/internal/testenv"
)

// rig runs the real binary and a sample app, in a project of its own.
type rig struct {
	b             *testing.B
	bin, dir, app string
	port          string
	env           []string
	command       func(program string, args ...string) *exec.Cmd
}

// newRig builds keploy and the named apps, of which the first is the one under test.
func newRig(b *testing.B, apps ...string) *rig {
	r := &rig{b: b, command: testenv.Command, bin: testenv.TempDir(b), app: filepath.Base(apps[0]), port: strconv.Itoa(testenv.FreePort(b))}
	r.check(runIn(repoRoot, "make", "build", "BIN="+r.bin))
	for _, app := range apps {
		r.check(goBuild(filepath.Join(r.bin, filepath.Base(app)), "./"+app))
	}
	r.env = append(os.Environ(), "PATH="+r.bin+":"+os.Getenv("PATH"), "PORT="+r.port)
	r.dir = r.bin
	return r
}

func newPostgresRig(b *testing.B, apps ...string) *rig {
	r := newRig(b, apps...)
	r.env = append(r.env, "DATABASE_URL="+testenv.PostgresWith(b, "max_connections=600").URL+"?sslmode=disable")
	return r
}

func (r *rig) check(err error) {
	if err != nil {
		r.b.Fatal(err)
	}
}

// running is a program that the rig started.
type running struct {
	*exec.Cmd
	output bytes.Buffer
	exited chan struct{}
}

// cost is what a process took.
type cost struct {
	time.Duration
	megabytes float64
}

func (r *rig) prepare(program string, args ...string) *exec.Cmd {
	cmd := r.command(program, args...)
	cmd.Dir, cmd.Env = r.dir, r.env
	return cmd
}

// start launches a program that the rig built.
func (r *rig) start(program string, args ...string) *running {
	return r.launch(filepath.Join(r.bin, program), args...)
}

func (r *rig) launch(program string, args ...string) *running {
	p := &running{Cmd: r.prepare(program, args...)}
	p.Stdout, p.Stderr = &p.output, &p.output
	var err error
	p.exited, err = testenv.Start(p.Cmd)
	r.check(err)
	r.b.Cleanup(func() { p.Process.Kill() })
	return p
}

func (r *rig) finish(p *running, since time.Time, want string) cost {
	defer time.AfterFunc(3*time.Minute, func() { p.Process.Kill() }).Stop()
	<-p.exited
	if !p.ProcessState.Success() || !bytes.Contains(p.output.Bytes(), []byte(want)) {
		r.b.Fatalf("%v did not end with %q:\n%.5000s", p.Args, want, p.output.Bytes())
	}
	return cost{time.Since(since), float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

func (r *rig) keploy(want string, args ...string) cost {
	began := time.Now()
	return r.finish(r.start("keploy", args...), began, want)
}

func (r *rig) gate() cost { return r.keploy("verified_green", "test") }

func (r *rig) bestGate() time.Duration {
	return best(func() time.Duration { return r.gate().Duration })
}

// clonedGate is bestGate without what git ignores.
func (r *rig) clonedGate() time.Duration {
	return best(func() time.Duration {
		r.check(os.RemoveAll(filepath.Join(r.dir, "keploy/reports")))
		r.check(os.Remove(filepath.Join(r.dir, "keploy/test-set-0/mocks.yaml")))
		return r.gate().Duration
	})
}

func (r *rig) await(port string) {
	for deadline := time.Now().Add(time.Minute); !accepts(port); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.b.Fatal("nothing listened on port ", port)
		}
	}
}

// direct runs traffic against the app without keploy.
func (r *rig) direct(traffic func()) {
	p := r.start(r.app)
	r.await(r.port)
	traffic()
	p.Process.Kill()
	<-p.exited
}

// record records traffic in a new project, and returns what it cost from Ctrl+C on.
func (r *rig) record(traffic func(), flags ...string) cost {
	r.dir = testenv.TempDir(r.b)
	return r.recordMore(traffic, flags...)
}

// recordMore is record in the same project.
func (r *rig) recordMore(traffic func(), flags ...string) cost {
	p := r.start("keploy", append([]string{"record", "-c", r.app}, flags...)...)
	r.await(r.port)
	traffic()
	interrupted := time.Now()
	p.Process.Signal(os.Interrupt)
	if slices.Contains(flags, "--disableAutoReplay") {
		return r.finish(p, interrupted, "Judging is off")
	}
	return r.finish(p, interrupted, " 0 quarantined")
}

// get asks for /endpoint/first and the count-1 after it, one by one, and returns the total and the median time.
func (r *rig) get(endpoint string, first, count int) (total, median time.Duration) {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	times := make([]time.Duration, count)
	for i := range times {
		began := time.Now()
		response, err := client.Get(fmt.Sprintf("http://localhost:%s/%s/%d", r.port, endpoint, first+i))
		r.check(err)
		_, err = io.Copy(io.Discard, response.Body)
		r.check(err)
		response.Body.Close()
		times[i] = time.Since(began)
		total += times[i]
	}
	slices.Sort(times)
	return total, times[count/2]
}

// best takes the least of a few measurements, as the machine only ever adds to them.
func best(measure func() time.Duration) time.Duration { return min(measure(), measure(), measure()) }
