package env

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// project makes top/real/project with a program in it and in its bin, and top/link, which leads to it.
func project(t *testing.T) (top string) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	dir, script := top+"/real/project", []byte("#!/bin/sh\necho \"$(pwd -P) ${A-unset} ${OURS-unset}\"\n")
	if err := errors.Join(err, os.MkdirAll(dir+"/bin", 0o755), os.Symlink(dir, top+"/link"), os.WriteFile(dir+"/bin/data", nil, 0o644),
		os.WriteFile(dir+"/tool", script, 0o755), os.WriteFile(dir+"/bin/tool", script, 0o755)); err != nil {
		t.Fatal(err)
	}
	return top
}

func TestLookup(t *testing.T) {
	t.Setenv("OURS", "the process's")
	base := Env{Vars: append(make([]string, 0, 8), "A=first", "AB=longer", "EMPTY=", "URL=x=y")}
	e := base.With("A=last")
	base.With("A=another's") // must not write into the same array
	for _, c := range []struct {
		name, want string
		set        bool
	}{{"A", "last", true}, {"AB", "longer", true}, {"EMPTY", "", true}, {"URL", "x=y", true}, {"B", "", false}, {"OURS", "", false}} {
		if got, set := e.Lookup(c.name); got != c.want || set != c.set {
			t.Errorf("%s: got %q, %t; want %q, %t", c.name, got, set, c.want, c.set)
		}
	}
}

func TestAbs(t *testing.T) {
	top := project(t)
	for path, want := range map[string]string{
		"/etc/hosts": "/etc/hosts",
		".":          top + "/link",
		"a/b":        top + "/link/a/b",
		"../shared":  top + "/real/shared",
	} {
		if got := (Env{Dir: top + "/link"}).Abs(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestTempDir(t *testing.T) {
	for value, want := range map[string]string{"": "/tmp", "/scratch": "/scratch", "scratch": "/project/scratch"} {
		if got := (Env{"/project", []string{"TMPDIR=" + value}}).TempDir(); got != want {
			t.Errorf("%q: got %s, want %s", value, got, want)
		}
	}
}

func TestLookPath(t *testing.T) {
	dir := project(t) + "/real/project"
	for _, c := range []struct{ path, program, want string }{
		{"/no/such:" + dir + "/bin", "tool", dir + "/bin/tool"},
		{"", "./tool", dir + "/tool"},
		{"", "bin/tool", dir + "/bin/tool"},
		{dir + "/bin", "data", ""}, // not executable
		{dir + "/bin", "sh", ""},   // only on the process's PATH
		{"", "tool", ""},
		{".:bin:", "tool", ""},
	} {
		if got, err := (Env{dir, []string{"PATH=" + c.path}}).LookPath(c.program); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s on %q: got %q, %v; want %q", c.program, c.path, got, err, c.want)
		}
	}
}

func TestCommandInheritsNothing(t *testing.T) {
	t.Setenv("OURS", "the process's")
	dir := project(t) + "/real/project"
	for want, vars := range map[string][]string{" unset unset\n": nil, " last unset\n": {"A=first", "A=last"}} {
		if got, err := (Env{dir, vars}).Command(t.Context(), "./tool").Output(); string(got) != dir+want {
			t.Errorf("%q: got %q, %v", vars, got, err)
		}
	}
}

func TestAsGiven(t *testing.T) {
	e := Env{Dir: t.TempDir()}
	for _, path := range []string{"a", "../a", e.Dir + "/a"} {
		if err := e.AsGiven(path, os.Remove(e.Abs(path+"/b"))); err.Error() != "remove "+path+"/b: no such file or directory" {
			t.Error(err)
		}
	}
}
