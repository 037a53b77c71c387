//go:build linux && (amd64 || arm64)

package tap

import (
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// front accepts the outside's connections to every address that the app asked for on one port.
type front struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
	members resources
}

func (f *front) Addr() net.Addr { return f.address }

func (f *front) Accept() (net.Conn, error) {
	select {
	case conn := <-f.conns:
		return conn, nil
	case <-f.closed:
		return nil, net.ErrClosed
	}
}

func (f *front) Close() error {
	f.once.Do(func() { close(f.closed) })
	f.members.close()
	return nil
}

// reserveBinding binds the address that the app asked for. The bindings of one port can overlap, as when the app tried
// 127.0.0.1 and then took the wildcard, so all but the first are bound beside the others.
func reserveBinding(p binding, beside bool) (*socket, error) {
	return reserve(p.asked, func(s *socket) {
		s.enable(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, p.v6Only)
		s.enable(unix.SOL_SOCKET, unix.SO_REUSEPORT, beside)
	})
}

// serveFront adds a binding to its port's front.
func (a *App) serveFront(p binding) error {
	f := a.listeners.fronts[p.asked.Port()]
	s, err := reserveBinding(p, f != nil)
	if err != nil {
		return err
	}
	member, err := s.intoListener(unix.SOMAXCONN)
	if err != nil {
		return err
	}
	// Only now, or we could have joined a stranger's port.
	control(member, func(s *socket) { s.enable(unix.SOL_SOCKET, unix.SO_REUSEPORT, true) })
	if f == nil {
		f = &front{address: member.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
		a.listeners.fronts[p.asked.Port()] = f
		a.owned.add(f)
	}
	f.members.add(member)
	go f.acceptAll(member, &a.owned)
	return nil
}

func (f *front) acceptAll(member net.Listener, owned *resources) {
	for {
		conn, err := member.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors for now
			time.Sleep(10 * time.Millisecond)
			continue
		}
		owned.add(conn)
		select {
		case f.conns <- conn:
		case <-f.closed:
			conn.Close()
		}
	}
}
