package suite

import (
	"path"
	"strings"
)

// absentTests returns the tests that the mappings name and that have no file, with nothing but their names.
func (set *Set) absentTests(file mappingsFile) (absent []*Test) {
	mapped, found := make(map[string]bool, len(file.Tests)), make(map[string]bool, len(set.Tests))
	for _, mapping := range file.Tests {
		mapped[mapping.ID] = true
	}
	for _, t := range set.Tests {
		if t.renamed = !mapped[t.Name] && mapped[t.MappedAs]; t.renamed {
			found[t.MappedAs] = true
		}
		found[t.Name] = true
	}
	for _, mapping := range file.Tests {
		if !found[mapping.ID] {
			found[mapping.ID] = true
			absent = append(absent, &Test{Name: mapping.ID})
		}
	}
	return absent
}

// warnOfRenamed names the tests that were saved under another ending, such as .yaml.txt.
func (set *Set) warnOfRenamed() {
	entries, _ := set.suite.list(path.Join(set.Name, TestsDir))
	for _, entry := range entries {
		if name, _, _ := strings.Cut(entry.Name(), "."); name != "" && !isTestFile(entry.Name()) && set.Test(name) == nil {
			set.Warnings = append(set.Warnings, set.suite.Path(set.Name, TestsDir, entry.Name())+" does not run: a test's file ends in .yaml")
		}
	}
}

// IsStray reports whether no run reads a file that lies in one of the suite's committed folders,
// such as an editor's backup of a test. name is its path below keploy/.
func IsStray(name string) bool {
	steps, base := strings.Split(name, "/"), path.Base(name)
	switch {
	case len(steps) == 3 && steps[1] == TestsDir:
		return !isTestFile(base)
	case len(steps) > 1 && (steps[0] == RegistryDir || steps[1] == AssetsDir || steps[1] == MocksDir):
		return strings.HasPrefix(base, ".")
	}
	return strings.HasPrefix(base, stagedPrefix)
}
