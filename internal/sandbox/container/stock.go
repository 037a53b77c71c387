package container

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"provenflow/internal/sandbox/trust"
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
	needed, err := parsed.ImportedLibraries()
	if err != nil {
		return err
	}
	sections := [][]byte{program[loader.Offset:][:loader.Size], program[names.Offset:][:names.Size]}
	for i, name := range append(needed, string(bytes.TrimRight(sections[0], "\x00"))) {
		file := fmt.Sprint(i)
		lent := path.Join(mountPoint, file)
		if files[file], err = os.ReadFile(loadedAs(name)); err != nil || len(lent) > len(name) {
			return fmt.Errorf("its library %s cannot be lent to the container", name)
		}
		for _, section := range sections {
			copy(section, bytes.ReplaceAll(section, []byte(name), []byte(lent+strings.Repeat("\x00", len(name)-len(lent)))))
		}
	}
	return nil
}

// loadedAs returns the file of a library, which lies beside the C library that this process has loaded.
func loadedAs(name string) string {
	maps, _ := os.ReadFile("/proc/self/maps")
	if dir := libcDir.FindSubmatch(maps); dir != nil && !path.IsAbs(name) {
		return path.Join(string(dir[1]), name)
	}
	return name
}

var libcDir = regexp.MustCompile(` (/\S*)/libc[.-]`)
