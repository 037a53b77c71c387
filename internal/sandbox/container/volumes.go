package container

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/launch"
)

// A replay's own files are in memory, which any user can write to, and which ends with the container.
const (
	filesDir   = mountPoint + "-files"
	filesMount = filesDir + ":exec,mode=1777"
)

// volume is a mount of the app's container, as docker compose config writes one.
type volume struct {
	Type           string // bind, volume or tmpfs
	Source, Target string // an anonymous volume has no source
}

// volumeOf reads a flag of docker run, which runs in dir.
func volumeOf(f flag, dir string) (v volume, ok bool) {
	switch {
	case f.is("-v", "--volume"):
		parts := strings.Split(f.value, ":")
		if v = (volume{Type: "volume", Target: parts[0]}); len(parts) > 1 && path.IsAbs(parts[1]) {
			v.Source, v.Target = parts[0], parts[1]
		}
		if strings.HasPrefix(v.Source, "/") || strings.HasPrefix(v.Source, ".") {
			v.Type = "bind"
		}
	case f.is("--mount"):
		fields, _ := csv.NewReader(strings.NewReader(f.value)).Read()
		for _, field := range fields {
			switch key, value, _ := strings.Cut(field, "="); strings.ToLower(key) {
			case "type":
				v.Type = value
			case "source", "src":
				v.Source = value
			case "target", "destination", "dst":
				v.Target = value
			}
		}
	}
	if v.Type == "bind" && !filepath.IsAbs(v.Source) {
		v.Source = filepath.Join(dir, v.Source)
	}
	return v, v.Target != ""
}

// isMissing reports whether the engine would make a bind mount's folder in the project, as it would in a clone.
func (a *App) isMissing(v volume) bool {
	if v.Type != "bind" {
		return false
	}
	_, err := os.Lstat(v.Source)
	return errors.Is(err, fs.ErrNotExist) && files.InProject(launch.ProjectRoots(a.env).Name(v.Source))
}

// roots gives the project's files in the container the names that they have outside. Other mounts go by their place in it.
func (a *App) roots() (roots files.Roots) {
	project := launch.ProjectRoots(a.env)
	for _, v := range a.volumes {
		root := files.Root{Path: path.Clean(v.Target), Name: path.Clean(v.Target), Fresh: v.Source == ""}
		if name := project.Name(files.Resolved(v.Source)); v.Type == "bind" && files.InProject(name) {
			root.Name = name
		}
		roots = append(roots, root)
	}
	return roots
}

// withImage adds, inside the container, what comes from its image. The working folder stands for the project.
func withImage(roots files.Roots, workDir string) files.Roots {
	mounted := slices.ContainsFunc(roots, func(root files.Root) bool { return files.IsWithin(workDir, root.Path) })
	if workDir != "/" && !mounted {
		roots = append(roots, files.Root{Path: workDir, Name: ".", Fresh: true})
	}
	return append(roots, files.Root{Path: "/", Name: "/", Fresh: true})
}
