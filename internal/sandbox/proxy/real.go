package proxy

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Real is mock.real as the user wrote it: what stays live in every run.
type Real []string

// Has reports whether a destination is listed.
func (r Real) Has(destination string) bool {
	destination = canonical(destination)
	host, _, _ := net.SplitHostPort(destination)
	return destination != "" && slices.ContainsFunc(r, func(entry string) bool { return canonical(entry) == destination || entry == host+anyPort })
}

// Check names the first malformed entry.
func (r Real) Check() error {
	for _, entry := range r {
		if canonical(entry) == "" && !imageEntry.MatchString(strings.TrimSpace(entry)) {
			return fmt.Errorf("mock.real: %q is not host:port, ip:port, [ipv6]:port, unix:/PATH or container:IMAGE (without a tag)", entry)
		}
	}
	return nil
}

// Images lists the IMAGE of each container:IMAGE.
func (r Real) Images() (images []string) {
	for _, entry := range r {
		entry = strings.TrimSpace(entry)
		if canonical(entry) == "" && imageEntry.MatchString(entry) {
			images = append(images, strings.TrimPrefix(entry, "container:"))
		}
	}
	return images
}

// anyPort ends the entries that WithHosts makes. Users cannot write them.
const anyPort = ":*"

// WithHosts returns a list that also has every port of these hosts.
func (r Real) WithHosts(hosts ...string) Real {
	for _, host := range hosts {
		if host != "" {
			r = append(slices.Clip(r), strings.ToLower(host)+anyPort)
		}
	}
	return r
}

// HasHost reports whether any port of a host is listed.
func (r Real) HasHost(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(r, name+anyPort) || slices.ContainsFunc(r, func(entry string) bool {
		host, _, err := net.SplitHostPort(canonical(entry))
		return err == nil && host == name
	})
}

var (
	hostName    = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)
	socketEntry = regexp.MustCompile(`^unix:(/|\./|@).`)
	imageEntry  = regexp.MustCompile(`^container:([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*$`)
)

// canonical spells a destination the one way that calls do, or returns "" if it is none.
func canonical(entry string) string {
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
		return hostPort(hostOfIP(ip), uint16(port))
	}
	host = strings.TrimSuffix(host, ".")
	if !hostName.MatchString(host) {
		return ""
	}
	return hostPort(host, uint16(port))
}
