package container

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/internal/proxy/trust"
)

// What the container sees of us. The paths of a loader and of libraries must fit in place of the usual names.
const (
	mountPoint  = "/.kp"
	programFile = "keploy"
	rootsFile   = "roots.pem"
)

// stock fills the folder that is mounted in the container, for any user to read.
func stock(dir string) error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	files := map[string][]byte{programFile: program}
	files[rootsFile], _ = os.ReadFile(trust.SystemBundle())
	if err := addLibraries(program, files); err != nil {
		return fmt.Errorf("this keploy is dynamically linked, and %w: build it with CGO_ENABLED=0", err)
	}
	err = errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
	for name, content := range files {
		file := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(file, content, 0o755), os.Chmod(file, 0o755))
	}
	return err
}

// addLibraries lets a program that go install linked dynamically run in any image: it adds
// this machine's loader and libraries to files, and rewrites the program's names for them.
func addLibraries(program []byte, files map[string][]byte) error {
	parsed, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return err
	}
	loader, names := parsed.Section(".interp"), parsed.Section(".dynstr")
	if loader == nil || names == nil {
		return nil
	}
	within := func(s *elf.Section) []byte { return program[s.Offset:][:s.Size] }
	needed, err := parsed.ImportedLibraries()
	needed = append(needed, strings.TrimRight(string(within(loader)), "\x00"))
	for i, name := range needed {
		place := within(loader)
		if at := bytes.Index(within(names), []byte(name+"\x00")); i < len(needed)-1 {
			place = within(names)[at:]
		}
		file := fmt.Sprint(i)
		if files[file], err = os.ReadFile(loadedAs(name)); err != nil || len(path.Join(mountPoint, file)) > len(name) {
			return fmt.Errorf("its library %s cannot be lent to the container", name)
		}
		copy(place, path.Join(mountPoint, file)+"\x00")
	}
	return err
}

// loadedAs returns the file that this process has loaded for a library.
func loadedAs(name string) string {
	maps, _ := os.ReadFile("/proc/self/maps")
	words := strings.Fields(string(maps))
	if at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "/libc.so") || strings.Contains(word, "/libc-") }); at >= 0 && !path.IsAbs(name) {
		return path.Join(path.Dir(words[at]), name)
	}
	return name
}
