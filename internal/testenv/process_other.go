//go:build !linux

package testenv

import "syscall"

func asNobody() *syscall.SysProcAttr { panic("only on Linux can the tests start as root") }

func dieWithParent(*syscall.SysProcAttr) {}
