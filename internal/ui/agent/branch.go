package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

const makeBranch = "make a branch, as in git switch -c update-tests, so that the change can be reviewed"

// onWorkBranch refuses a write that no branch would hold for review.
func onWorkBranch(dir string) error {
	git := func(args ...string) ([]string, error) {
		out, err := exec.Command("git", append([]string{"-C", cmp.Or(dir, ".")}, args...)...).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = errors.New(strings.TrimSpace(string(exit.Stderr)))
		}
		return strings.Fields(string(out)), err
	}
	current, err := git("branch", "--show-current")
	if err != nil {
		return fmt.Errorf("refused: writes need a git repository, and git says: %w", err)
	}
	if len(current) == 0 {
		return errors.New("refused: HEAD is detached: " + makeBranch)
	}
	// A query that fails adds no name to these.
	defaults, _ := git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD")
	configured, _ := git("config", "init.defaultBranch")
	defaults = append(append(defaults, configured...), "main", "master")
	if all, _ := git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"); len(all) == 1 {
		defaults = append(defaults, all[0])
	}
	if slices.Contains(defaults, current[0]) {
		return fmt.Errorf("refused: %s is the default branch: %s", current[0], makeBranch)
	}
	return nil
}
