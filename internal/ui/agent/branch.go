package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"provenflow/internal/host/git"
	"provenflow/internal/ops"
)

const makeBranch = "make a branch, as in git switch -c update-tests, so that the change can be reviewed"

// onWorkBranch refuses a write that no branch would hold for review.
func onWorkBranch(opts ops.Options) error {
	checkout, dir := git.In(opts.Env), cmp.Or(opts.Path, ".")
	switch current, err := checkout.Branch(dir); {
	case err != nil:
		return fmt.Errorf("refused: writes need a git repository, and git says: %w", err)
	case current == "":
		return errors.New("refused: HEAD is detached: " + makeBranch)
	case slices.Contains(checkout.DefaultBranches(dir), current):
		return fmt.Errorf("refused: %s is the default branch: %s", current, makeBranch)
	}
	return nil
}
