package agent

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"provenflow/internal/host/env"
	"provenflow/internal/ops"
)

func TestWhereWritesAreRefused(t *testing.T) {
	const trunk = "git init -b trunk; git commit --allow-empty -m first; "
	const clone = "mkdir origin; cd origin; " + trunk + "cd ..; git clone origin clone; mv clone/.git .; "
	for _, c := range []struct{ why, script, refusal string }{
		{"nothing could review or undo a write", "", "need a git repository"},
		{"main, before its first commit", "git init -b main", "main is the default"},
		{"the only branch, whatever its name", trunk, "trunk is the default"},
		{"a second branch", trunk + "git switch -c change", ""},
		{"the configured default", trunk + "git branch change; git config init.defaultBranch trunk", "trunk is the default"},
		{"the remote's default", clone + "git branch change", "trunk is the default"},
		{"a branch of a clone, ending like the default", clone + "git switch -c my/trunk", ""},
		{"a tag of the same name does not hide the branch", "git init -b main; git commit --allow-empty -m first; git branch other; git tag main", "main is the default"},
		{"detached", trunk + "git switch --detach", "detached"},
	} {
		t.Run(c.why, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
			cmd := exec.Command("sh", "-ec", `git() { command git -c user.name=test -c user.email=test@example.com "$@"; }; `+c.script)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			if err := onWorkBranch(ops.Options{Env: env.Env{Dir: dir, Vars: os.Environ()}}); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
