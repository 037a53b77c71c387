// Package env is the working folder and the variables in which an operation runs.
//
// Nothing below cmd reads them from the process, so one process can serve several projects at once.
package env

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// Env is a working folder with its variables.
type Env struct {
	Dir  string   // absolute; empty only in our own child processes, which stay where they were started
	Vars []string // NAME=VALUE; the last of a name counts
}

// OfProcess returns the folder and the variables of this process.
func OfProcess() Env {
	dir, _ := os.Getwd()
	return Env{Dir: dir, Vars: os.Environ()}
}

// Lookup returns a variable, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, variable := range slices.Backward(e.Vars) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// With returns e with more variables, which override its own.
func (e Env) With(vars ...string) Env { return Env{e.Dir, slices.Concat(e.Vars, vars)} }

// Abs resolves a path as a process in the folder would.
func (e Env) Abs(path string) string {
	if filepath.IsAbs(path) || e.Dir == "" {
		return path
	}
	if !filepath.IsLocal(path) {
		// ".." leads to the parent of the real folder, and not to that of a symbolic link to it.
		if real, err := filepath.EvalSymlinks(e.Dir); err == nil {
			return filepath.Join(real, path)
		}
	}
	return filepath.Join(e.Dir, path)
}

// AsGiven makes an error of the OS name its file from the folder, if the path that the user gave was relative.
func (e Env) AsGiven(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !filepath.IsAbs(path) {
		if rest, err := filepath.Rel(e.Abs(path), pathErr.Path); err == nil {
			pathErr.Path = filepath.Join(path, rest)
		}
	}
	return err
}

// TempDir is the folder for temporary files.
func (e Env) TempDir() string { return e.Abs(cmp.Or(e.Get("TMPDIR"), "/tmp")) }

// LookPath finds a program by e's own PATH. It passes over relative entries, as os/exec refuses
// them: through those a checkout could bring its own git or docker.
func (e Env) LookPath(program string) (string, error) {
	if filepath.Base(program) != program {
		return exec.LookPath(e.Abs(program))
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: program, Err: exec.ErrNotFound}
}

// Command prepares a program to run in the folder, with the variables.
func (e Env) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Path, command.Err = e.LookPath(program)
	command.Dir, command.Env = e.Dir, append([]string{}, e.Vars...) // nil would mean this process's
	return command
}

// User is the name of the account that the operation runs under.
func (e Env) User() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return e.Get("USER")
}
