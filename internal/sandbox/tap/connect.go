//go:build linux && (amd64 || arm64)

package tap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const (
	dnsPort = 53
	// decisionWait is how long a connect that should not block may wait for Network's decision. A slower
	// one stays in progress, so that the app's own timeout applies. That costs a second or more (see
	// joinLater), so this is well above a usual round trip.
	decisionWait = 250 * time.Millisecond
)

func (a *App) connect(call *seccomp.Call, s *socket) (seccomp.Result, error) {
	to, err := readAddr(call, call.Args[1], call.Int(2))
	switch {
	case err != nil:
		return succeed, err
	case to == Addr{}: // disconnects
		return seccomp.Continue, nil
	case s.isIP() && to.IP.Addr().Is4() && s.isV6Only():
		return succeed, unix.ENETUNREACH
	case !s.accepts(to):
		return succeed, unix.EAFNOSUPPORT
	}
	// Before Linux 5.19 a signal makes the app repeat a call that we are still answering.
	result, err, _ := a.connecting.Do(fmt.Sprint(s.id()), func() (any, error) {
		switch {
		case !s.isIP():
			return a.connectUnix(call, s, to)
		case s.isStream():
			return a.connectTCP(call, s, to)
		}
		return a.connectDatagram(s, to.IP)
	})
	return result.(seccomp.Result), err
}

func (a *App) connectTCP(call *seccomp.Call, s *socket, to Addr) (seccomp.Result, error) {
	const tcpClose = 7
	if meant, _ := a.meantPeer(s); meant == to {
		_ = s.connect(s.peer()) // completes a connect that did not block
		return succeed, nil
	}
	if info, err := unix.GetsockoptTCPInfo(s.fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.State != tcpClose {
		return succeed, s.connect(netip.AddrPortFrom(s.loopback(to.IP.Addr()), 0)) // the kernel says why it is busy
	}
	if failure := s.option(unix.SOL_SOCKET, unix.SO_ERROR); failure != 0 {
		_ = s.connect(netip.AddrPortFrom(s.loopback(to.IP.Addr()), 0)) // resets the socket
		return succeed, unix.Errno(failure)
	}
	if err := a.bindClient(s); err != nil {
		return succeed, err
	}
	s.enable(unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, false) // it would put off the handshake
	return a.connectTo(call, s, to)
}

// connectTo connects a TCP socket to the app's own listener, or as Network decides.
func (a *App) connectTo(call *seccomp.Call, s *socket, to Addr) (seccomp.Result, error) {
	a.aimed.note(to, false)
	if own, ok := a.listeners.find(to.IP); ok {
		a.live.add(to.String())
		return succeed, a.redirector.redirect(s, own, to)
	}
	decided := make(chan decision, 1)
	by := programOf(call)
	go func() { decided <- a.decide("tcp", to, by) }()
	var slow <-chan time.Time
	if !s.isBlocking() {
		slow = time.After(decisionWait)
	}
	select {
	case d := <-decided:
		if a.awaitOwn(d, to) {
			return a.connectTo(call, s, to)
		}
		return succeed, a.apply(d, func() (net.Conn, error) { return a.joinTCP(s, to) })
	case <-slow:
		return succeed, a.joinLater(s, to, decided)
	}
}

// decision is Network's answer to a connect.
type decision struct {
	serve func(net.Conn)
	err   error
}

func (a *App) decide(network string, to Addr, by string) decision {
	dial := func(ctx context.Context) (net.Conn, error) {
		conn, err := a.dial(ctx, network, to.String())
		if err == nil && network == "tcp" && a.listensAt(to) { // it began to meanwhile, so this has reached our own front
			conn.Close()
			return nil, unix.ECONNREFUSED
		}
		return conn, err
	}
	if to.IP.Port() == dnsPort {
		return decision{serve: func(conn net.Conn) { a.serveDNS(conn, dial) }}
	}
	serve, err := a.network.Connect(Addr{to.IP, to.Path, by}, dial)
	if err != nil {
		errno := unix.ECONNREFUSED
		errors.As(err, &errno)
		return decision{err: errno}
	}
	return decision{serve: serve}
}

// apply fails the connect, or serves the connection that join makes. That may come with EINPROGRESS.
func (a *App) apply(d decision, join func() (net.Conn, error)) error {
	if d.err == ErrNotYet {
		return unix.ECONNREFUSED
	} else if d.err != nil {
		return d.err
	}
	conn, err := join()
	if conn == nil {
		// serve may hold a connection of its own, which it releases on seeing ours end.
		var theirs net.Conn
		conn, theirs = net.Pipe()
		theirs.Close()
	} else {
		a.owned.add(conn)
	}
	a.serving.start(func() { d.serve(conn) })
	return err
}
