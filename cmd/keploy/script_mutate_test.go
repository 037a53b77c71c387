package main_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// A mutant is a Go sample app with one piece of one line replaced. All mutants of a scenario are compiled
// from their changed source, each as a package, and linked into one program that runs the one named in $MUTANT.
type mutant struct{ file, old, new string }

var mutateLine = regexp.MustCompile(`(?m)^mutate +(\S+) +'((?:[^'\n]|'')*)' +'((?:[^'\n]|'')*)'`)

func (m mutant) id() string {
	return fmt.Sprintf("m%.6x", sha256.Sum256(fmt.Append(nil, []string{m.file, m.old, m.new})))
}

// sources returns the app's files by name, changed and turned into an importable package.
func (m mutant) sources(apps string) (map[string]string, error) {
	target := filepath.Join(apps, m.file)
	if data, err := os.ReadFile(target); err != nil || strings.Count(string(data), m.old) != 1 {
		return nil, fmt.Errorf("mutate: %s must hold %q exactly once (%v)", m.file, m.old, err)
	}
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(target), "*.go"))
	sources := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		source := string(data)
		if path == target {
			source = strings.Replace(source, m.old, m.new, 1)
		}
		sources[filepath.Base(path)] = strings.NewReplacer("package main\n", "package mutant\n", "func main()", "func Main()").Replace(source)
	}
	return sources, nil
}

func (s *stage) buildMutants(scenario, script string) error {
	files := map[string]string{}
	var imports, table string
	unquote := strings.NewReplacer("''", "'").Replace
	for _, line := range mutateLine.FindAllStringSubmatch(script, -1) {
		m := mutant{line[1], unquote(line[2]), unquote(line[3])}
		sources, err := m.sources(s.path("testdata/apps"))
		if err != nil {
			return err
		}
		for name, source := range sources {
			files[filepath.Join(m.id(), name)] = source
		}
		imports += fmt.Sprintf("import %s \"provenflow/testdata/apps/mutants/%[1]s\"\n", m.id())
		table += fmt.Sprintf("%q: %[1]s.Main,", m.id())
	}
	if len(files) == 0 {
		return nil
	}
	files["main.go"] = fmt.Sprintf("package main\nimport \"os\"\n%sfunc main() { map[string]func(){%s}[os.Getenv(\"MUTANT\")]() }\n", imports, table)
	dir := s.path("mutants", strings.TrimSuffix(filepath.Base(scenario), ".txtar"))
	overlay, err := writeOverlay(dir, files)
	if err != nil {
		return err
	}
	return goBuild(filepath.Join(dir, "program"), "-overlay", overlay, "./mutants")
}

// writeOverlay writes files into dir, and a file that makes the go command see them in testdata/apps/mutants.
func writeOverlay(dir string, files map[string]string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	replace := map[string]string{}
	for name, content := range files {
		backing := filepath.Join(dir, strings.ReplaceAll(name, "/", "-"))
		replace[filepath.Join("mutants", name)] = backing
		if err := os.WriteFile(backing, []byte(content), 0o644); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, data, 0o644)
}

func init() {
	define("mutate APP/FILE OLD NEW", func(ts *testscript.TestScript, _ bool, args []string) {
		m := mutant{args[0], args[1], args[2]}
		bin, err := os.MkdirTemp(ts.Getenv("TMPDIR"), "mutant")
		ts.Check(err)
		program := filepath.Join(ts.Getenv("STAGE"), "mutants", ts.Name(), "program")
		ts.Check(os.Symlink(program, filepath.Join(bin, filepath.Base(filepath.Dir(m.file)))))
		ts.Setenv("PATH", bin+":"+ts.Getenv("PATH"))
		ts.Setenv("MUTANT", m.id())
	})
}
