//go:build linux && (amd64 || arm64)

package view

import (
	"fmt"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// These calls would show the upper layer to the app, or act on the disk's file, and each needs an answer of its own.

// readProcLink hides the upper layer from a program that asks where it, or a file of its, is.
func (v *View) readProcLink(r *request) (seccomp.Result, error) {
	target, _ := readlink(r.file.path)
	shown, inUpper := v.AppPath(target)
	if !inUpper {
		return seccomp.Continue, nil
	}
	out := r.buffers[0]
	shown = shown[:min(len(shown), max(0, int(int32(out.sizeAt.of(r.Call)))))]
	return seccomp.Return(len(shown)), r.Write(out.at.of(r.Call), []byte(shown))
}

func (v *View) getcwd(call *seccomp.Call) (seccomp.Result, error) {
	p, err := v.descriptor(call, unix.AT_FDCWD)
	if err != nil || !p.redirected {
		return seccomp.Continue, nil
	}
	if uint64(len(p.path)) >= call.Args[1] {
		return seccomp.Continue, unix.ERANGE
	}
	return seccomp.Return(len(p.path) + 1), call.Write(call.Args[0], []byte(p.path+"\x00"))
}

// watch has inotify look where the app's changes go.
func (v *View) watch(call *seccomp.Call) (seccomp.Result, error) {
	given, err := call.Text(call.Args[1])
	if err != nil || given == "" {
		return seccomp.Continue, nil
	}
	p, err := v.resolve(call, unix.AT_FDCWD, given, call.Args[2]&unix.IN_DONT_FOLLOW == 0)
	v.mu.RLock()
	p.shadowed = v.find(p.path) != nil
	v.mu.RUnlock()
	if err != nil || !p.shadowed && !p.redirected {
		return seccomp.Continue, nil
	}
	fd, err := call.Borrow(call.Int(0))
	if err != nil {
		return seccomp.Continue, err
	}
	defer unix.Close(fd)
	watch, err := unix.InotifyAddWatch(fd, v.realPath(p), uint32(call.Args[2]))
	return seccomp.Return(watch), err
}

// lockCopy gives the app a copy of a file that it is about to lock, as the lock would keep out the user's own programs.
func (v *View) lockCopy(call *seccomp.Call) error {
	p, err := v.descriptor(call, call.Int(0))
	if err != nil || p.redirected || v.passesThrough(call, p) {
		return nil
	}
	if v.abort != nil {
		return v.abort(p.path)
	}
	info := fmt.Sprint("fdinfo/", call.Int(0))
	flags, _ := call.Field(info, "flags")
	position, _ := call.Field(info, "pos")
	kind, _ := v.typeOf(p)
	v.mu.Lock()
	if kind == unix.S_IFDIR {
		_, err = v.mkdirUpper(p.path)
	} else {
		err = v.copyUp(p.path, true)
	}
	v.mu.Unlock()
	if err != nil {
		return err
	}
	fd, err := unix.Open(v.upper+p.path, flags&(unix.O_ACCMODE|unix.O_APPEND)|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, _ = unix.Seek(fd, int64(position), 0)
	return call.Replace(call.Int(0), fd, flags&unix.O_CLOEXEC)
}
