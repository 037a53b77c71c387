package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"provenflow/internal/host/env"

	"github.com/google/go-cmp/cmp"
)

func load(t *testing.T, text string) (*Settings, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(FileName, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(env.OfProcess(), ".")
}

func mustLoad(t *testing.T, text string) *Settings {
	s, err := load(t, text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return s
}

func TestLoad(t *testing.T) {
	s := mustLoad(t, "\ufeff"+strings.ReplaceAll(`command: "./app"
test:
  apiTimeout: 1.5
  globalNoise:
    global: {body: {id: []}, header: {Date: []}}
    test-sets: {smoke: {body: {body.name: ["^x"]}}}
`, "\n", "\r\n"))
	if s.Command != "./app" || s.APITimeout() != 1500*time.Millisecond || len(s.Warnings) > 0 || len(s.Noise("other")) != 2 {
		t.Errorf("got %+v", s)
	}
	if diff := cmp.Diff(map[string][]string{"body.id": {}, "header.Date": {}, "body.name": {"^x"}}, s.Noise("smoke")); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"command: [a":                                        "line 1",
		"command: a\ncommand: b":                             "already defined",
		"command: a\n---\ncommand: b":                        "second YAML document",
		"<<<<<<< HEAD\ncommand: a\n====":                     "conflict",
		"secrets.fields: [email]":                            "line 1: write secrets.fields as secrets: {fields: …}",
		"Secrets:\n  Fields: [email]":                        "line 2: write Secrets.Fields as secrets: {fields: …}",
		"secrets:\n  fields:\n  - email, phone":              `secrets.fields: "email, phone" is not one name`,
		"secrets: {public: ['*']}":                           `secrets.public: "*" is not one name`,
		"secrets: {public: password}":                        "line 1: a list must stand here",
		"secrets: [email]":                                   "line 1: keys with values must stand here",
		"mock: {real: [nowhere]}":                            "nowhere",
		"test: {minKept: 101}":                               "test.minKept is not a percentage",
		"test: {minKept: 0.9}":                               "test.minKept is not a percentage",
		"test: {minKept: [90]}":                              "test.minKept is not a percentage",
		"mock: {ignore: [collector]}":                        `mock.ignore: "collector" is not a destination`,
		"test: {apiTimeout: -1}":                             "test.apiTimeout",
		"test: {globalNoise: {global: {body: {id: ['(']}}}}": "test.globalNoise",
	} {
		if _, err := load(t, text); err == nil || !strings.HasPrefix(err.Error(), "keploy.yml: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		// What a generated file holds although nobody asked for it.
		"appName: shop\npath: \"\"\nport: 0\nbypassRules: []\nstorageFormat: yaml\nrecord: {recordTimer: 0s, filters: []}": "",
		"test: {delay: 5, mocking: true, mustPass: false, maxFailAttempts: 5, maxFlakyChecks: 1, ignoredTests: {}}":        "",
		"bypassRules:\n  - port: 5432":       "line 2: bypassRules is not honoured: " + UseReal,
		"record: {globalPassthrough: true}":  "line 1: record.globalPassthrough is not honoured: " + UseReal,
		"test: {mocking: false}":             "line 1: test.mocking is not honoured: " + UseReal,
		"test: {mustPass: true}":             "line 1: test.mustPass is not honoured: " + UseQuarantine,
		"test: {maxFailAttempts: 2}":         "line 1: test.maxFailAttempts is not honoured: " + UseQuarantine,
		"test: {ignoredTests: {smoke: [a]}}": "line 1: test.ignoredTests is not honoured: " + UseQuarantine,
		"test: {maxFlakyChecks: 3}":          "line 1: test.maxFlakyChecks is not honoured: " + UseJudge,
		"test: {ignoreOrdering: true, minKept: 90%, selectedTests: {}, globalNoise: {global: {}, test-sets: {}}}": "",
		"test: {selectedTests: {smoke: []}}":                             "line 1: test.selectedTests is not honoured: every set runs, unless you name some with -t",
		"test: {globalNoise: {test-sets: {a: {requestBody: {id: []}}}}}": "line 1: test.globalNoise.test-sets.a.requestBody is not honoured",
		"record: {delay: 9}":                                             "line 1: record.delay is not honoured: use --auto-replay-delay",
		"command: a\nmock: {reel: [db:5432]}\n":                          "line 2: mock.reel is not honoured",
	} {
		if got := strings.TrimPrefix(strings.Join(mustLoad(t, text).Warnings, "\n"), "keploy.yml: "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestKeploysOtherFilesAreNamed(t *testing.T) {
	e := env.Env{Dir: t.TempDir()}
	for _, name := range []string{"keploy.yaml", filepath.Base(e.Dir) + ".keploy.yml"} {
		if err := os.WriteFile(e.Abs(name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if s, _ := Load(e, "."); !slices.Contains(s.Warnings, name+" is not read: move its settings to keploy.yml") {
			t.Errorf("%s: got %q", name, s.Warnings)
		}
	}
}

func TestRememberKeepsAllElse(t *testing.T) {
	for before, after := range map[string]string{
		"":                          "command: ./app\ncontainerName: api\n",
		"\ufeff# ours\r\n":          "# ours\ncommand: ./app\ncontainerName: api\n",
		"command: other  # as is\n": "command: other  # as is\n",
		"# top\ncommand: \"\" # to do\nmock:\n  # why\n  real: ['db:5432']\n": "# top\ncommand: ./app # to do\nmock:\n  # why\n  real: ['db:5432']\ncontainerName: api\n",
	} {
		s := mustLoad(t, before)
		if err := s.Remember("./app", "api"); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(FileName); string(got) != after {
			t.Errorf("%q became %q, want %q", before, got, after)
		}
		if again, err := Load(env.OfProcess(), "."); err != nil || again.Hash != s.Hash || again.Command != s.Command {
			t.Errorf("%q reads back as %+v, %v", before, again, err)
		}
	}
}

// A recording can last an hour, and its first request is when the command is saved.
func TestRememberKeepsACommandWrittenMeanwhile(t *testing.T) {
	s := mustLoad(t, "")
	if err := os.WriteFile(FileName, []byte("command: theirs\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := s.Remember("./app", ""); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(FileName); string(got) != "command: theirs\n" || s.Command != "theirs" {
		t.Errorf("got %q and %q", got, s.Command)
	}
}
