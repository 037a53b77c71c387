//go:build linux && (amd64 || arm64)

package tap

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

func (a *App) bind(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	at, err := readAddr(call, call.Args[1], call.Int(2))
	switch {
	case err != nil || !s.accepts(at):
		return seccomp.Continue, nil // for the kernel to judge
	case !s.isIP():
		return a.bindUnix(call, s, at)
	case at.IP.Port() == 0 || s.local().Port() != 0:
		return seccomp.Continue, nil
	case s.isStream():
		err = a.checkBinding(s, bindingOf(s, at.IP))
	case a.replay:
		err = unix.Bind(s.fd, s.sockaddr(netip.AddrPortFrom(s.local().Addr(), 0)))
	default:
		return seccomp.Continue, nil
	}
	if err == nil {
		a.listeners.bound.put(s.id(), at.IP)
	}
	return succeed, a.noteRefusal(at.IP, err)
}

// checkBinding fails as the app's own bind would.
func (a *App) checkBinding(s *socket, p binding) error {
	l := &a.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	var probe *socket
	var err error
	if i := l.index(p); i >= 0 {
		shared := s.option(unix.SOL_SOCKET, unix.SO_REUSEPORT) != 0
		probe, err = reserve(l.all[i].real, func(probe *socket) { probe.enable(unix.SOL_SOCKET, unix.SO_REUSEPORT, shared) })
	} else if !a.replay {
		probe, err = reserveBinding(p, l.fronts[p.asked.Port()] != nil)
	}
	if probe != nil {
		probe.Close()
	}
	return err
}

func (a *App) noteRefusal(asked netip.AddrPort, err error) error {
	switch {
	case errors.Is(err, unix.EADDRINUSE):
		a.busy.add(asked.String())
	case errors.Is(err, unix.EACCES):
		a.denied.add(fmt.Sprintf("the app may not listen on %s, a port kept for root: give it a port above 1023, or lower the sysctl net.ipv4.ip_unprivileged_port_start", asked))
	}
	return err
}

// bindClient does the bind that a socket asked for before it turned out to be a client's.
// In a replay any port serves, so that runs do not collide.
func (a *App) bindClient(s *socket) error {
	asked, ok := a.listeners.bound.get(s.id())
	if !ok || a.replay {
		return nil
	}
	a.listeners.bound.remove(s.id())
	return a.noteRefusal(asked, unix.Bind(s.fd, s.sockaddr(asked)))
}

func (a *App) listen(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	if !s.isIP() || !s.isStream() || s.option(unix.SOL_SOCKET, unix.SO_ACCEPTCONN) != 0 {
		return seccomp.Continue, nil
	}
	l := &a.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if asked, ok := l.bound.get(s.id()); ok {
		return succeed, a.noteRefusal(asked, a.listenMoved(call, s, asked))
	}
	if err := unix.Listen(s.fd, call.Int(1)); err != nil {
		return succeed, err
	}
	real := s.local()
	if real.Addr().IsUnspecified() {
		real = netip.AddrPortFrom(s.loopback(real.Addr()), real.Port())
	}
	l.promote(listener{binding: bindingOf(s, s.local()), real: real})
	return succeed, nil
}

func (a *App) listenMoved(call *seccomp.Call, s *socket, asked netip.AddrPort) error {
	l := &a.listeners
	moved, err := a.listenerFor(s, bindingOf(s, asked))
	if err != nil {
		return err
	}
	if s.local().Port() == 0 {
		s.allow(moved.real.Addr())
		s.enable(unix.SOL_SOCKET, unix.SO_REUSEADDR, true) // to share the port with our reservation
		if err := unix.Bind(s.fd, s.sockaddr(moved.real)); err != nil {
			return err
		}
	}
	if err := unix.Listen(s.fd, call.Int(1)); err != nil {
		return err
	}
	l.promote(moved)
	l.unconfirmed.put(moved.binding, newListenerOf(call, s))
	if !l.announced[asked.Port()] {
		l.announced[asked.Port()] = true
		var outside net.Listener
		if !a.replay {
			outside = l.fronts[asked.Port()]
		}
		go a.network.Listening(int(asked.Port()), outside)
	}
	return nil
}

// listenerFor finds the binding's listener, or reserves it a loopback port until Stop, so that nobody else
// takes it while the app restarts. While recording, it also starts to serve the address that the app asked for.
func (a *App) listenerFor(s *socket, p binding) (listener, error) {
	l := &a.listeners
	if i := l.index(p); i >= 0 {
		return l.all[i], nil
	}
	like := p.asked.Addr()
	if p.v6Only {
		like = loopback6
	}
	reservation, err := reserve(netip.AddrPortFrom(s.loopback(like), 0), nil)
	if err != nil {
		return listener{}, err
	}
	moved := listener{binding: p, real: reservation.local(), moved: true}
	a.owned.add(reservation)
	if !a.replay {
		if err := a.serveFront(p); err != nil {
			return listener{}, err
		}
	}
	l.promote(moved)
	return moved, nil
}
