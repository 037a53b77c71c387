//go:build linux && (amd64 || arm64)

package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/model/pids"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/testenv"
)

func TestMain(m *testing.M) {
	tap.Main()
	os.Exit(m.Run())
}

// project is a running app, which has found its own CA in our store, written its variables to a file, and printed its process id.
type project struct {
	name, dir string
	site      *Site
	app       Process
	pid       int
}

func startProject(t *testing.T, name string) project {
	p := project{name: name, dir: t.TempDir()}
	testenv.Certificate(t, p.dir)
	e := env.Env{Dir: p.dir, Vars: []string{"PATH=" + os.Getenv("PATH"), "NAME=" + name, "TZ=" + name, "SSL_CERT_FILE=cert.pem"}}
	const command = `grep -qF "$(sed -n 2p cert.pem)" "$SSL_CERT_FILE" && echo "$NAME $PWD ${OURS-unset}" > seen; echo $$; exec sleep 600`
	var err error
	if p.site, err = Shell(e, command, nil)(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.site.Close)
	output, writer := io.Pipe()
	if p.app, err = p.site.Start(tap.Config{Env: p.site.TrustVars, Output: writer, Replay: true}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { output.Close(); p.app.Stop(0) })
	if _, err := fmt.Fscanln(bufio.NewReader(output), &p.pid); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTwoProjectsRunAtOnce(t *testing.T) {
	t.Setenv("OURS", "the process's")
	both := []project{startProject(t, "Asia/Tokyo"), startProject(t, "Europe/Oslo")}
	for i, p := range both {
		other := both[1-i]
		sample, err := p.app.Sample(files.Query{})
		if err != nil || len(sample.Effects) != 1 {
			t.Fatalf("%s: effects %v, %v", p.name, sample.Effects, err)
		}
		write := sample.Effects[0].Call.Request
		if want := p.name + " " + p.dir + " unset\n"; files.NameOf(write) != "seen" || write.Get("value").Text != want {
			t.Errorf("got %s, want %q in seen", write, want)
		}
		if _, err := os.Stat(p.dir + "/seen"); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: the replay wrote to the project: %v", p.name, err)
		}
		if p.site.Zone != p.name {
			t.Errorf("%s has the zone %s", p.name, p.site.Zone)
		}
		if own, others := p.site.Process(p.pid), p.site.Process(other.pid); own != pids.Ours || others != pids.Foreign {
			t.Errorf("%s takes its own process for %v, and the other's for %v", p.name, own, others)
		}
		if found := p.site.Inspect("Mongo", "settings"); !slices.Contains(found, "NAME="+p.name) || slices.Contains(found, "NAME="+other.name) {
			t.Errorf("%s has the settings %q", p.name, found)
		}
	}
}

func TestCachesLastForOneLauncher(t *testing.T) {
	e := env.Env{Dir: t.TempDir(), Vars: []string{"SSL_CERT_FILE=cert.pem"}}
	open := func(launch Launcher) (roots string, cache *sync.Map) {
		site, err := launch(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		defer site.Close()
		store, _ := os.ReadFile(env.Env{Vars: site.TrustVars}.Get("SSL_CERT_FILE"))
		return string(store), site.Cache
	}
	first := Shell(e, "true", nil)
	roots, cache := open(first)
	if again, same := open(first); again != roots || same != cache {
		t.Error("the rounds of one operation do not share a store and a cache")
	}
	file, _ := testenv.Certificate(t, e.Dir)
	added, _ := os.ReadFile(file)
	later, other := open(Shell(e, "true", nil))
	if !strings.Contains(later, string(added)) {
		t.Error("a later operation lacks the root that was added meanwhile")
	}
	if other == cache {
		t.Error("a later operation has the cache of an earlier one")
	}
}
