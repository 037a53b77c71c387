package main_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"provenflow/internal/testenv"
)

const repoRoot = "../.."

// A stage is a folder that any user can read, as the checkout and Go's caches may not be.
// It holds a copy of testdata/, this test binary, and in bin/ keploy and the apps built so far.
type stage struct {
	dir      string
	builds   sync.Map  // name → func() error that builds once
	progress io.Writer // if set, it gets the stderr of each scenario as that is written
}

func newStage(t *testing.T) *stage {
	s := &stage{dir: testenv.TempDir(t)}
	self, err := os.Executable()
	if err == nil {
		err = errors.Join(
			runIn(repoRoot, "cp", self, s.path("scenario.test")),
			runIn(repoRoot, "cp", "-R", "testdata", "docs", "README.md", s.dir),
			runIn(repoRoot, "make", "build", "BIN="+s.path("bin")),
			runIn(s.dir, "chmod", "-R", "a+rX", "."),
		)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *stage) path(elem ...string) string {
	return filepath.Join(s.dir, filepath.Join(elem...))
}

var appLine = regexp.MustCompile(`(?m)^app +([^#\n]+)`)

// prepare builds what the app and mutate lines of a scenario ask for.
func (s *stage) prepare(file string) error {
	archive, err := txtar.ParseFile(s.path(file))
	if err != nil {
		return err
	}
	for _, line := range appLine.FindAllSubmatch(archive.Comment, -1) {
		for _, name := range strings.Fields(string(line[1])) {
			build, _ := s.builds.LoadOrStore(name, sync.OnceValue(func() error { return s.build(name) }))
			if err := build.(func() error)(); err != nil {
				return err
			}
		}
	}
	return s.buildMutants(file, string(archive.Comment))
}

func (s *stage) build(name string) error {
	switch name {
	case "keploy-installed":
		return s.installFromClone()
	case "keploy-dist":
		return runIn(repoRoot, "make", "dist", "DIST="+s.path("dist"), "BIN="+s.path("dist/bin"))
	}
	return goBuild(s.path("bin", filepath.Base(name)), "./"+name)
}

func (s *stage) installFromClone() error {
	repo, err := filepath.Abs(repoRoot)
	if err != nil {
		return err
	}
	clone := s.path("clone")
	defer os.RemoveAll(clone)
	if err := runIn(s.dir, "git", "clone", "-q", "file://"+repo, clone); err != nil {
		return err
	}
	return runIn(clone, "env", "CGO_ENABLED=0", "GOBIN="+s.path("installed"), "go", "install", "./cmd/keploy")
}

// goBuild builds a program of the sample apps' module. Leaving out debug data halves the time to link.
func goBuild(output string, args ...string) error {
	args = append([]string{"CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", output}, args...)
	return runIn(filepath.Join(repoRoot, "testdata/apps"), "env", args...)
}

func runIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func init() {
	define("app NAME...", func(*testscript.TestScript, bool, []string) {}) // done by stage.prepare
}
