package dest

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// Real is mock.real as the user wrote it: what stays live in every run.
type Real []string

// Has reports whether a destination is listed.
func (r Real) Has(destination string) bool {
	destination = Canonical(destination)
	host, _, _ := net.SplitHostPort(destination)
	return destination != "" && slices.ContainsFunc(r, func(entry string) bool { return Canonical(entry) == destination || entry == host+anyPort })
}

// Check names the first malformed entry.
func (r Real) Check() error {
	for _, entry := range r {
		if Canonical(entry) == "" && !imageEntry.MatchString(strings.TrimSpace(entry)) {
			return fmt.Errorf("mock.real: %q is not host:port, ip:port, [ipv6]:port, unix:/PATH or container:IMAGE (without a tag)", entry)
		}
	}
	return nil
}

// Images lists the IMAGE of each container:IMAGE.
func (r Real) Images() (images []string) {
	for _, entry := range r {
		entry = strings.TrimSpace(entry)
		if Canonical(entry) == "" && imageEntry.MatchString(entry) {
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
		host, _, err := net.SplitHostPort(Canonical(entry))
		return err == nil && host == name
	})
}

var (
	hostName    = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)
	socketEntry = regexp.MustCompile(`^unix:(/|\./|\.\./|~/|@).`)
	imageEntry  = regexp.MustCompile(`^container:([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*$`)
)
