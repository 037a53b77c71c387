package verdicts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
)

const sample = `version: 1
quarantined:
  get-cart-1: {class: other-tool, reason: its own reason, rec: [none, sha256:bb@main]}
  post-batch-1: {class: flaky, reason: unstable_order, since: 2027-01-02, by: record, keploy: 0.1.0, rounds: {full: failed, confirm: skipped}, ` +
	`calls: [{protocol: HTTP, call: POST /batch, destination: localhost:8096, phase: no_match}, {protocol: HTTP, call: "GET /a/{}?b={}", phase: body_mismatch}], ` +
	`mocks: [{name: mock-3, kind: Http}], diff: [body.total, "body.items[0]"], rec: [sha256:aa]}
`

// byField is the sample as earlier releases wrote it.
const byField = `version: 1
quarantined:
  get-cart-1:
    class: other-tool
    reason: its own reason
    rec: [none, sha256:bb@main]
  post-batch-1:
    class: flaky
    reason: unstable_order
    rec: [sha256:aa]
    since: 2027-01-02
    by: record
    keploy: 0.1.0
    rounds: {full: failed, confirm: skipped}
    calls:
      - {protocol: HTTP, call: POST /batch, destination: localhost:8096, phase: no_match}
      - {protocol: HTTP, call: "GET /a/{}?b={}", phase: body_mismatch}
    mocks:
      - {name: mock-3, kind: Http}
    diff: [body.total, "body.items[0]"]
`

