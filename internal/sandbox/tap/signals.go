//go:build linux && (amd64 || arm64)

package tap

import (
	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// A signal can interrupt a trapped call, such as a stat, which programs rightly expect never to
// fail so. Shells meet that as their children end, so SIGCHLD is made to restart calls.

var childSignalRule = seccomp.Rule{Nr: unix.SYS_RT_SIGACTION, If: []seccomp.Condition{seccomp.Is(0, uint32(unix.SIGCHLD)), seccomp.NotNull(1)}, Then: seccomp.Trap}

func restartAfterChildSignal(call *seccomp.Call) seccomp.Result {
	const saRestart, ignore = 0x10000000, 1
	var action struct{ handler, flags uint64 } // how struct sigaction starts
	if call.Read(call.Args[1], seccomp.Bytes(&action)) == nil && action.handler > ignore && action.flags&saRestart == 0 {
		action.flags |= saRestart
		_ = call.Write(call.Args[1], seccomp.Bytes(&action)) // libraries pass a copy; a constant stays as it is
	}
	return seccomp.Continue
}
