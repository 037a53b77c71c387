//go:build linux && (amd64 || arm64)

package tap

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	loopback6 = netip.IPv6Loopback()
)

// socket is a descriptor of ours: for one of the app's sockets, or for one that we made.
type socket struct {
	fd     int
	family int
	kind   int
}

// borrowSocket duplicates the socket that is the call's first argument.
func borrowSocket(call *seccomp.Call) (*socket, error) {
	fd, err := call.Borrow(call.Int(0))
	if err != nil {
		return nil, err
	}
	s := &socket{fd: fd}
	if s.family, err = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		s.Close()
		return nil, err
	}
	s.kind = s.option(unix.SOL_SOCKET, unix.SO_TYPE)
	return s, nil
}

// newSocket makes a socket of the address's family.
func newSocket(like netip.Addr, kind int) (*socket, error) {
	family := unix.AF_INET6
	if like.Is4() {
		family = unix.AF_INET
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	return &socket{fd, family, kind}, err
}

// reserve binds a TCP socket that does not listen. Others can bind the address
// only by naming it, with SO_REUSEADDR, and connections to it are refused.
func reserve(address netip.AddrPort, prepare func(*socket)) (*socket, error) {
	s, err := newSocket(address.Addr(), unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	s.enable(unix.SOL_SOCKET, unix.SO_REUSEADDR, true)
	if prepare != nil {
		prepare(s)
	}
	if err := unix.Bind(s.fd, s.sockaddr(address)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// intoListener listens, and hands the socket over to package net.
func (s *socket) intoListener(backlog int) (*net.TCPListener, error) {
	file := os.NewFile(uintptr(s.fd), "listener")
	defer file.Close()
	if err := unix.Listen(s.fd, backlog); err != nil {
		return nil, err
	}
	listener, err := net.FileListener(file)
	port, _ := listener.(*net.TCPListener)
	return port, err
}

// control lends f the descriptor of one of package net's sockets, and reports whether that is still open.
func control(conn syscall.Conn, f func(*socket)) bool {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) { f(&socket{fd: int(fd)}) }) == nil
}

func (s *socket) Close() error   { return unix.Close(s.fd) }
func (s *socket) isIP() bool     { return s.family == unix.AF_INET || s.family == unix.AF_INET6 }
func (s *socket) isStream() bool { return s.kind == unix.SOCK_STREAM }

func (s *socket) isV6Only() bool {
	return s.family == unix.AF_INET6 && s.option(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY) != 0
}

func (s *socket) isBlocking() bool {
	flags, _ := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	return flags&unix.O_NONBLOCK == 0
}

// id tells this socket from every other since boot.
func (s *socket) id() uint64 {
	cookie, _ := unix.GetsockoptUint64(s.fd, unix.SOL_SOCKET, unix.SO_COOKIE)
	return cookie
}

// poll waits until the socket can be read or has failed, and returns the events, which are none after the timeout.
func (s *socket) poll(timeout time.Duration) int16 {
	events := []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}
	for limit := time.Now().Add(timeout); ; {
		left := unix.NsecToTimespec(max(0, int64(time.Until(limit))))
		if _, err := unix.Ppoll(events, &left, nil); err != unix.EINTR {
			return events[0].Revents
		}
	}
}

// option is 0 for an option that the socket does not have.
func (s *socket) option(level, name int) int {
	value, _ := unix.GetsockoptInt(s.fd, level, name)
	return value
}

// enable switches an option, if the socket has it.
func (s *socket) enable(level, name int, on bool) {
	value := 0
	if on {
		value = 1
	}
	_ = unix.SetsockoptInt(s.fd, level, name, value)
}

// local is the socket's real address.
func (s *socket) local() netip.AddrPort {
	address, _ := unix.Getsockname(s.fd)
	return fromSockaddr(address)
}

// peer is the real address of the other end, which is invalid if there is none.
func (s *socket) peer() netip.AddrPort {
	address, _ := unix.Getpeername(s.fd)
	return fromSockaddr(address)
}

// loopback is the loopback address that the socket can reach in place of ip. IPv4's is
// preferred, so that an app that uses IPv6 also replays on a machine that has none.
func (s *socket) loopback(ip netip.Addr) netip.Addr {
	if s.family == unix.AF_INET {
		return loopback4
	}
	if bound := s.local(); bound.Port() != 0 && (s.isV6Only() || !bound.Addr().IsUnspecified()) {
		ip = loopbackLike(bound.Addr())
	}
	if ip == loopback6 && hasLoopback6() {
		return loopback6
	}
	return loopback4
}

// connect connects to an address of ours.
func (s *socket) connect(to netip.AddrPort) error {
	s.allow(to.Addr())
	return connectFD(s.fd, s.sockaddr(to))
}

// connectFD outlasts the signals that our own runtime gets.
func connectFD(fd int, to unix.Sockaddr) error {
	for {
		if err := unix.Connect(fd, to); err != unix.EINTR {
			return err
		}
	}
}

// allow lets an IPv6 socket that is not yet bound use an IPv4 address.
func (s *socket) allow(ip netip.Addr) {
	if s.family == unix.AF_INET6 && ip.Is4() {
		s.enable(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, false)
	}
}

var hasLoopback6 = sync.OnceValue(func() bool {
	s, err := reserve(netip.AddrPortFrom(loopback6, 0), nil)
	return err == nil && s.Close() == nil
})

func checkLoopback() error {
	s, err := newSocket(loopback4, unix.SOCK_DGRAM)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.connect(netip.AddrPortFrom(loopback4, 9)) // sends nothing, but needs a route
}

// isLocal reports whether an address is this machine's.
func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	addresses, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}
