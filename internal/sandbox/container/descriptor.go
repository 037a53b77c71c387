package container

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// passedConn is the socket whose descriptor came in a control message, or nil.
func passedConn(rights []byte) (net.Conn, error) {
	controls, err := syscall.ParseSocketControlMessage(rights)
	if err != nil || len(controls) == 0 {
		return nil, err
	}
	fds, err := syscall.ParseUnixRights(&controls[0])
	if err != nil || len(fds) == 0 {
		return nil, err
	}
	return connOf(fds[0])
}

func connOf(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return net.FileConn(file)
}

func socketPair() (ours *net.UnixConn, theirs net.Conn, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	first, firstErr := connOf(fds[0])
	theirs, err = connOf(fds[1])
	ours, _ = first.(*net.UnixConn)
	return ours, theirs, errors.Join(firstErr, err)
}
