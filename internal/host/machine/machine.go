// Package machine says what is on this machine.
package machine

import (
	"context"
	"net"
	"slices"
	"strings"
)

// bridges start the names of the interfaces behind which containers stand.
var bridges = []string{"docker", "br-", "podman", "cni-"}

// Has reports whether a destination is on this machine or in one of its containers. In doubt it is not.
// For an app that runs in a container, a bare name that only it can look up is another container's.
func Has(ctx context.Context, destination string, fromContainer bool) bool {
	host, _, _ := net.SplitHostPort(destination)
	if strings.HasPrefix(destination, "unix:") || host == "localhost" || fromContainer && host == "host.docker.internal" {
		return true
	}
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip", host)
	if err != nil {
		return fromContainer && host != "" && !strings.Contains(host, ".")
	}
	return !slices.ContainsFunc(addresses, func(ip net.IP) bool { return !hasAddress(ip) })
}

func hasAddress(ip net.IP) bool {
	interfaces, _ := net.Interfaces()
	return ip.IsLoopback() || slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		isBridge := slices.ContainsFunc(bridges, func(prefix string) bool { return strings.HasPrefix(i.Name, prefix) })
		addresses, _ := i.Addrs()
		return slices.ContainsFunc(addresses, func(address net.Addr) bool {
			network, ok := address.(*net.IPNet)
			return ok && (network.IP.Equal(ip) || isBridge && network.Contains(ip))
		})
	})
}
