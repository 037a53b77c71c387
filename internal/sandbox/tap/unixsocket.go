//go:build linux && (amd64 || arm64)

package tap

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// localSockets is what we know of the app's Unix sockets.
type localSockets struct {
	own    set                 // paths that the app bound, with links resolved
	inView set                 // those that the view bound for it
	meant  table[string, Addr] // by the name of our stand-in, or the one that the view bound

	mu       sync.Mutex // held from a connect to its accept
	standIns map[Addr]*net.UnixListener
}

// Sockets of the machine's own services, which are no dependencies of the app. A final slash means all below.
var (
	// Without these the C library falls back on DNS, where we see its look-ups.
	nameServices = []string{
		"/run/nscd/", "/run/systemd/resolve/", "/run/systemd/machine/", "/run/dbus/system_bus_socket",
		"/run/avahi-daemon/", "/var/lib/sss/pipes/nss",
	}
	systemServices = []string{"/dev/log", "/run/systemd/", "/run/dbus/", "/var/lib/sss/", "/run/nslcd/"}
)

func isUnder(path string, prefixes []string) bool {
	if rest, ok := strings.CutPrefix(path, "/var/run/"); ok {
		path = "/run/" + rest
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return path == prefix || strings.HasSuffix(prefix, "/") && strings.HasPrefix(path, prefix)
	})
}

func isSystemService(path string) bool {
	sessionBus, _ := filepath.Match("/run/user/*/bus", path)
	return sessionBus || isUnder(path, systemServices)
}

// canonical is the same for every spelling of a socket's path, before and after it exists.
func canonical(path string) string {
	if isAbstract(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// bindUnix notes the path as the app's own, unless another has it and the bind is going to fail.
func (a *App) bindUnix(call *seccomp.Call, s *socket, at Addr) (seccomp.Result, error) {
	if !isAbstract(at.Path) {
		if address, err := a.view.Bind(call, s.fd, at.Path); address != "" || err != nil {
			at.Path, _ = a.view.AppPath(at.Path)
			a.local.meant.put(address, at)
			if err == nil {
				a.local.inView.add(canonical(at.Path))
			}
			return succeed, err
		}
	}
	if _, err := os.Lstat(at.Path); err != nil {
		a.local.own.add(canonical(at.Path))
	}
	return seccomp.Continue, nil
}

func (l *localSockets) isOwn(path string) bool { return l.own.has(canonical(path)) }

func (l *localSockets) meantPeer(s *socket) (Addr, bool) {
	peer, _ := unix.Getpeername(s.fd)
	return l.meantBy(peer)
}

func (l *localSockets) meantBy(real unix.Sockaddr) (Addr, bool) {
	if named, ok := real.(*unix.SockaddrUnix); ok && named.Name != "" {
		return l.meant.get(named.Name)
	}
	return Addr{}, false
}

func (a *App) connectUnix(call *seccomp.Call, s *socket, to Addr) (seccomp.Result, error) {
	to.Path, _ = a.view.AppPath(to.Path)
	if s.isStream() {
		a.aimed.note(to, false)
	}
	if own, err := a.view.WithSocket(call, to.Path, func(real unix.Sockaddr) error { return connectFD(s.fd, real) }); own {
		a.live.add(to.Path)
		return succeed, err
	}
	switch {
	case a.local.isOwn(to.Path):
		a.live.add(to.Path)
		return seccomp.Continue, nil
	case isUnder(to.Path, nameServices):
		return succeed, unix.ENOENT
	case s.kind == unix.SOCK_DGRAM && a.dropsDatagramsTo(to.Path):
		return succeed, a.connectToSink(s)
	case isSystemService(to.Path) || !s.isStream():
		return seccomp.Continue, nil
	}
	if meant, _ := a.local.meantPeer(s); meant == to {
		return succeed, nil
	}
	d := a.decide("unix", to, programOf(call))
	if a.awaitOwn(d, to) {
		a.aimed.note(to, true) // so that a socket which has gone again is not waited for without end
		return a.connectUnix(call, s, to)
	}
	return succeed, a.apply(d, func() (net.Conn, error) { return a.joinUnix(s, to) })
}

func (a *App) dropsDatagramsTo(path string) bool {
	return a.replay && !a.local.isOwn(path) && !isSystemService(path)
}

func standInName() *net.UnixAddr { return &net.UnixAddr{Name: "@tap-" + rand.Text()} }

// joinUnix connects the app's socket to a listener that stands in for the path, and returns our end.
func (a *App) joinUnix(s *socket, to Addr) (net.Conn, error) {
	l := &a.local
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.standIns[to] == nil {
		standIn, err := net.ListenUnix("unix", standInName())
		if err != nil {
			return nil, err
		}
		a.owned.add(standIn)
		l.standIns[to] = standIn
		l.meant.put(standIn.Addr().String(), to)
	}
	standIn := l.standIns[to]
	if err := connectFD(s.fd, &unix.SockaddrUnix{Name: standIn.Addr().String()}); err != nil {
		return nil, err
	}
	return acceptOnly(standIn, connectedByUs, handshakeLimit)
}

func connectedByUs(conn net.Conn) (ours bool) {
	control(conn.(syscall.Conn), func(s *socket) {
		peer, err := unix.GetsockoptUcred(s.fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		ours = err == nil && int(peer.Pid) == os.Getpid()
	})
	return ours
}

// connectToSink connects a datagram socket to one of ours that discards what it gets.
func (a *App) connectToSink(s *socket) error {
	d := &a.datagrams
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unixSink == nil {
		sink, err := net.ListenUnixgram("unixgram", standInName())
		if err != nil {
			return err
		}
		a.owned.add(sink)
		d.unixSink = sink
		go func() {
			for err == nil {
				_, _, err = sink.ReadFrom(make([]byte, 1))
			}
		}()
	}
	return connectFD(s.fd, &unix.SockaddrUnix{Name: d.unixSink.LocalAddr().String()})
}
