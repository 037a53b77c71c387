//go:build linux && (amd64 || arm64)

package view

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// location is what a path that the app gave leads to.
type location struct {
	path     string // as the app sees it, with no link in it
	shadowed bool
	// redirected says that the way leads through a shadowed path, so the kernel would end up elsewhere.
	redirected bool
	// nameless is for a pipe, a deleted file or the like, which only a link in /proc leads to.
	nameless bool
	ending   string // "/" if the name must be a folder's, and "/." if it ends in a dot or two
}

// realPath is the path to give the kernel.
func (v *View) realPath(p location) string {
	if p.shadowed {
		return v.upper + p.path + p.ending
	}
	return p.path + p.ending
}

const maxLinks = 40 // the kernel's MAXSYMLINKS

// readlink fails with a bare errno, which the app may be given.
func readlink(path string) (string, error) {
	target, err := os.Readlink(path)
	return target, errors.Unwrap(err)
}

// descriptor is the location of one of the caller's open files, or of its working folder.
func (v *View) descriptor(call *seccomp.Call, fd int) (location, error) {
	link := call.Proc("cwd")
	if fd != unix.AT_FDCWD {
		link = call.Proc("fd/" + strconv.Itoa(fd))
	}
	target, err := readlink(link)
	if err == unix.ENOENT {
		err = unix.EBADF
	}
	if isNameless(target) {
		return location{path: link, nameless: true}, err
	}
	shown, inUpper := v.AppPath(target)
	return location{path: shown, shadowed: inUpper, redirected: inUpper}, err
}

func isNameless(target string) bool {
	return !strings.HasPrefix(target, "/") || strings.HasSuffix(target, " (deleted)")
}

// resolve walks a name as the kernel would, but through the view. With an error, the location says how far it came.
func (v *View) resolve(call *seccomp.Call, dir int, name string, follow bool) (p location, err error) {
	if !strings.HasPrefix(name, "/") {
		if p, err = v.descriptor(call, dir); err != nil || name == "" {
			return p, err
		} else if p.nameless {
			return p, unix.ENOENT
		}
	}
	if base := path.Base(name); base == "." || base == ".." {
		p.ending = "/."
	} else if strings.HasSuffix(name, "/") {
		p.ending = "/"
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	err = v.walk(&p, int(call.TID), name, follow)
	if p.path == "" {
		p.path = "/"
	}
	return p, err
}

// walk moves p along the rest of a path, one name at a time. caller is the thread that /proc/self means.
func (v *View) walk(p *location, caller int, rest string, follow bool) error {
	var n *node
	goTo := func(path string) {
		p.path, n = strings.TrimSuffix(path, "/"), v.find(path)
		p.shadowed = n != nil && n.shadowed
		p.redirected = p.redirected || p.shadowed
	}
	goTo(p.path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		rest = strings.TrimLeft(rest, "/")
		folder := p.path
		switch {
		case name == "" || name == ".":
			continue
		case name == "..":
			goTo(folder[:max(0, strings.LastIndexByte(folder, '/'))])
			continue
		case folder == "/proc" && (name == "self" || name == "thread-self") && (rest != "" || follow):
			name = strconv.Itoa(caller)
		}
		p.path, n = folder+"/"+name, n.kid(name)
		p.shadowed = n != nil && n.shadowed
		p.redirected = p.redirected || p.shadowed
		if p.path == v.upper { // the app has learned a real path, as a script does from $0
			p.redirected = true
			goTo("")
			continue
		}
		if rest == "" && !follow {
			break
		}
		target, err := v.target(*p, rest != "")
		switch {
		case err != nil && rest != "":
			return err
		case target == "":
			continue
		case strings.HasPrefix(folder, "/proc/") && isNameless(target) && (path.Base(folder) == "fd" || strings.HasPrefix(target, "/")):
			if p.nameless = true; rest != "" {
				return unix.ENOTDIR
			}
			return nil
		case strings.HasPrefix(target, "/"):
			folder = ""
		}
		if links++; links > maxLinks {
			return unix.ELOOP
		}
		rest = strings.TrimSuffix(target+"/"+rest, "/")
		goTo(folder)
	}
	return nil
}

// target is where a symbolic link points, or "" for any other file. The disk's folders are asked about once.
func (v *View) target(p location, isFolder bool) (string, error) {
	cacheable := isFolder && !p.shadowed && !strings.HasPrefix(p.path, "/proc/")
	if known, ok := v.folders.Load(p.path); ok && cacheable {
		return known.(string), nil
	}
	p.ending = ""
	target, err := readlink(v.realPath(p))
	if err == unix.EINVAL {
		err = nil
	}
	if err == nil && cacheable && (target == "" || v.upper != "") {
		v.folders.Store(p.path, target)
	}
	return target, err
}

// passesThrough reports whether a location is used as it is, and never copied.
func (v *View) passesThrough(call *seccomp.Call, p location) bool {
	return p.nameless || !p.shadowed && v.site.PassesThrough(p.path, call.Argv)
}
