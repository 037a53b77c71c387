//go:build linux && (amd64 || arm64)

package launch

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/tap"
)

// newCheckout runs a script in an empty project, which is the folder api of a repository below the home folder.
func newCheckout(t *testing.T, script string) env.Env {
	home := t.TempDir()
	e := env.Env{Dir: home + "/shop/api", Vars: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir()}}
	if err := os.MkdirAll(e.Dir, 0o777); err != nil {
		t.Fatal(err)
	}
	const helpers = `put() { mkdir -p "$(dirname "$1")"; echo "$2" > "$1"; }; commit() { git add -A; git -c user.name=t -c user.email=t@example.com commit -qm t; }; `
	if out, err := e.Command(t.Context(), "sh", "-ec", helpers+script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return e
}

// runElsewhere returns what the command printed, and the names of the files that it changed.
func runElsewhere(t *testing.T, w *Elsewhere, stored ...files.Entry) (site *Site, printed string, changed []string) {
	t.Helper()
	site, err := w.Launcher(nil)(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer site.Close()
	var output strings.Builder
	app, err := site.Start(tap.Config{Output: &output, Replay: true, Files: files.Spec{Stored: stored}})
	if err != nil {
		t.Fatal(err)
	}
	defer app.Stop(0)
	if code := app.ExitCode(); code != 0 {
		t.Fatalf("exit code %d: %s", code, &output)
	}
	sample, _ := app.Sample(files.Query{})
	for _, effect := range sample.Effects {
		changed = append(changed, files.NameOf(effect.Call.Request))
	}
	return site, output.String(), slices.Sorted(slices.Values(changed))
}

func statesBelow(folder string) map[string]string {
	states := map[string]string{}
	_ = filepath.Walk(folder, func(name string, info fs.FileInfo, _ error) error {
		states[name] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		return nil
	})
	return states
}

func TestElsewhereIsAClone(t *testing.T) {
	e := newCheckout(t, `git init -q ..
		put ../.gitignore "$(printf '%s\n' node_modules/ env/ dist/ data/ server .env '*.db')"
		put page.html old; put gone.txt x; put ../shared.txt shared; ln -s page.html index.html
		git init -q sub; put sub/inner.txt inner; (cd sub; commit)
		commit 2>/dev/null
		rm gone.txt; put new.txt new; touch -d 2020-01-01 page.html
		put node_modules/left/index.js module; put env/pyvenv.cfg venv; put dist/main.js built; put server program; chmod +x server
		put .env "STORE=$PWD/data"; put data/rates.csv rates; put dev.db rows; put keploy/set/tests/a.yaml test
		put ~/.cache/tool/x cached; put ~/.aws/credentials key; put ~/tools/run tool; mkdir ~/go`)
	e = e.With("STATE="+e.Dir+"/state", "GIT_DIR="+e.Dir+"/../.git", "FIRST="+strings.ReplaceAll(e.Dir, "/", ":"))
	commit, _ := e.Command(t.Context(), "git", "rev-parse", "HEAD").Output()
	before := statesBelow(e.Get("HOME"))
	w, err := NewElsewhere(e, `set -e
		echo $PWD $HOME $(uname -n) $STATE $GOPATH
		cat .env
		echo $(cat index.html new.txt ../shared.txt sub/inner.txt node_modules/left/index.js env/pyvenv.cfg dist/main.js server "$HOME"/tools/run data/stored.txt)
		cd; echo $(cat .cache/tool/x; ls -A); cd - >/dev/null
		echo $(ls -A . data keploy) $(find . -type l | sort) $(find . -type f -mtime +1)
		git rev-parse HEAD; git --no-optional-locks status --porcelain
		first=$(echo $FIRST | tr : /); cat $first/data/stored.txt
		echo 1 > data/out.txt; echo 2 > ../up.txt; echo 3 > $HOME/notes.txt; echo 4 > env/note.txt; echo 5 > $first/direct.txt; rm page.html`, e.Dir+"/keploy")
	if err != nil {
		t.Fatal(err)
	}
	stored := files.Entry{Name: "data/stored.txt", Kind: files.File, Mode: 0o644, Content: []byte("stored\n"), Time: time.Now()}
	site, printed, changed := runElsewhere(t, w, stored)
	lines := strings.Split(printed, "\n")
	if len(lines) != 8 || len(lines[5]) != len(commit)-1 || lines[5]+"\n" == string(commit) {
		t.Fatalf("want a clean checkout of another commit than %s, got:\n%s", commit, printed)
	}
	want := []string{
		fmt.Sprint(site.Folder, " ", site.Home, " ", site.Host, " ", site.Folder, "/state ", e.Get("HOME"), "/go"),
		"STORE=" + site.Folder + "/data",
		"old new shared inner module venv built program tool stored",
		"cached .cache go tools",
		".: .env data dist env index.html keploy new.txt node_modules page.html server sub data: stored.txt keploy: ./env ./index.html ./node_modules",
		lines[5], "stored", "",
	}
	if diff := cmp.Diff(want, lines); diff != "" {
		t.Error(diff)
	}
	if host, _ := os.Hostname(); site.Host == host || site.Home == e.Get("HOME") || site.Folder == e.Dir || !strings.HasSuffix(site.Folder, "/shop/api") {
		t.Errorf("the site is %s, %s and %s", site.Folder, site.Home, site.Host)
	}
	if diff := cmp.Diff([]string{"../up.txt", "data/out.txt", "direct.txt", "env/note.txt", "page.html", "~/notes.txt"}, changed); diff != "" {
		t.Error(diff)
	}
	if again, same, _ := runElsewhere(t, w, stored); again.Folder != site.Folder || same != printed {
		t.Errorf("the second start, in %s, printed:\n%s", again.Folder, same)
	}
	if err := w.Close(); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(e.TempDir()); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
	if after := statesBelow(e.Get("HOME")); !maps.Equal(before, after) {
		t.Errorf("the user's files have changed: %s", cmp.Diff(before, after))
	}
}

func TestElsewhereNeedsNoRepository(t *testing.T) {
	for why, script := range map[string]string{
		"there is none":               "",
		"it ignores the project":      "git init -q ..; put ../.gitignore api/",
		"it is that of the dot files": "git init -q ~; put ~/private x",
	} {
		e := newCheckout(t, "put app.py code; put rates.csv rates; put .gitignore '*.csv'; "+script)
		w, err := NewElsewhere(e, "echo $(ls -A . ..)", "")
		if err != nil {
			t.Fatal(why, err)
		}
		if _, printed, _ := runElsewhere(t, w); printed != ".: .git .gitignore app.py ..: api\n" {
			t.Errorf("%s: %s", why, printed)
		}
		w.Close()
	}
}

func TestElsewhereHasLimits(t *testing.T) {
	e := newCheckout(t, "put .gitignore target/; mkdir target; truncate -s 300M target/app.jar")
	w, err := NewElsewhere(e, "readlink target", "")
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if _, printed, _ := runElsewhere(t, w); printed != e.Dir+"/target\n" {
		t.Errorf("a large build is not linked: %q", printed)
	}
	if _, err := NewElsewhere(newCheckout(t, "truncate -s 1025M film"), "true", ""); err == nil || !strings.Contains(err.Error(), "more than 50000 files or 1024 MiB") {
		t.Errorf("a large project gives %v", err)
	}
}
