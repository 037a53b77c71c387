package files

import (
	"path"
	"strings"
)

// A file is known by a name that means the same in every checkout: from the project's
// folder if it is inside, or else from "~/", or else by its absolute path.

// Root gives the files below a folder their names.
type Root struct {
	Path string // where the app sees it, with no symbolic link in it
	Name string // "." for the project
	// Fresh says that it is as the app's image has it at every start, so nothing in it is stored.
	Fresh bool
}

// Roots names files by the deepest root that holds them.
type Roots []Root

// Within reports whether name is folder or lies below it, and returns the rest of it.
func Within(name, folder string) (rest string, ok bool) {
	switch {
	case folder == ".":
		return name, InProject(name)
	case folder == "/":
		return strings.CutPrefix(name, "/")
	case name == folder:
		return "", true
	case len(name) > len(folder) && name[len(folder)] == '/' && strings.HasPrefix(name, folder):
		return name[len(folder)+1:], true
	}
	return "", false
}

// IsWithin is Within without the rest.
func IsWithin(name, folder string) bool {
	_, ok := Within(name, folder)
	return ok
}

// InProject reports whether a name is that of a file in the project.
func InProject(name string) bool {
	return !strings.HasPrefix(name, "/") && name != "~" && !strings.HasPrefix(name, "~/")
}

// locate returns the name of the file at a path, and the root that gives it.
func (roots Roots) locate(file string) (name string, best Root) {
	best, rest := Root{Name: "/"}, file
	for _, root := range roots {
		if below, ok := Within(file, root.Path); ok && len(root.Path) > len(best.Path) {
			best, rest = root, below
		}
	}
	return path.Join(best.Name, rest), best
}

// Name returns the name of the file at a path.
func (roots Roots) Name(file string) string {
	name, _ := roots.locate(file)
	return name
}

// Paths is the inverse of Name. It gives none for a file that the app cannot see, and several if roots share a name.
func (roots Roots) Paths(name string) (paths []string) {
	if path.IsAbs(name) {
		paths = []string{name}
	}
	shortest := len(name) + 1
	for _, root := range roots {
		if rest, within := Within(name, root.Name); within && len(rest) <= shortest && roots.Name(path.Join(root.Path, rest)) == name {
			if len(rest) < shortest {
				paths, shortest = nil, len(rest)
			}
			paths = append(paths, path.Join(root.Path, rest))
		}
	}
	return paths
}
