//go:build linux && (amd64 || arm64)

package tap

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const maxSockaddr = 128 // the size of struct sockaddr_storage

// readAddr reads a struct sockaddr of the app's. It is the zero Addr for AF_UNSPEC, or an unnamed Unix socket.
func readAddr(call *seccomp.Call, pointer uint64, size int) (Addr, error) {
	if size < 2 || size > maxSockaddr {
		return Addr{}, unix.EINVAL
	}
	raw := make([]byte, size)
	if err := call.Read(pointer, raw); err != nil {
		return Addr{}, err
	}
	addr, err := decodeAddr(raw)
	if addr.Path != "" && raw[2] != 0 && !filepath.IsAbs(addr.Path) {
		var dir string
		dir, err = os.Readlink(call.Proc("cwd"))
		addr.Path = filepath.Join(dir, addr.Path)
	}
	return addr, err
}

func decodeAddr(raw []byte) (Addr, error) {
	const shortestIPv6 = 24 // without the scope, as RFC 2133 had it
	withPort := func(ip netip.Addr) (Addr, error) {
		return Addr{IP: netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:]))}, nil
	}
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET && len(raw) >= unix.SizeofSockaddrInet4:
		return withPort(netip.AddrFrom4([4]byte(raw[4:8])))
	case family == unix.AF_INET6 && len(raw) >= unix.SizeofSockaddrInet6:
		return withPort(withScope([16]byte(raw[8:24]), binary.NativeEndian.Uint32(raw[24:])))
	case family == unix.AF_INET6 && len(raw) >= shortestIPv6:
		return withPort(withScope([16]byte(raw[8:24]), 0))
	case family == unix.AF_UNSPEC, family == unix.AF_UNIX && len(raw) == 2:
		return Addr{}, nil
	case family == unix.AF_UNIX && raw[2] == 0:
		return Addr{Path: "@" + string(raw[3:])}, nil
	case family == unix.AF_UNIX:
		path, _, _ := bytes.Cut(raw[2:], []byte{0})
		return Addr{Path: string(path)}, nil
	case family == unix.AF_INET, family == unix.AF_INET6:
		return Addr{}, unix.EINVAL
	}
	return Addr{}, unix.EAFNOSUPPORT
}

func withScope(address [16]byte, scope uint32) netip.Addr {
	ip := netip.AddrFrom16(address).Unmap()
	if scope != 0 && ip.IsLinkLocalUnicast() {
		return ip.WithZone(strconv.Itoa(int(scope)))
	}
	return ip
}

func scopeOf(ip netip.Addr) uint32 {
	scope, _ := strconv.Atoi(ip.Zone())
	return uint32(scope)
}

// encode is the struct sockaddr by which this socket would show an address.
func (s *socket) encode(addr Addr) []byte {
	raw := binary.NativeEndian.AppendUint16(nil, uint16(s.family))
	if s.family == unix.AF_UNIX {
		if isAbstract(addr.Path) {
			return append(append(raw, 0), addr.Path[1:]...)
		}
		return append(append(raw, addr.Path...), 0)
	}
	raw = binary.BigEndian.AppendUint16(raw, addr.IP.Port())
	ip := addr.IP.Addr().As16()
	if s.family == unix.AF_INET {
		return append(append(raw, ip[12:]...), make([]byte, 8)...)
	}
	raw = append(append(raw, 0, 0, 0, 0), ip[:]...)
	return binary.NativeEndian.AppendUint32(raw, scopeOf(addr.IP.Addr()))
}

func isAbstract(path string) bool { return path[0] == '@' }

// show stores an address as the kernel does: cut to the room at *sizePointer, which gets the whole size.
func (s *socket) show(call *seccomp.Call, addr Addr, pointer, sizePointer uint64) error {
	var size int32
	if err := call.Read(sizePointer, seccomp.Bytes(&size)); err != nil {
		return err
	}
	if size < 0 {
		return unix.EINVAL
	}
	raw := s.encode(addr)
	if err := call.Write(pointer, raw[:min(int(size), len(raw))]); err != nil {
		return err
	}
	size = int32(len(raw))
	return call.Write(sizePointer, seccomp.Bytes(&size))
}

// sockaddr is an address in this socket's family.
func (s *socket) sockaddr(address netip.AddrPort) unix.Sockaddr {
	ip := address.Addr().As16()
	if s.family == unix.AF_INET {
		return &unix.SockaddrInet4{Port: int(address.Port()), Addr: [4]byte(ip[12:])}
	}
	return &unix.SockaddrInet6{Port: int(address.Port()), Addr: ip, ZoneId: scopeOf(address.Addr())}
}

func fromSockaddr(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(withScope(a.Addr, a.ZoneId), uint16(a.Port))
	}
	return netip.AddrPort{}
}

// accepts reports whether the kernel would take this address for this socket.
func (s *socket) accepts(addr Addr) bool {
	switch {
	case s.family == unix.AF_UNIX:
		return addr.Path != ""
	case s.family == unix.AF_INET:
		return addr.IP.Addr().Is4()
	}
	return addr.IP.Addr().Is6() || addr.IP.Addr().Is4() && !s.isV6Only()
}
