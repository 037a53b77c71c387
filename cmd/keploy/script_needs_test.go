package main_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"provenflow/internal/testenv"
)

func init() {
	define("needs PACKAGE PROGRAM_OR_FILE", func(ts *testscript.TestScript, _ bool, args []string) { needs(ts, args[0], args[1]) })
	define("modules", func(ts *testscript.TestScript, _ bool, _ []string) {
		needs(ts, "nodejs", "node")
		for _, name := range npmModules(stateOf(ts).t, ts.Getenv("APPS")) {
			needs(ts, name+" (npm)", filepath.Join(ts.Getenv("NODE_PATH"), name))
		}
	})
	define("namespaces", func(ts *testscript.TestScript, _ bool, _ []string) {
		if exec.Command("unshare", "--map-root-user", "--net", "--mount", "--uts", "true").Run() != nil {
			testenv.Missing(stateOf(ts).t, "unshare, with leave to make user namespaces,", "util-linux")
		}
	})
}

func needs(ts *testscript.TestScript, pkg, what string) {
	t := stateOf(ts).t
	if !filepath.IsAbs(what) {
		addToPath(ts, filepath.Dir(testenv.Program(t, what, pkg, testenv.CondaBin)))
	} else if _, err := os.Stat(what); err != nil {
		testenv.Missing(t, what, pkg)
	}
}

func addToPath(ts *testscript.TestScript, dir string) {
	ts.Setenv("PATH", ts.Getenv("PATH")+":"+dir)
}

func npmModules(t testing.TB, apps string) []string {
	var manifest struct{ Dependencies map[string]string }
	data, err := os.ReadFile(filepath.Join(apps, "package.json"))
	if err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(maps.Keys(manifest.Dependencies))
}

// A scenario that uses a program without saying so passes wherever that is installed, and fails on a bare machine.
func TestScenariosSayWhatTheyNeed(t *testing.T) {
	apps := filepath.Join(repoRoot, "testdata/apps")
	command := func(name string) string { return `(^|[\s'"(/])` + name + ` ` }
	rules := []struct{ use, declaration string }{
		{command("node"), `needs nodejs node|needs npm npm|modules`},
		{`require\(['"](` + strings.Join(npmModules(t, apps), "|") + `)['"/]`, `modules`},
		{command("npm"), `needs npm npm`},
		{command("python3"), `needs python3.*`},
		{command("javac?"), `needs default-jdk-headless javac`},
		{command("curl"), `needs curl curl`},
		{command("openssl"), `needs openssl openssl`},
		{command("psql"), `needs postgresql psql`},
		{command("unshare"), `namespaces`},
		{`TZ=\w+/`, `needs tzdata .*|engine`},
	}
	files, _ := filepath.Glob(filepath.Join(repoRoot, "testdata/script/*.txtar"))
	for _, file := range files {
		code := codeOf(t, file, apps)
		for _, rule := range rules {
			if use := regexp.MustCompile(`(?m)` + rule.use).FindString(code); use != "" && !regexp.MustCompile(`(?m)^(`+rule.declaration+`)$`).MatchString(code) {
				t.Errorf("%s uses %q, so it must start with a line that matches: %s", filepath.Base(file), strings.TrimSpace(use), rule.declaration)
			}
		}
	}
}

var (
	scenarioComment = regexp.MustCompile(`(?m)^#.*`)
	sampleScript    = regexp.MustCompile(`\$APPS/(\S+\.js|\S+/\.)\s`)
)

// codeOf joins a scenario's commands, its files other than recordings, and the sample apps in JavaScript that it names.
func codeOf(t *testing.T, file, apps string) string {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	code := string(archive.Comment)
	for _, f := range archive.Files {
		if filepath.Ext(f.Name) != ".yaml" {
			code += string(f.Data)
		}
	}
	for _, named := range sampleScript.FindAllStringSubmatch(code, -1) {
		scripts, _ := filepath.Glob(filepath.Join(apps, strings.Replace(named[1], "/.", "/*.js", 1)))
		for _, script := range scripts {
			data, _ := os.ReadFile(script)
			code += string(data)
		}
	}
	return scenarioComment.ReplaceAllString(code, "")
}
