//go:build linux && (amd64 || arm64)

package tap

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/clock"
	"provenflow/internal/sandbox/tap/seccomp"
	"provenflow/internal/sandbox/tap/view"
)

// The names by which the reaper is told which rules to install.
const (
	recordOnCopiesFilter = "record-on-copies"
	recordFilter         = "record"
	replayFilter         = "replay"
	readOnlyFilter       = "replay-read-only"
)

// rules says which calls we answer. Reads and writes, and sends and receives that can be seen to have no address, stay untouched.
func rules(filter string) []seccomp.Rule {
	var list seccomp.Rules
	filter, renamed := strings.CutSuffix(filter, withHostName)
	if renamed {
		list.Add(unix.SYS_UNAME, seccomp.Trap)
	}
	// These would connect behind our back. Each is refused as a kernel without the feature refuses it.
	list.Add(unix.SYS_IO_URING_SETUP, seccomp.Skip(unix.ENOSYS))
	list.Add(unix.SYS_SENDTO, seccomp.Skip(unix.EOPNOTSUPP), seccomp.Has(3, unix.MSG_FASTOPEN))
	list.Add(unix.SYS_SENDMSG, seccomp.Skip(unix.EOPNOTSUPP), seccomp.Has(2, unix.MSG_FASTOPEN))
	list.Add(unix.SYS_SENDMMSG, seccomp.Skip(unix.EOPNOTSUPP), seccomp.Has(3, unix.MSG_FASTOPEN))
	// This would hide the process's memory and sockets from us.
	list.Add(unix.SYS_PRCTL, seccomp.Skip(0), seccomp.Is(0, unix.PR_SET_DUMPABLE), seccomp.Is(1, 0))

	list.Add(unix.SYS_SENDTO, seccomp.Trap, seccomp.NotNull(4))
	// Go's pools peek at one byte before each use of a connection. No resolver reads a reply so.
	list.Add(unix.SYS_RECVFROM, seccomp.Allow, seccomp.Is(2, 1), seccomp.Has(3, unix.MSG_PEEK))
	list.Add(unix.SYS_RECVFROM, seccomp.Trap, seccomp.NotNull(4))
	for _, nr := range []int{
		unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME,
		unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_RECVMSG,
	} {
		list.Add(nr, seccomp.Trap)
	}
	list = append(list, childSignalRule)
	switch filter {
	case recordFilter:
		return append(list, view.Rules(view.Watching)...)
	case recordOnCopiesFilter:
		return append(list, view.Rules(view.Copies)...)
	case readOnlyFilter:
		list = append(list, view.Rules(view.OnlyChanges)...)
	default:
		list = append(list, view.Rules(view.Copies)...)
	}
	list.Add(unix.SYS_ACCEPT, seccomp.Trap)
	list.Add(unix.SYS_ACCEPT4, seccomp.Trap)
	list.Add(unix.SYS_SOCKET, seccomp.Skip(unix.EPROTONOSUPPORT), seccomp.Is(2, unix.IPPROTO_SCTP)) // connects through setsockopt
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_UNIX, unix.AF_NETLINK, unix.AF_ALG} {
		list.Add(unix.SYS_SOCKET, seccomp.Allow, seccomp.Is(0, family))
	}
	list.Add(unix.SYS_SOCKET, seccomp.Skip(unix.EAFNOSUPPORT))
	return append(list, clock.Rules()...)
}

// A handler answers a call on a socket. Its error becomes the call's.
type handler func(*App, *seccomp.Call, *socket) (seccomp.Result, error)

var handlers = map[int32]handler{
	unix.SYS_CONNECT:     (*App).connect,
	unix.SYS_BIND:        (*App).bind,
	unix.SYS_LISTEN:      (*App).listen,
	unix.SYS_GETSOCKNAME: (*App).getsockname,
	unix.SYS_GETPEERNAME: (*App).getpeername,
	unix.SYS_SENDTO:      (*App).send,
	unix.SYS_SENDMSG:     (*App).send,
	unix.SYS_SENDMMSG:    (*App).send,
	unix.SYS_RECVFROM:    (*App).receive,
	unix.SYS_RECVMSG:     (*App).receive,
}

// pass answers the calls that need nothing of us, if that is quick to see.
func (a *App) pass(call *seccomp.Call) (seccomp.Result, bool) {
	if isAccept(call) {
		return seccomp.Continue, a.acceptors.isAlone(call)
	}
	return a.view.Pass(call)
}

func (a *App) answer(call *seccomp.Call) seccomp.Result {
	if !call.Native() {
		a.denied.add(call.Program() + " makes 32-bit system calls, which cannot be trapped: use a 64-bit build")
		return seccomp.Status(unix.ENOSYS)
	}
	if call.Nr == unix.SYS_RT_SIGACTION {
		return restartAfterChildSignal(call)
	}
	if call.Nr == unix.SYS_UNAME {
		return a.uname(call)
	}
	if isAccept(call) {
		return a.accept(call)
	}
	if result, ok := a.view.Answer(call); ok {
		return result
	}
	if a.clock != nil {
		if result, ok := a.clock.Answer(call); ok {
			return result
		}
	}
	if call.Nr == unix.SYS_LISTEN || call.Nr == unix.SYS_GETSOCKNAME || call.Nr == unix.SYS_BIND {
		// A child that we forked now would hold the socket until its exec, and the app could not reopen its port.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	s, err := borrowSocket(call)
	if errors.Is(err, unix.EPERM) {
		a.denied.add(fmt.Sprintf("%s was refused the network, as we may not inspect it: make its file readable, or in a container add --cap-add SYS_PTRACE", call.Program()))
	}
	if err != nil {
		return seccomp.Status(err)
	}
	defer s.Close()
	if !s.isIP() && s.family != unix.AF_UNIX {
		return seccomp.Continue
	}
	result, err := handlers[call.Nr](a, call, s)
	if err != nil {
		return seccomp.Status(err)
	}
	return result
}

// succeed is the result of a call that we made in the app's place.
var succeed = seccomp.Return(0)
