//go:build unix

package inbound

import (
	"net"
	"syscall"
)

// quiet reports whether the app has neither closed the connection nor written to it.
func quiet(c net.Conn) (ok bool) {
	if socket, isSocket := c.(syscall.Conn); isSocket {
		if raw, err := socket.SyscallConn(); err == nil {
			raw.Control(func(fd uintptr) {
				_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
				ok = err == syscall.EAGAIN
			})
		}
	}
	return ok
}
