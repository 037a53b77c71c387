//go:build linux && (amd64 || arm64)

package tap

import (
	"net/netip"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// getsockname shows a moved socket, and those that it accepts, at the address that the app asked for.
func (a *App) getsockname(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	if !s.isIP() {
		real, _ := unix.Getsockname(s.fd)
		if meant, ok := a.local.meantBy(real); ok {
			return succeed, s.show(call, meant, call.Args[1], call.Args[2])
		}
		return seccomp.Continue, nil
	}
	asked, ok := a.listeners.bound.get(s.id())
	if !ok && s.isStream() {
		asked, ok = a.listeners.reachedAs(s.local())
	}
	if !ok {
		return seccomp.Continue, nil
	}
	return succeed, s.show(call, Addr{IP: asked}, call.Args[1], call.Args[2])
}

// getpeername shows the address that the app connected to, rather than ours.
func (a *App) getpeername(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	meant, ok := a.meantPeer(s)
	if !ok {
		return seccomp.Continue, nil
	}
	return succeed, s.show(call, meant, call.Args[1], call.Args[2])
}

// route names a redirected connection by its real addresses. The kernel reuses
// those, so a table of routes stays small although we never see a socket close.
type route struct{ from, via netip.AddrPort }

func (a *App) meantPeer(s *socket) (Addr, bool) {
	switch {
	case !s.isIP():
		return a.local.meantPeer(s)
	case s.isStream():
		return a.redirector.meant.get(route{s.local(), s.peer()})
	}
	client, ok := a.datagrams.client(s)
	return Addr{IP: client.meant}, ok && s.peer() == client.via
}
