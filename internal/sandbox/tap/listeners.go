//go:build linux && (amd64 || arm64)

package tap

import (
	"net/netip"
	"slices"
	"sync"
)

// binding is the address that a listener asked for.
type binding struct {
	asked  netip.AddrPort
	v6Only bool // an IPv6 wildcard that leaves IPv4 to others
}

func bindingOf(s *socket, asked netip.AddrPort) binding {
	return binding{asked, asked.Addr().IsUnspecified() && s.isV6Only()}
}

// covers reports whether a connection to an address would reach a listener with this binding.
func (p binding) covers(to netip.AddrPort) bool {
	at, ip := p.asked.Addr(), to.Addr()
	switch {
	case to.Port() != p.asked.Port():
		return false
	case at.IsUnspecified():
		return (at.Is4() == ip.Is4() || at.Is6() && !p.v6Only) && isLocal(ip)
	case ip.IsUnspecified():
		return at == loopbackLike(ip)
	}
	return at == ip
}

func loopbackLike(ip netip.Addr) netip.Addr {
	if ip.Is4() {
		return loopback4
	}
	return loopback6
}

// listener is where the app listens, or did, for one binding. Every socket that asks for the binding goes
// to the same real address, so SO_REUSEPORT, restarts and clashes follow the kernel's own rules.
type listener struct {
	binding
	real  netip.AddrPort
	moved bool
}

// listeners is the app's TCP listeners.
type listeners struct {
	// bound has what sockets asked to bind to. A TCP socket is really
	// bound only when listen or connect shows whether it is a server's.
	bound       table[uint64, netip.AddrPort]
	unconfirmed table[binding, newListener]

	mu        sync.Mutex
	all       []listener // the latest to listen comes first
	fronts    map[uint16]*front
	announced map[uint16]bool
}

func (l *listeners) matching(match func(listener) bool) []listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.all), func(each listener) bool { return !match(each) })
}

// find returns the real address of the app's own listener for a destination.
func (l *listeners) find(to netip.AddrPort) (netip.AddrPort, bool) {
	found := l.matching(func(each listener) bool { return each.covers(to) })
	if len(found) == 0 {
		return to, false
	}
	if !found[0].moved {
		return to, true
	}
	return found[0].real, true
}

// reachedAs is the local address that a connection accepted at a real address would have had.
func (l *listeners) reachedAs(real netip.AddrPort) (netip.AddrPort, bool) {
	found := l.matching(func(each listener) bool { return each.moved && each.real == real })
	if len(found) == 0 {
		return real, false
	}
	if asked := found[0].asked; !asked.Addr().IsUnspecified() {
		return asked, true
	}
	return netip.AddrPortFrom(real.Addr(), found[0].asked.Port()), true
}

func (l *listeners) index(p binding) int {
	return slices.IndexFunc(l.all, func(each listener) bool { return each.binding == p })
}

func (l *listeners) promote(latest listener) {
	l.all = slices.DeleteFunc(l.all, func(each listener) bool { return each.binding == latest.binding })
	l.all = slices.Insert(l.all, 0, latest)
}
