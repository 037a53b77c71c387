//go:build linux && (amd64 || arm64)

package view

import (
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// place is what a path that the app gave leads to.
type place struct {
	path string // as the app sees it, with no link in it
	own  bool
	// diverted says that the kernel would end up elsewhere.
	diverted bool
	// nameless is for a pipe, a deleted file or the like, which only a link in /proc leads to.
	nameless bool
	ending   string // "/" if the name must be a folder's, and "/." if it ends in a dot or two
}

// of is the path to give the kernel.
func (v *View) of(p place) string {
	if p.own {
		return v.upper + p.path + p.ending
	}
	return p.path + p.ending
}

const maxLinks = 40

func readlink(path string) (string, error) {
	var short [256]byte
	n, err := unix.Readlink(path, short[:])
	if err != nil || n < len(short) {
		return string(short[:max(n, 0)]), err
	}
	long := make([]byte, unix.PathMax)
	n, err = unix.Readlink(path, long)
	return string(long[:max(n, 0)]), err
}

// descriptor is the place of one of the caller's open files, or of its working folder.
func (v *View) descriptor(call *seccomp.Call, fd int) (place, error) {
	link := call.Proc("cwd")
	if fd != unix.AT_FDCWD {
		link = call.Proc("fd/" + strconv.Itoa(fd))
	}
	target, err := readlink(link)
	if err == unix.ENOENT {
		err = unix.EBADF
	}
	if isNameless(target) {
		return place{path: link, nameless: true}, err
	}
	shown, inUpper := v.Shown(target)
	return place{path: shown, own: inUpper, diverted: inUpper}, err
}

func isNameless(target string) bool {
	return !strings.HasPrefix(target, "/") || strings.HasSuffix(target, " (deleted)")
}

// resolve walks a name as the kernel would, but through the view. With an error, the place says how far it came.
func (v *View) resolve(call *seccomp.Call, dir int, name string, follow bool) (p place, err error) {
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

func (v *View) walk(p *place, caller int, rest string, follow bool) error {
	var n *node
	goTo := func(path string) {
		p.path, n = strings.TrimSuffix(path, "/"), v.find(path)
		p.own = n != nil && n.own
		p.diverted = p.diverted || p.own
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
		p.own = n != nil && n.own
		if p.diverted = p.diverted || p.own; p.path == v.upper { // the app has learned a real path, as a script does from $0
			p.diverted = true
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
func (v *View) target(p place, isFolder bool) (string, error) {
	lasting := isFolder && !p.own && !strings.HasPrefix(p.path, "/proc/")
	if known, ok := v.folders.Load(p.path); ok && lasting {
		return known.(string), nil
	}
	p.ending = ""
	target, err := readlink(v.of(p))
	if err == unix.EINVAL {
		err = nil
	}
	if err == nil && lasting && (target == "" || v.upper != "") {
		v.folders.Store(p.path, target)
	}
	return target, err
}

// direct reports whether a place is used as it is, and never copied.
func (v *View) direct(call *seccomp.Call, p place) bool {
	return p.nameless || !p.own && v.site.Direct(p.path, call.Argv)
}
