//go:build linux && (amd64 || arm64)

package view

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/tap/seccomp"
)

// Binding a Unix socket makes a file. A socket's address has room for only 108 bytes, so ours go through /proc.

// Bind binds the caller's socket, of which fd is our duplicate, in the upper layer. It returns the address
// that the kernel then has for it, or "" if the caller is to bind it as it is.
func (v *View) Bind(call *seccomp.Call, fd int, name string) (address string, err error) {
	p, err := v.resolve(call, unix.AT_FDCWD, name, false)
	if v.watching && err == nil && !v.passesThrough(call, p) {
		v.Tracker.Changing(p.path, files.Replacing, call.Argv)
	}
	if v.onDisk() || err == nil && v.passesThrough(call, p) {
		return "", nil
	}
	if kind, _ := v.typeOf(p); err == nil && kind != 0 {
		err = unix.EADDRINUSE
	}
	if err == nil && v.abort != nil {
		err = v.abort(p.path)
	}
	if err != nil {
		return "", err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.prepareCreate(p.path); err != nil {
		return "", err
	}
	folder, err := unix.Open(v.upper+path.Dir(p.path), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(folder)
	address = fmt.Sprintf("/proc/self/fd/%d/%s", folder, rand.Text())
	if err := unix.Bind(fd, &unix.SockaddrUnix{Name: address}); err != nil {
		return "", err
	}
	(&request{Call: call}).setOwnerAndMode(address)
	return address, os.Rename(address, v.upper+p.path)
}

// WithSocket calls use with an address of the socket that the app sees at a path, unless that is the disk's.
func (v *View) WithSocket(call *seccomp.Call, name string, use func(unix.Sockaddr) error) (shadowed bool, err error) {
	if v.upper == "" || !strings.HasPrefix(name, "/") {
		return false, nil
	}
	p, err := v.resolve(call, unix.AT_FDCWD, name, true)
	if kind, _ := v.typeOf(p); err != nil || !p.shadowed || kind != unix.S_IFSOCK {
		return false, nil
	}
	file, err := unix.Open(v.realPath(p), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return true, err
	}
	defer unix.Close(file)
	return true, use(&unix.SockaddrUnix{Name: fmt.Sprint("/proc/self/fd/", file)})
}
