package proxy

import (
	"bytes"
	"net"
	"path/filepath"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/model/dest"
)

// The tap gives an address, which differs between machines and over time. Calls are filed under a
// destination instead: the name that the app looked up and the port, or a socket's path.

// destinationNames returns what the destination may be called in a recording, best
// first, and what it may be called in mock.real.
func (c *connection) destinationNames() (candidates, aliases []string) {
	if !c.to.IP.IsValid() {
		candidates = socketNames(c.site.Folders, c.to.Path)
		return candidates, candidates
	}
	ip, port := c.to.IP.Addr(), c.to.IP.Port()
	if dest.HostOf(ip) != dest.Localhost {
		c.hosts = c.names.Names(ip)
	}
	for _, host := range append(slices.Clone(c.hosts), dest.HostOf(ip)) {
		candidates = append(candidates, dest.HostPort(host, port))
	}
	aliases = []string{candidates[0], dest.HostPort(dest.HostOf(ip), port)}
	for _, host := range c.names.Aliases(ip) {
		aliases = append(aliases, dest.HostPort(host, port))
	}
	return candidates, aliases
}

// socketNames spells a path as another checkout would see it: from the project, or else from the home folder, or else in full.
func socketNames(folders files.Roots, path string) (names []string) {
	for _, from := range []func(string) bool{files.InProject, func(name string) bool { return name == "~" }} {
		for _, folder := range folders {
			if rest, inside := files.Within(path, filepath.Clean(folder.Path)); inside && from(folder.Name) && filepath.IsAbs(folder.Path) && folder.Path != "/" {
				names = append(names, "unix:"+folder.Name+"/"+rest)
			}
		}
	}
	return append(names, "unix:"+path)
}

// pickHost tells names that share an address apart by the one that the app's
// first bytes spell out, as a TLS hello and a Host header do.
func (c *connection) pickHost(first []byte) {
	best := ""
	for _, host := range c.hosts {
		if len(c.hosts) > 1 && len(host) > len(best) && bytes.Contains(first, []byte(host)) {
			best = host
		}
	}
	if best != "" {
		c.destination = dest.HostPort(best, c.to.IP.Port())
	}
	c.hosts = nil
}

// host is the destination without its port.
func (c *connection) host() string {
	host, _, _ := net.SplitHostPort(c.destination)
	return host
}
