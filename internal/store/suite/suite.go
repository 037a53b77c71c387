// Package suite reads and writes the test sets under keploy/, in the formats of docs/files.md.
//
// Load reads a set whole: its config, its tests, and its mocks, which the mappings assign to their
// owners. What an earlier release or Keploy wrote is brought to today's form by the list in
// migrate.go. A Writer adds to a new set while it is recorded, and a Draft changes a stored one.
//
// The files hold a stand-in for every secret. Where the app needs the real value, Load swaps it in,
// and whatever is saved has it swapped out again. All writes are atomic, and stay inside the folder.
package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
	"provenflow/internal/model/call"
)

// The names of the files of a suite and of each set.
const (
	Folder         = "keploy"
	IgnoreFile     = ".gitignore"
	AttributesFile = ".gitattributes"
	ReportsDir     = "reports"
	RegistryDir    = ".registry"
	TestConfigsDir = "testconfigs"
	TestsDir       = "tests"
	AssetsDir      = "assets"
	MappingsFile   = "mappings.yaml"
	ConfigFile     = "config.yaml"
	MocksFile      = "mocks.yaml"
	SecretFile     = "secret.yaml"
)

const numberedSet = "test-set-"

// Suite is a keploy/ folder, which need not exist yet.
type Suite struct {
	Env       env.Env // of the operation: paths are from its folder
	Dir       string
	Registry  Registry // nil if the mocks are committed
	Protocols call.Protocols
	Masking   Masking
	FileRules files.Rules
	// Replacing is the set that is being recorded again, which Create notes in the new one.
	Replacing string
}

// Open returns the suite in a project's folder.
func Open(e env.Env, project string, protocols call.Protocols, masking Masking) *Suite {
	return &Suite{Env: e, Protocols: protocols, Masking: masking, Dir: filepath.Join(project, Folder)}
}

// InRepo reports whether the mocks are committed with the tests.
func (s *Suite) InRepo() bool { return s.Registry == nil }

// Path returns the path of a file of the suite, for people to read.
func (s *Suite) Path(elem ...string) string { return filepath.Join(s.Dir, path.Join(elem...)) }

// Init creates the folder, and makes git ignore what must never be committed.
func (s *Suite) Init() error {
	if err := os.MkdirAll(s.Env.Abs(s.Dir), 0o777); err != nil {
		return s.Env.AsGiven(s.Dir, err)
	}
	// Two are what a crash may leave of a file that was being replaced. Many projects ignore every folder named mocks.
	err := s.addLines(IgnoreFile, ReportsDir+"/", "*/"+MocksFile, "*/"+SecretFile, stagedPrefix+"*", ".verdicts.yaml*", "/"+keyFile, "!/*/"+MocksDir+"/")
	return cmp.Or(err, s.addLines(AttributesFile, "/*/verdicts.yaml merge=union"))
}

func (s *Suite) addLines(file string, lines ...string) error {
	text, err := s.readText(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(text)) {
		lines = slices.DeleteFunc(lines, func(wanted string) bool { return wanted == strings.TrimSpace(line) })
	}
	if len(lines) == 0 {
		return nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return s.write(file, append(text, strings.Join(lines, "\n")+"\n"...), durable)
}

// SetNames lists the sets, test-set-2 before test-set-10. A set is a folder
// with tests, or with the config or mappings that say it should have some.
func (s *Suite) SetNames() ([]string, error) {
	entries, err := s.list(".")
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || name == ReportsDir || entry.Type().IsRegular() {
			continue
		}
		if slices.ContainsFunc([]string{TestsDir, ConfigFile, MappingsFile}, func(file string) bool { return s.exists(path.Join(name, file)) }) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, byNumber)
	return names, err
}

// byNumber orders names that differ only in a final number by that number.
func byNumber(a, b string) int {
	stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	return cmp.Or(strings.Compare(stemA, stemB), len(a)-len(b), strings.Compare(a, b))
}

// CheckSetName reports a name that a new set cannot have.
func CheckSetName(name string) error {
	if !regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`).MatchString(name) || len(name) > 100 || name == ReportsDir || name == TestConfigsDir {
		return fmt.Errorf("%q cannot name a test set: use up to 100 letters, digits, '.', '_' and '-', starting with a letter or digit, and not %q or %q", name, ReportsDir, TestConfigsDir)
	}
	return nil
}

// nextSetName is that of the git branch, so that two branches never choose the same. The default branch numbers its sets.
func (s *Suite) nextSetName() (string, error) {
	checkout := git.In(s.Env)
	if branch, _ := checkout.Branch(s.Dir); branch != "" && !slices.Contains(checkout.DefaultBranches(s.Dir), branch) {
		base := cmp.Or(fileName(branch), strings.TrimPrefix(hashOf([]byte(branch)), hashPrefix)[:8])
		name := base
		for n := 2; s.exists(name) || CheckSetName(name) != nil; n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		return name, nil
	}
	entries, err := s.list(".")
	next := 0
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), numberedSet); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				next = max(next, n+1)
			}
		}
	}
	return numberedSet + strconv.Itoa(next), err
}
