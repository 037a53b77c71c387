//go:build linux && (amd64 || arm64)

package tap

import (
	"bytes"
	"cmp"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const maxDatagram = 1 << 16

// datagrams is where the app's DNS queries go, and in a replay its other datagrams.
type datagrams struct {
	clients table[uint16, client] // by their port

	mu       sync.Mutex
	ports    map[netip.Addr]*net.UDPConn
	unixSink *net.UnixConn
}

// client is a datagram socket of the app's that we redirected.
type client struct {
	id         uint64
	meant, via netip.AddrPort
}

func (d *datagrams) client(s *socket) (client, bool) {
	c, ok := d.clients.get(s.local().Port())
	return c, ok && c.id == s.id()
}

// portFor is our UDP port that the socket can reach.
func (a *App) portFor(s *socket, to netip.AddrPort) (*net.UDPConn, error) {
	d := &a.datagrams
	d.mu.Lock()
	defer d.mu.Unlock()
	ip := s.loopback(to.Addr())
	if d.ports[ip] == nil {
		port, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
		if err != nil {
			return nil, err
		}
		a.owned.add(port)
		d.ports[ip] = port
		go a.servePort(port)
	}
	return d.ports[ip], nil
}

// servePort answers the DNS queries of connected sockets, and drops all else.
func (a *App) servePort(port *net.UDPConn) {
	buf := make([]byte, maxDatagram)
	for {
		n, from, err := port.ReadFromUDPAddrPort(buf)
		if err != nil {
			return
		}
		if c, ok := a.datagrams.clients.get(from.Port()); ok && c.meant.Port() == dnsPort {
			go a.answerQuery(port, from, c.meant, bytes.Clone(buf[:n]))
		}
	}
}

func (a *App) connectDatagram(s *socket, to netip.AddrPort) (seccomp.Result, error) {
	if !a.replay && to.Port() != dnsPort {
		return seccomp.Continue, nil
	}
	port, err := a.portFor(s, to)
	if err != nil {
		return succeed, err
	}
	via := addressOf(port.LocalAddr())
	if err := s.connect(via); err != nil {
		return succeed, err
	}
	a.datagrams.clients.put(s.local().Port(), client{s.id(), to, via})
	return succeed, nil
}

// send answers sendto, sendmsg and sendmmsg. If any message is ours to handle, the call
// sends only its first, which sendmmsg is allowed to do, and the app comes again with the rest.
func (a *App) send(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	if s.isStream() || !s.isIP() && s.kind != unix.SOCK_DGRAM {
		return seccomp.Continue, nil // the kernel takes no destination from these
	}
	messages, err := readMessages(call)
	if err != nil {
		return succeed, err
	}
	for _, m := range messages {
		to, err := m.destination(call)
		if err != nil {
			return succeed, err
		}
		if a.intercepts(s, m, to) {
			return a.sendFirst(call, s, messages[0])
		}
	}
	return seccomp.Continue, nil
}

func (a *App) intercepts(s *socket, m message, to Addr) bool {
	if !s.isIP() {
		return to.Path != "" && a.dropsDatagramsTo(to.Path)
	}
	// The IPv4 stack reads an address of no family as one of its own, so any address counts.
	return m.hasName() && a.replay || to.IP.Port() == dnsPort
}

func (a *App) sendFirst(call *seccomp.Call, s *socket, m message) (seccomp.Result, error) {
	to, err := m.destination(call)
	if err != nil {
		return succeed, err
	}
	payload, err := m.payload(call)
	switch {
	case err != nil:
	case s.isIP() && to.IP.Port() == dnsPort:
		err = a.sendQuery(s, to.IP, payload)
	case to.Path != "" && a.dropsDatagramsTo(to.Path): // unless the socket is in the app's view
		if meant, ok := a.local.meant.get(to.Path); ok {
			to = meant
		}
		_, err = a.view.WithSocket(call, to.Path, func(real unix.Sockaddr) error { return unix.Sendto(s.fd, payload, 0, real) })
	case a.intercepts(s, m, to): // goes nowhere
	case to.IP.IsValid():
		err = unix.Sendto(s.fd, payload, 0, s.sockaddr(to.IP))
	case to.Path != "":
		err = unix.Sendto(s.fd, payload, 0, &unix.SockaddrUnix{Name: to.Path})
	default:
		_, err = unix.Write(s.fd, payload)
	}
	if err != nil || call.Nr != unix.SYS_SENDMMSG {
		return seccomp.Return(len(payload)), err
	}
	sent := uint32(len(payload))
	return seccomp.Return(1), call.Write(m.at+unix.SizeofMsghdr, seccomp.Bytes(&sent))
}

// sendQuery takes a DNS query that names its server, as musl's do.
func (a *App) sendQuery(s *socket, server netip.AddrPort, query []byte) error {
	if !s.accepts(Addr{IP: server}) {
		return unix.EAFNOSUPPORT
	}
	if s.local().Port() == 0 {
		if err := unix.Bind(s.fd, s.sockaddr(s.local())); err != nil {
			return err
		}
	}
	port, err := a.portFor(s, server)
	if err != nil {
		return err
	}
	from, via := s.local(), addressOf(port.LocalAddr())
	if from.Addr().IsUnspecified() {
		from = netip.AddrPortFrom(via.Addr(), from.Port())
	}
	a.datagrams.clients.put(from.Port(), client{s.id(), server, via})
	go a.answerQuery(port, from, server, query)
	return nil
}

// receive answers recvfrom and recvmsg, so that our DNS replies come from the server that the
// app meant. Resolvers discard any other.
func (a *App) receive(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	if !s.isIP() || s.isStream() {
		return seccomp.Continue, nil
	}
	c, ok := a.datagrams.client(s)
	flags := call.Int(3)
	if call.Nr == unix.SYS_RECVMSG {
		flags = call.Int(2)
	}
	if !ok || c.meant.Port() != dnsPort || flags&unix.MSG_ERRQUEUE != 0 {
		return seccomp.Continue, nil
	}
	if flags&unix.MSG_DONTWAIT == 0 && s.isBlocking() {
		if timeout := s.receiveTimeout(); s.poll(cmp.Or(timeout, dnsLimit)) == 0 && timeout == 0 {
			return seccomp.Continue, nil // no reply is coming, and the kernel's wait can be interrupted
		}
	}
	buf := make([]byte, maxDatagram)
	n, source, err := unix.Recvfrom(s.fd, buf, unix.MSG_DONTWAIT|flags&unix.MSG_PEEK)
	if err != nil {
		return succeed, err
	}
	from := fromSockaddr(source)
	if from == c.via {
		from = c.meant
	}
	return deliver(call, s, buf[:n], from, flags)
}

func (s *socket) receiveTimeout() time.Duration {
	timeout, _ := unix.GetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO)
	return time.Duration(timeout.Nano())
}
