package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// dataDir returns a fresh copy of the data folder that create makes. That is slow, so it is done once per
// machine, user and build of the program, and kept in the system's temporary folder.
func (s *Server) dataDir(t testing.TB, program string, create func(dir string)) string {
	t.Helper()
	info, err := os.Stat(program)
	check(t, err)
	key := sha256.Sum256(fmt.Append(nil, program, info.ModTime().Unix(), os.Geteuid(), User, Password, Database))
	template := filepath.Join(os.TempDir(), fmt.Sprintf("testenv-template-%x", key[:6]))

	unlock, err := lockedfile.MutexAt(template + ".lock").Lock()
	check(t, err)
	defer unlock()
	if _, err := os.Stat(template); err != nil {
		staged := filepath.Join(s.Dir, "staged")
		create(staged)
		check(t, os.Rename(staged, template))
	}
	data := filepath.Join(s.Dir, "data")
	run(t, "cp", "-a", template, data)
	return data
}
