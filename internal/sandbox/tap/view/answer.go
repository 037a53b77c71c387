//go:build linux && (amd64 || arm64)

package view

import (
	"strings"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// request is a call on a file, with its names resolved.
type request struct {
	*seccomp.Call
	signature
	flags    int
	given    string // the name as the app wrote it
	file, to location
}

// Pass is the fast path, which never waits long: it lets a call run that only reads a file that is as on the disk.
func (v *View) Pass(call *seccomp.Call) (seccomp.Result, bool) {
	s, named := signatures[int(call.Nr)]
	r := newRequest(call, s)
	if !named || !call.Native() || r.changes() {
		return seccomp.Continue, false
	}
	_ = v.resolveNames(&r) // an error is for the kernel to give
	return seccomp.Continue, !r.file.redirected && !v.readsProcLink(&r)
}

func newRequest(call *seccomp.Call, s signature) request {
	r := request{Call: call, signature: s, flags: int(int32(s.flags.of(call)))}
	if s.action == opens && s.flags == 0 {
		r.flags = unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC
	}
	return r
}

func (r *request) changes() bool {
	return r.action > opens || r.action == opens && r.flags&writeFlags != 0 && r.flags&unix.O_PATH == 0
}

// Answer answers a call, if it is the view's.
func (v *View) Answer(call *seccomp.Call) (seccomp.Result, bool) {
	var result seccomp.Result
	var err error
	switch s, named := signatures[int(call.Nr)]; {
	case named:
		result, err = v.answer(new(newRequest(call, s)))
	case call.Nr == unix.SYS_GETDENTS64:
		result, err = v.list(call)
	case call.Nr == unix.SYS_GETCWD:
		result, err = v.getcwd(call)
	case call.Nr == unix.SYS_MMAP:
		p, _ := v.descriptor(call, call.Int(4))
		v.Tracker.Mapping(p.path)
		result = seccomp.Continue
	case call.Nr == unix.SYS_FLOCK:
		result, err = seccomp.Continue, v.lockCopy(call)
	case call.Nr == unix.SYS_INOTIFY_ADD_WATCH:
		result, err = v.watch(call)
	default:
		return result, false
	}
	if err != nil {
		result = seccomp.Status(err)
	}
	return result, true
}

func (v *View) answer(r *request) (seccomp.Result, error) {
	if r.Repeated() {
		return seccomp.Continue, nil
	}
	switch err := v.resolveNames(r); {
	case err != nil && (v.onDisk() || !r.changes() && !r.file.redirected):
		return seccomp.Continue, nil // for the kernel to judge
	case err != nil:
		return seccomp.Continue, err
	case r.changes():
		return v.change(r)
	case v.readsProcLink(r):
		return v.readProcLink(r)
	}
	return v.execute(r)
}

func (v *View) resolveNames(r *request) (err error) {
	r.file, r.given, err = v.named(r, r.name, r.follows())
	if err == nil && r.signature.to.path != 0 {
		r.to, _, err = v.named(r, r.signature.to, false)
	}
	if v.watching && (!r.changes() || err != nil) && r.file.path != "" {
		v.Tracker.Reading(r.file.path, false)
	}
	return err
}

// onDisk reports whether the app changes the real files.
func (v *View) onDisk() bool { return v.upper == "" && v.abort == nil }

func (r *request) follows() bool {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	switch r.action {
	case opens:
		return r.flags&unix.O_NOFOLLOW == 0 && r.flags&exclusive != exclusive
	case links:
		return r.flags&unix.AT_SYMLINK_FOLLOW != 0
	}
	return !r.noFollow && r.flags&unix.AT_SYMLINK_NOFOLLOW == 0
}

func (v *View) readsProcLink(r *request) bool {
	return (r.Nr == unix.SYS_READLINKAT || r.Nr == sysReadlink) && strings.HasPrefix(r.file.path, "/proc/") && !v.onDisk()
}

// named resolves one of a call's names.
func (v *View) named(r *request, n name, follow bool) (p location, given string, err error) {
	dir := unix.AT_FDCWD
	if n.dir != 0 {
		dir = int(int32(n.dir.of(r.Call)))
	}
	if n.path.of(r.Call) != 0 {
		given, err = r.Text(n.path.of(r.Call))
	}
	mayBeEmpty := n.dir != 0 && (n.path.of(r.Call) == 0 && r.action == alters || r.action != opens && r.flags&unix.AT_EMPTY_PATH != 0)
	if err == nil && given == "" && !mayBeEmpty {
		err = unix.ENOENT
	}
	if err != nil {
		return p, given, err
	}
	p, err = v.resolve(r.Call, dir, given, follow || r.action <= opens && strings.HasSuffix(given, "/"))
	return p, given, err
}
