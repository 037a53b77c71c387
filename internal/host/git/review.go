package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The methods in this file serve the committing and reviewing of a suite. Each asks git in dir, which
// may belong to another repository than the working folder does.

// ErrNoCommit says that a ref names no commit.
var ErrNoCommit = errors.New("no such commit")

// Deleted lists, in order, the files below dir that git tracks and that are gone.
func (c Checkout) Deleted(dir string) []string {
	return c.list(dir, nil, "ls-files", "--deleted", "-z")
}

// LeftOut lists the files at or below paths that git add would ignore. One that git tracks already is not among them.
func (c Checkout) LeftOut(dir string, paths []string) []string {
	return c.list(dir, nil, append([]string{"--literal-pathspecs", "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--"}, paths...)...)
}

// IgnoreRules gives the rule by which git ignores each file, as in .gitignore:3:*secret*.
func (c Checkout) IgnoreRules(dir string, files []string) (rules []string) {
	if len(files) == 0 {
		return nil
	}
	// Each match is a source, a line, a pattern and a path.
	for match := range slices.Chunk(c.list(dir, files, "check-ignore", "--verbose", "--stdin", "-z"), 4) {
		rules = append(rules, strings.Join(match[:len(match)-1], ":"))
	}
	return rules
}

// Branch returns the current branch, or "" if HEAD is detached.
func (c Checkout) Branch(dir string) (string, error) {
	name, err := c.output(dir, nil, "branch", "--show-current")
	return strings.TrimSpace(name), err
}

// DefaultBranches names each branch that may be the default one: a remote's, the configured one, the usual two, or the only one.
func (c Checkout) DefaultBranches(dir string) []string {
	ask := func(args ...string) []string {
		out, _ := c.output(dir, nil, args...) // a query that fails adds no name
		return strings.Fields(out)
	}
	names := slices.Concat(ask("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"), ask("config", "init.defaultBranch"), []string{"main", "master"})
	if all := ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"); len(all) == 1 {
		names = append(names, all[0])
	}
	return names
}

// Export writes a file and a folder of dir, if the commit at ref has them, into an empty folder with an absolute path.
// It uses an index of its own, so the repository's is not touched.
func (c Checkout) Export(dir, ref, file, folder, into string) error {
	c = In(c.env.With("GIT_INDEX_FILE=" + filepath.Join(into, "index")))
	gitDir, err := c.output(dir, nil, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return fmt.Errorf("diff needs a git repository: git: %w", err)
	}
	commit, err := c.output(dir, nil, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return ErrNoCommit
	}
	at := strings.TrimSpace(commit) + ":./"
	if text, err := c.output(dir, nil, "cat-file", "blob", at+file); err == nil {
		if err := os.WriteFile(filepath.Join(into, file), []byte(text), 0o600); err != nil {
			return err
		}
	}
	tree, err := c.output(dir, nil, "rev-parse", "--verify", at+folder)
	if err != nil {
		return nil // the commit has no such folder
	}
	into = filepath.Join(into, folder)
	if err := os.Mkdir(into, 0o700); err != nil {
		return err
	}
	if _, err := c.output(into, nil, "--git-dir", strings.TrimSuffix(gitDir, "\n"), "--work-tree", into, "-c", "core.sparseCheckout=false", "read-tree", "--reset", "-u", strings.TrimSpace(tree)); err != nil {
		return fmt.Errorf("git: %w", err)
	}
	return nil
}
