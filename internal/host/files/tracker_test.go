package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files/sqlite"
)

// app changes real files, and tells a tracker as the tap would.
type app struct {
	*Tracker
	t   *testing.T
	dir string
}

func (app) Real(path string) string { return path }
func (app) Open() map[string]bool   { return nil }
func (app) Names(folder string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func newApp(t *testing.T) app {
	a := app{t: t, dir: Resolved(t.TempDir())}
	a.Tracker = NewTracker(SiteOf(env.OfProcess(), Roots{{Path: a.dir, Name: "."}}), Rules{}, true, a)
	a.check(os.WriteFile(filepath.Join(a.dir, "old"), []byte("old\n"), 0o644))
	return a
}

func (a app) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// do carries out steps such as "write a text". A "look" samples without taking anything, as a replay does while it waits.
func (a app) do(steps string) {
	for step := range strings.SplitSeq(steps, "; ") {
		words := append(strings.Fields(step), "", "")
		file, noArgv := filepath.Join(a.dir, words[1]), func() []string { return nil }
		switch words[0] {
		case "serve":
			a.Sample(Query{Serving: true})
		case "look":
			a.Sample(Query{})
		case "write":
			a.Changing(file, Replacing, noArgv)
			a.check(os.WriteFile(file, []byte(words[2]), 0o644))
		case "open":
			a.Changing(file, Writing, noArgv)
		case "append":
			a.Changing(file, Appending, noArgv)
			out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
			a.check(err)
			out.WriteString(strings.ReplaceAll(words[2], "|", "\n"))
			out.Close()
		case "remove":
			a.Changing(file, Replacing, noArgv)
			a.check(os.Remove(file))
		case "mkdir":
			a.Changing(file, Replacing, noArgv)
			a.check(os.Mkdir(file, 0o755))
		case "chmod":
			a.Changing(file, ChangingMode, noArgv)
			a.check(os.Chmod(file, 0o600))
		case "rename":
			a.Moving(file, filepath.Join(a.dir, words[2]), noArgv)
			a.check(os.Rename(file, filepath.Join(a.dir, words[2])))
		}
	}
}

func TestEffects(t *testing.T) {
	for steps, want := range map[string]string{
		"write a 1; look; write a 2":              "write a 2",
		"write a 1; look; remove a":               "",
		"write staged 1; look; rename staged old": "write old 1",
		"open old": "",
		"append a; look; append a 1|; append a 2|":   "append a 1\n; append a 2\n",
		"append old new|":                            "append old new\n",
		"serve; append a":                            "write a",
		"chmod old":                                  "chmod old 0600",
		"mkdir d":                                    "",
		"serve; mkdir d; look; write d/a 1":          "write d/a 1",
		"serve; mkdir d":                             "mkdir d",
		"mkdir d; write d/a 1; serve; rename d e":    "remove d; write e/a 1",
		"write app.js 1; write a.log 1":              "",
		"serve; write app.js 1":                      "write app.js 1",
		"mkdir out; write out/a 1; write out/a.db 1": "write out/a.db 1",
		"write a.key hush":                           "write a.key dc8331bcb2",
	} {
		a := newApp(t)
		a.do(steps)
		var got []string
		for _, e := range a.Sample(Query{}).Effects {
			fields := e.Call.Request
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %.10s", Describe(fields), fields.Get("value").Text+fields.Get("mode").Text+fields.Get("sha256").Text), " "))
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%s: got %q, want %q", steps, got, want)
		}
	}
}

func TestATemporaryFileThatWasLeftCountsOnlyInARecording(t *testing.T) {
	for _, recording := range []bool{true, false} {
		a := newApp(t)
		a.Tracker = NewTracker(Site{temp: a.dir}, Rules{}, recording, a)
		a.check(os.WriteFile(filepath.Join(a.dir, "lock-42"), nil, 0o644))
		a.do("write lock-42 held")
		if effects := a.Sample(Query{}).Effects; len(effects) > 0 != recording {
			t.Errorf("recording %v: %v", recording, effects)
		}
	}
}

func TestWhatIsKept(t *testing.T) {
	a := newApp(t)
	for _, name := range []string{"data/read", "data/listed", "data/tool.js", "data/cache/entry", "elsewhere/read"} {
		a.check(os.MkdirAll(filepath.Dir(filepath.Join(a.dir, name)), 0o755))
		a.check(os.WriteFile(filepath.Join(a.dir, name), []byte(name), 0o644))
		if name != "data/listed" {
			a.Reading(filepath.Join(a.dir, name), false)
		}
	}
	a.Reading(filepath.Join(a.dir, "data/missing"), false)
	a.Reading(filepath.Join(a.dir, "data"), true)
	a.do("write old 1; write old 2; write data/new 1")
	got := map[string]string{}
	for _, e := range a.Sample(Query{Folders: []string{"data"}}).Entries {
		got[e.Name] = strings.TrimSpace(fmt.Sprintf("%s %s", e.Kind, e.Content))
	}
	want := map[string]string{
		"old": "file old", "data": "listing", "data/new": "absent", "data/missing": "absent",
		"data/read": "file data/read", "data/listed": "listed", "data/tool.js": "on-disk", "data/cache": "folder",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestClosedFilesAreNotLookedAtForEver(t *testing.T) {
	a := newApp(t)
	for i := range 100 {
		a.do(fmt.Sprint("write f", i, " 1"))
	}
	for deadline := time.Now().Add(time.Minute); len(a.active) > 0; time.Sleep(20 * time.Millisecond) {
		if a.pruneAt = 0; time.Now().After(deadline) {
			t.Fatalf("%d files are still looked at", len(a.active))
		}
		if a.do("look"); len(a.active) < 32 {
			break
		}
	}
	a.do("write f1 2")
	if effects := a.Sample(Query{}).Effects; len(effects) != 100 || effects[1].Call.Request.Get("value").Text != "2" {
		t.Errorf("a file that was written again is missed: %v", effects[1])
	}
}

func TestTick(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          int
	}{
		{"1798910168", "1798910169", 1}, {"2027-01-02 10:00:59", "2027-01-02 10:01:01", 2}, {"2027-01-02T10:00:00Z", "2027-01-02T10:00:01Z", 1},
		{"41", "42", 0}, {"1798910169", "1798910168", 0}, {"2027-01-02 10:00:00.100", "2027-01-02 10:00:01.100", 0},
	} {
		if got := tick([]sqlite.Value{{Data: "same"}, {Data: c.before}}, []sqlite.Value{{Data: "same"}, {Data: c.after}}); got != c.want {
			t.Errorf("%s to %s: got %d, want %d", c.before, c.after, got, c.want)
		}
	}
}
