package files

import (
	"path/filepath"
	"slices"
	"strings"

	"provenflow/internal/host/env"
)

// Site is the machine or container in which the app runs.
type Site struct {
	Roots  Roots
	temp   string
	caches []string
}

// SiteOf describes where an app runs that is started in e. The roots need not name the home folder.
func SiteOf(e env.Env, roots Roots) Site {
	site := Site{temp: Resolved("/tmp")}
	if temp := e.Get("TMPDIR"); filepath.IsAbs(temp) { // a relative one is a folder of the project, whose files are checked
		site.temp = Resolved(temp)
	}
	for _, root := range roots {
		root.Path = Resolved(root.Path)
		site.Roots = append(site.Roots, root)
	}
	if home := Resolved(e.Get("HOME")); filepath.IsAbs(home) && home != "/" {
		if _, outer := site.Roots.locate(home); outer.Name == "/" {
			site.Roots = append(site.Roots, Root{Path: home, Name: "~", Fresh: outer.Fresh})
		}
		for _, cache := range homeCaches {
			site.caches = append(site.caches, Resolved(filepath.Join(home, cache)))
		}
	}
	folders := []string{filepath.Join(e.Get("XDG_CONFIG_HOME"), "go/telemetry")}
	for _, list := range filepath.SplitList(e.Get("GOPATH")) {
		folders = append(folders, filepath.Join(list, "pkg"))
	}
	for _, name := range cacheVariables {
		folders = append(folders, e.Get(name))
	}
	for _, folder := range folders {
		if filepath.IsAbs(folder) {
			site.caches = append(site.caches, Resolved(folder))
		}
	}
	// A cache that holds the project would let a replay write to it.
	site.caches = slices.DeleteFunc(site.caches, func(cache string) bool {
		return slices.ContainsFunc(site.Roots, func(root Root) bool { return IsWithin(root.Path, cache) })
	})
	return site
}

// Resolved returns an absolute path without its symbolic links, if the file is there.
func Resolved(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

// PassesThrough reports whether a replay lets the process with these arguments use the real file at a path: a device,
// the kernel's files, or a build cache. A cache in the home folder or named by a variable may hold an app's data too, so there only build tools pass.
func (s Site) PassesThrough(path string, argv func() []string) bool {
	if IsWithin(path, "/proc") || IsWithin(path, "/sys") || IsWithin(path, "/dev") && !IsWithin(path, "/dev/shm") {
		return true
	}
	return buildCaches.Match(s.Roots.Name(path)) || s.inCache(path) && isBuildTool(argv())
}

// IsCache reports whether a folder is one that builds keep their caches in, or lies in one.
func (s Site) IsCache(folder string) bool {
	return buildCaches.Match(s.Roots.Name(folder)) || s.inCache(folder) || s.inCache(folder+"/pkg")
}

func (s Site) inCache(path string) bool {
	return slices.ContainsFunc(s.caches, func(cache string) bool { return IsWithin(path, cache) })
}

// LeadsToCache reports whether a build tool is making a folder above its cache. That must be made on the disk, as the cache is.
func (s Site) LeadsToCache(folder string, argv func() []string) bool {
	return slices.ContainsFunc(s.caches, func(cache string) bool { return IsWithin(cache, folder) }) && isBuildTool(argv())
}

// isBuildTool goes by the program, or by the script or class that it runs.
func isBuildTool(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	name := func(arg string) string {
		arg, _, _ = strings.Cut(arg, " ") // npm renames itself to "npm start"
		return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(arg), ".js"), "-cli")
	}
	switch program := name(argv[0]); {
	case program == "java":
		return slices.ContainsFunc(argv, func(arg string) bool {
			return slices.Contains(buildTools, arg) || strings.HasPrefix(arg, "org.gradle.")
		})
	case len(argv) > 1 && (program == "node" || program == "php" || strings.HasPrefix(program, "python")):
		return slices.Contains(buildTools, name(argv[1])) || argv[1] == "-m" && len(argv) > 2 && argv[2] == "pip"
	default:
		return slices.Contains(buildTools, program) || strings.Contains(argv[0], "/pkg/tool/linux_")
	}
}
