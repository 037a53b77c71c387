package container

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"provenflow/internal/sandbox/trust"
)

// The shared folder is mounted in the app's container. It holds these files, and a socket for each start.
const (
	mountPoint  = "/.kp"
	programFile = "keploy"
	rootsFile   = "roots.pem" // this machine's CA certificates, for an image that has none
)

var errNotStatic = errors.New("this keploy is dynamically linked, so it cannot run in the app's container: build it again with CGO_ENABLED=0 go install ./cmd/keploy")

// readStatic reads a program that can run in any image, which it cannot if it needs this machine's C library.
func readStatic(path string) ([]byte, error) {
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := elf.NewFile(bytes.NewReader(program))
	if err == nil && slices.ContainsFunc(parsed.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		err = errNotStatic
	}
	return program, err
}

// makeShared makes the shared folder, for any user of the container to read, whatever our umask.
func makeShared(dir string, program []byte) error {
	roots, _ := os.ReadFile(trust.SystemBundle())
	err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
	for name, content := range map[string][]byte{programFile: program, rootsFile: roots} {
		file := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(file, content, 0o755), os.Chmod(file, 0o755))
	}
	return err
}
