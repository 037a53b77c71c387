package git

import (
	"context"
	"os"
	"slices"
	"strings"

	"provenflow/internal/host/env"
)

// Contents lists what a clone would hold once all is committed, and what it would lack. A name that
// ends in a slash is an ignored folder or another repository. Git runs for no longer than ctx lasts.
// With alone, the folder is taken as a repository yet to be made.
func (c Checkout) Contents(ctx context.Context, alone bool) (cloned, ignored []string, err error) {
	args := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	if alone {
		empty, err := c.emptyRepository()
		if err != nil {
			return nil, nil, err
		}
		defer os.RemoveAll(empty)
		c, args = c.isolated(), append([]string{"--git-dir", empty, "--work-tree", "."}, args...)
	}
	kept, err := c.outputWithin(ctx, ".", nil, slices.Concat(args, []string{"--cached"})...)
	if err != nil {
		return nil, nil, err
	}
	left, err := c.outputWithin(ctx, ".", nil, slices.Concat(args, []string{"--ignored", "--directory"})...)
	cloned = items(kept)
	slices.Sort(cloned)
	return slices.Compact(cloned), items(left), err
}

// CommitAll makes the folder a repository whose one commit holds all that is in it, as a shallow clone's does.
// What is put there later is ignored.
func (c Checkout) CommitAll(ctx context.Context) error {
	c = c.isolated()
	// None of the user's hooks, filters or signing. Files go uncompressed into one pack, which is quickest.
	c.env = c.env.With("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "HOME=/dev/null", "XDG_CONFIG_HOME=/dev/null")
	settings := strings.Fields("-c core.bigFileThreshold=1 -c core.compression=0 -c core.fsync=none -c gc.auto=0 -c maintenance.auto=false -c user.name=keploy -c user.email=keploy@localhost")
	for _, line := range []string{"init --quiet --template=", "add --all --force", "commit --quiet --allow-empty --message=elsewhere"} {
		if _, err := c.outputWithin(ctx, ".", nil, slices.Concat(settings, strings.Fields(line))...); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.env.Abs(".git/info"), 0o777); err != nil {
		return err
	}
	return os.WriteFile(c.env.Abs(".git/info/exclude"), []byte("*\n"), 0o666)
}

func (c Checkout) isolated() Checkout { return Checkout{WithoutRepository(c.env)} }

// WithoutRepository drops the variables by which git, as in a hook, would find a repository from any folder.
func WithoutRepository(e env.Env) env.Env {
	e.Vars = slices.DeleteFunc(slices.Clone(e.Vars), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	return e
}

var repositoryVariables = strings.Fields("GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_PREFIX")

// emptyRepository makes a bare one, for the caller to remove.
func (c Checkout) emptyRepository() (string, error) {
	empty, err := os.MkdirTemp(c.env.TempDir(), "keploy-git-")
	if err != nil {
		return "", err
	}
	if _, err = c.isolated().output(".", nil, "init", "--quiet", "--bare", "--template=", empty); err != nil {
		os.RemoveAll(empty)
	}
	return empty, err
}
