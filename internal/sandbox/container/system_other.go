//go:build !unix

package container

import (
	"errors"
	"net"
	"syscall"
)

// No container is run here, but the commands that start no app must build.

func ownSession() *syscall.SysProcAttr { return nil }

func killGroup(int) error { return errors.ErrUnsupported }

func rightsTo(uintptr) []byte { return nil }

func passedConn([]byte) (net.Conn, error) { return nil, errors.ErrUnsupported }

func socketPair() (*net.UnixConn, net.Conn, error) { return nil, nil, errors.ErrUnsupported }