func parse(t *testing.T, text string) List {
	t.Helper()
	list, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestFilesAsPeopleSaveThemFormatAlike(t *testing.T) {
	for why, text := range map[string]string{
		"clean":         sample,
		"CRLF":          strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":           "\ufeff" + sample,
		"blank lines":   strings.ReplaceAll(sample, "\n", "\n\n"),
		"document mark": "---\n" + sample,
		"by field":      byField,
		"wider indent":  strings.ReplaceAll(byField, "  ", "    "),
		"other quoting": strings.NewReplacer("version: 1", `version: "1"`, "flaky", "'flaky'").Replace(sample),
	} {
		got, _ := parse(t, text).Format()
		if diff := cmp.Diff(sample, string(got)); diff != "" {
			t.Errorf("%s:\n%s", why, diff)
		}
	}
}

func TestRewriteKeepsCommentsAndUnknownFields(t *testing.T) {
	const head = "# ours\nversion: 1\nquarantined:\n  # until March\n"
	const want = head + "  a: {class: manual, reason: slow, ticket: OPS-1}\n"
	for _, text := range []string{want, head + "  a:\n    class: manual\n    reason: slow\n    ticket: OPS-1\n"} {
		got, _ := parse(t, text).Format()
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestUnreadableListsSkipNothingAndStay(t *testing.T) {
	for cause, text := range map[string]string{
		"line 3: a merge conflict": strings.Replace(sample, "  get-cart", "<<<<<<< HEAD\n  get-cart", 1),
		"more than one":            sample + "---\n" + sample,
		`version "2"`:              strings.Replace(sample, "version: 1", "version: 2", 1),
		"no version":               strings.Replace(sample, "version: 1", "", 1),
		"yaml: line":               sample + "  : [",
		"empty":                    "",
		"already on line 3":        sample + "  get-cart-1:\n    class: x\n",
		"check the indentation":    sample + "get-a-1:\n  class: x\n",
		"cannot unmarshal":         sample + "  a: [1]\n",
		"expected names":           "version: 1\nquarantined: [a]\n",
	} {
		path := filepath.Join(t.TempDir(), FileName)
		os.WriteFile(path, []byte(text), 0o644)
		list, _, err := read(path)
		if err == nil || !strings.Contains(err.Error(), cause) || len(list.Entries) > 0 {
			t.Errorf("%s: got %d entries and error %v", cause, len(list.Entries), err)
		}
		_, err = Update(path, path+".lock", func(l List) (List, error) { return l, nil })
		if kept, _ := os.ReadFile(path); err == nil || string(kept) != text {
			t.Errorf("%s: an update went through", cause)
		}
	}
}

func TestApply(t *testing.T) {
	for _, c := range []struct {
		why    string
		hashes map[string]string
		want   Applied
	}{
		{"unknown reasons and branch hashes apply", map[string]string{"get-cart-1": "sha256:bb", "post-batch-1": "sha256:aa"},
			Applied{Quarantined: []string{"get-cart-1", "post-batch-1"}}},
		{"a changed test runs", map[string]string{"post-batch-1": "sha256:bb"},
			Applied{Stale: []string{"post-batch-1"}, Gone: []string{"get-cart-1"}}},
		{"none and a missing hash match nothing", map[string]string{"get-cart-1": "none", "post-batch-1": ""},
			Applied{Stale: []string{"get-cart-1", "post-batch-1"}}},
	} {
		if diff := cmp.Diff(c.want, parse(t, sample).Apply(c.hashes)); diff != "" {
			t.Errorf("%s:\n%s", c.why, diff)
		}
	}
}

func TestMoveFollowsOnlyAnEntryThatApplied(t *testing.T) {
	list := parse(t, sample)
	list.Move("post-batch-1", "sha256:aa", "sha256:cc")
	list.Move("get-cart-1", "sha256:stale", "sha256:cc")
	got := list.Apply(map[string]string{"get-cart-1": "sha256:cc", "post-batch-1": "sha256:cc"})
	if diff := cmp.Diff(Applied{Quarantined: []string{"post-batch-1"}, Stale: []string{"get-cart-1"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestManual(t *testing.T) {
	for text, ok := range map[string]bool{
		"waits for a fix: #12": true, strings.Repeat("x", 200): true,
		"": false, " ": false, "a\nb": false, "a\x1b[2J": false, "\xff": false, strings.Repeat("é", 101): false,
	} {
		if _, err := Manual(text); (err == nil) != ok {
			t.Errorf("Manual(%q): %v", text, err)
		}
	}
}

func TestUpdateSaysWhatItDid(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	full := parse(t, sample)
	for i, step := range []struct {
		list List
		want Change
	}{{List{}, NotNeeded}, {full, Written}, {full, Unchanged}, {List{}, Removed}, {List{}, NotNeeded}} {
		got, err := Update(path, path+".lock", func(List) (List, error) { return step.list, nil })
		if err != nil || got != step.want {
			t.Fatalf("step %d: got %v, %v; want %v", i, got, err, step.want)
		}
	}
}

func TestWritersAtOnceLoseNoEntry(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	var writers errgroup.Group
	for i := range 20 {
		writers.Go(func() error {
			_, err := Update(path, path+".lock", func(l List) (List, error) {
				l.Entries[fmt.Sprint("test-", i)] = Entry{Reason: Flipped}
				return l, nil
			})
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	if list, _, err := read(path); len(list.Entries) != 20 {
		t.Errorf("%d of 20 entries are left (%v)", len(list.Entries), err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("version: 1 # c\nquarantined:\n  a: &x {rec: [b]} # d\n  b: *x\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := Parse(data)
		if err != nil && len(list.Entries) > 0 {
			t.Fatal("an unreadable list has entries")
		}
		written, err := list.Format()
		if err != nil {
			return
		}
		if again, err := Parse(written); err == nil && !cmp.Equal(list.Names(), again.Names()) {
			t.Errorf("a rewrite turns %q into %q", list.Names(), again.Names())
		}
	})
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"null", "a: b", "a #b", " x", "1.0", "a:", "[x]", "<<", "2027-13-45", "\u2028\t\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > MaxManual {
			return
		}
		want := List{Entries: map[string]Entry{text: {Reason: Reason{"manual", text}, Evidence: Evidence{Calls: []Call{{Call: text}}, Diff: []string{text}}}}}
		written, _ := want.Format()
		if diff := cmp.Diff(want, parse(t, string(written)), cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
