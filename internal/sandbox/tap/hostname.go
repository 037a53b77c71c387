//go:build linux && (amd64 || arm64)

package tap

import (
	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// withHostName ends the name of a filter that also traps uname, which gethostname calls.
const withHostName = "+host"

func (a *App) uname(call *seccomp.Call) seccomp.Result {
	var names unix.Utsname
	if err := unix.Uname(&names); err != nil {
		return seccomp.Status(err)
	}
	clear(names.Nodename[:])
	copy(names.Nodename[:len(names.Nodename)-1], a.host)
	return seccomp.Status(call.Write(call.Args[0], seccomp.Bytes(&names)))
}
