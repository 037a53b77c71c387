//go:build linux && (amd64 || arm64)

package tap

import (
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// handshakeLimit allows for a few lost or dropped SYNs on loopback.
const handshakeLimit = 10 * time.Second

// redirector is where the app's TCP connections really go.
type redirector struct {
	meant table[route, Addr]

	mu    sync.Mutex // held from a connect to its accept
	ports map[netip.Addr]*net.TCPListener
}

// redirect connects the app's socket to via, and remembers where it meant to go.
func (p *redirector) redirect(s *socket, via netip.AddrPort, to Addr) error {
	err := s.connect(via)
	if isUnderWay(err) {
		p.meant.put(route{s.local(), via}, to)
	}
	return err
}

func isUnderWay(err error) bool { return err == nil || err == unix.EINPROGRESS }

// joinTCP connects the app's socket to us, and returns our end.
func (a *App) joinTCP(s *socket, to Addr) (net.Conn, error) {
	p := &a.redirector
	p.mu.Lock()
	defer p.mu.Unlock()
	ip := s.loopback(to.IP.Addr())
	if p.ports[ip] == nil {
		port, err := a.listenOn(ip, unix.SOMAXCONN)
		if err != nil {
			return nil, err
		}
		p.ports[ip] = port
	}
	status := p.redirect(s, addressOf(p.ports[ip].Addr()), to)
	if !isUnderWay(status) {
		return nil, status
	}
	conn, err := acceptOnly(p.ports[ip], comesFrom(s.local()), handshakeLimit)
	if err != nil {
		return nil, err
	}
	return conn, status
}

// joinLater leaves a connect in progress until it is decided, so that the app's event loop runs
// and its own timeout applies. The socket is aimed at a port whose queue is full. When the kernel
// next repeats its SYN, the port has room for it, or has been closed and refuses it.
func (a *App) joinLater(s *socket, to Addr, decided <-chan decision) error {
	port, err := a.fullPort(s.loopback(to.IP.Addr()))
	if err == nil {
		err = a.redirector.redirect(s, addressOf(port.Addr()), to)
	}
	from, asked := s.local(), time.Now()
	go func() {
		_ = a.apply(<-decided, func() (net.Conn, error) {
			if !isUnderWay(err) {
				return nil, err
			}
			// The pause between SYNs doubles, so it is at most the time so far.
			return acceptOnly(port, comesFrom(from), time.Since(asked)+2*time.Second)
		})
		if port != nil {
			port.Close()
		}
	}()
	return err
}

// fullPort listens with room for one connection, and takes that room.
func (a *App) fullPort(ip netip.Addr) (*net.TCPListener, error) {
	port, err := a.listenOn(ip, 0)
	if err != nil {
		return nil, err
	}
	filler, err := a.dial(a.stopped, "tcp", port.Addr().String())
	if err != nil {
		return port, err
	}
	return port, filler.Close()
}

func (a *App) listenOn(ip netip.Addr, backlog int) (*net.TCPListener, error) {
	s, err := reserve(netip.AddrPortFrom(ip, 0), nil)
	if err != nil {
		return nil, err
	}
	port, err := s.intoListener(backlog)
	if err == nil {
		a.owned.add(port)
	}
	return port, err
}

// acceptOnly turns away every connection to a TCP or Unix listener but the one that we redirected.
func acceptOnly(port net.Listener, ours func(net.Conn) bool, limit time.Duration) (net.Conn, error) {
	_ = port.(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(limit))
	for {
		conn, err := port.Accept()
		if err != nil || ours(conn) {
			return conn, err
		}
		conn.Close()
	}
}

func comesFrom(from netip.AddrPort) func(net.Conn) bool {
	return func(conn net.Conn) bool { return addressOf(conn.RemoteAddr()) == from }
}

func addressOf(address net.Addr) netip.AddrPort {
	found := address.(interface{ AddrPort() netip.AddrPort }).AddrPort()
	return netip.AddrPortFrom(found.Addr().Unmap(), found.Port())
}
