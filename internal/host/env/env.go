// Package env is the working folder and the variables in which an operation runs.
//
// Nothing below cmd reads them from the process, so one process can serve several projects at once.
package env

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// Env is a working folder with its variables.
type Env struct {
	Dir  string   // absolute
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
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Dir, path)
}

// LookPath finds a program by e's own PATH.
func (e Env) LookPath(program string) (string, error) {
	path, err := interp.LookPathDir(e.Dir, expand.ListEnviron(e.Vars...), program)
	if err != nil {
		return "", &exec.Error{Name: program, Err: exec.ErrNotFound}
	}
	return path, nil
}

// Command prepares a program to run in the folder, with the variables.
func (e Env) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Path, command.Err = e.LookPath(program)
	command.Dir, command.Env = e.Dir, append([]string{}, e.Vars...) // nil would mean this process's
	return command
}
