package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// CondaBin matches the folders in which .ci/install puts programs from conda-forge.
const CondaBin = "/opt/provenflow/conda/*/bin"

// Program returns the path of an installed program. It looks in the folders that match the patterns, and then in PATH.
// If there is none, see [Missing].
func Program(t testing.TB, name, pkg string, folderPatterns ...string) string {
	t.Helper()
	for _, pattern := range folderPatterns {
		if found, _ := filepath.Glob(filepath.Join(pattern, name)); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name, pkg)
	}
	return path
}

// Missing ends a test that lacks what the package pkg provides: in CI it fails, elsewhere it is skipped.
func Missing(t testing.TB, what, pkg string) {
	t.Helper()
	end := t.Skipf
	if os.Getenv("CI") == "true" {
		end = t.Fatalf
	}
	end("%s is missing: install the package %s, or run .ci/install", what, pkg)
}
