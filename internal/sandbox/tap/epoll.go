//go:build linux && (amd64 || arm64)

package tap

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// descriptors lists those of a process's descriptors whose target, as /proc names it, has a prefix.
func descriptors(pid int, prefix string) (fds []int) {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if target, _ := os.Readlink(dir + entry.Name()); strings.HasPrefix(target, prefix) {
			fd, _ := strconv.Atoi(entry.Name())
			fds = append(fds, fd)
		}
	}
	return fds
}

// wakeExclusive wakes a worker that watches its listener with EPOLLEXCLUSIVE, under which the kernel tells only one
// of them of a connection. It gives the worker's epoll a second watch with the same data, which fires once.
func wakeExclusive(w worker) (undo func()) {
	for _, theirs := range descriptors(w.pid, "anon_inode:[eventpoll]") {
		info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", w.pid, theirs))
		for line := range strings.Lines(string(info)) {
			var fd int
			var events, data uint64
			if _, err := fmt.Sscanf(line, "tfd: %d events: %x data: %x", &fd, &events, &data); err != nil || fd != w.fd || events&unix.EPOLLEXCLUSIVE == 0 {
				continue
			}
			// If a step fails, so do the rest, and the worker is not woken.
			epoll, _ := seccomp.Borrow(w.pid, theirs)
			listener, _ := seccomp.Borrow(w.pid, w.fd)
			_ = unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, listener, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(data), Pad: int32(data >> 32)})
			return func() {
				_ = unix.EpollCtl(epoll, unix.EPOLL_CTL_DEL, listener, nil)
				unix.Close(listener)
				unix.Close(epoll)
			}
		}
	}
	return func() {}
}
