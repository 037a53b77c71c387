// Package git asks git what it makes of the files in a working folder.
package git

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"provenflow/internal/host/env"
)

// Top returns the top of the repository that holds a folder, or "" if none does.
func Top(folder string) string {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return ""
}

// Checkout is a working folder, which need not be in a repository. Paths are from there.
type Checkout struct{ env env.Env }

// In returns the checkout of a working folder.
func In(e env.Env) Checkout { return Checkout{e} }

func (c Checkout) inRepository() bool { return Top(c.env.Dir) != "" }

// output runs git in dir, and returns what it prints or, as the error, its complaint.
func (c Checkout) output(dir string, input []string, args ...string) (string, error) {
	return c.outputWithin(context.Background(), dir, input, args...)
}

func (c Checkout) outputWithin(ctx context.Context, dir string, input []string, args ...string) (string, error) {
	command := c.env.Command(ctx, "git", append([]string{"-C", dir}, args...)...)
	command.Stdin = strings.NewReader(strings.Join(input, "\x00"))
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

// list is output for a command that ends each item with a NUL. Outside a repository there are none.
func (c Checkout) list(dir string, input []string, args ...string) []string {
	out, _ := c.output(dir, input, args...)
	return items(out)
}

func items(out string) []string { return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }) }

// names is list in the working folder, as a set of paths.
func (c Checkout) names(input []string, args ...string) map[string]bool {
	found := map[string]bool{}
	for _, name := range c.list(".", input, args...) {
		found[path.Clean(name)] = true
	}
	return found
}

// Tracked lists the files that git tracks at or below some paths.
func (c Checkout) Tracked(paths []string) map[string]bool {
	const most = 1000 // for a command line
	if len(paths) == 0 || !c.inRepository() {
		return nil
	} else if len(paths) > most {
		return c.names(nil, "ls-files", "--recurse-submodules", "-z", ":/")
	}
	return c.names(nil, append([]string{"--literal-pathspecs", "ls-files", "--recurse-submodules", "-z", "--"}, paths...)...)
}

// Staged returns a tracked file as git has it.
func (c Checkout) Staged(name string) ([]byte, error) {
	content, err := c.output(path.Dir(name), nil, "cat-file", "blob", ":./"+path.Base(name))
	return []byte(content), err
}

// Ignored tells which of some files an ignore rule covers, also in a folder that is no repository yet.
// If the working folder is itself ignored, the rules say nothing of what is in it.
func (c Checkout) Ignored(files []string) map[string]bool {
	if len(files) == 0 {
		return nil
	}
	args := []string{"check-ignore", "--no-index", "-z", "--stdin"}
	if !c.inRepository() {
		empty, err := c.emptyRepository()
		if err != nil {
			return nil
		}
		defer os.RemoveAll(empty)
		args = append([]string{"--git-dir", empty, "--work-tree", "."}, args...)
	}
	probe := rand.Text()
	input := []string{probe}
	for _, name := range files {
		input = append(input, "./"+name) // so that a leading colon is no magic
	}
	if ignored := c.names(input, args...); !ignored[probe] {
		return ignored
	}
	return nil
}

// IsIgnored reports whether the working folder is itself ignored by the repository that holds it.
func (c Checkout) IsIgnored() bool {
	probe := rand.Text()
	return c.names([]string{probe}, "check-ignore", "--no-index", "-z", "--stdin")[probe]
}

// IgnoredFolders tells in which of some folders git would ignore any new file.
func (c Checkout) IgnoredFolders(folders []string) map[string]bool {
	probe, probes := rand.Text(), make([]string, len(folders))
	for i, folder := range folders {
		probes[i] = path.Join(folder, probe)
	}
	found := map[string]bool{}
	for name := range c.Ignored(probes) {
		found[path.Dir(name)] = true
	}
	return found
}
