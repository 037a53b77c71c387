// Package dest spells the destinations of calls, as host:port or unix:PATH, so that two ways to write
// one compare equal. It also holds mock.real, the user's list of those that stay live.
package dest

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Canonical spells a destination the one way that calls do, or returns "" if it is none.
func Canonical(entry string) string {
	entry = strings.TrimSpace(entry)
	if socketEntry.MatchString(entry) {
		return entry
	}
	host, digits, err := net.SplitHostPort(strings.ToLower(entry))
	port, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil || port == 0 {
		return ""
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return HostPort(HostOf(ip), uint16(port))
	}
	host = strings.TrimSuffix(host, ".")
	if !hostName.MatchString(host) {
		return ""
	}
	return HostPort(host, uint16(port))
}

// Localhost is the host of every loopback address that an app may mean by that name.
const Localhost = "localhost"

// HostOf is the host of an address that has no name.
func HostOf(ip netip.Addr) string {
	ip = ip.Unmap().WithZone("")
	if ip == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || ip == netip.IPv6Loopback() || ip.IsUnspecified() {
		return Localhost
	}
	return ip.String()
}

// HostPort is the destination of a TCP port.
func HostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
