package dns

import (
	"cmp"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"

	"provenflow/internal/host/env"
)

// Machine is how a machine's resolvers are set up, which a recording must not depend on.
type Machine struct {
	Search []string                // the domains that are tried after a short name
	Hosts  map[netip.Addr][]string // the names that need no DNS

	// Renamed is a host name that only the app knows the machine by, and Own the address that it stands for.
	Renamed string
	Own     netip.Addr
}

// Rename makes a new host name resolve as the machine's own does.
func (m *Machine) Rename(own, name string) {
	m.Renamed, m.Own = name, netip.AddrFrom4([4]byte{127, 0, 0, 1})
	for _, ip := range slices.SortedFunc(maps.Keys(m.Hosts), netip.Addr.Compare) {
		if ip.Is4() && slices.Contains(m.Hosts[ip], plainName(own)) {
			m.Own = ip
			return
		}
	}
}

// ThisMachine reads the files and variables that the resolver of an app in e does.
func ThisMachine(e env.Env) Machine {
	resolvConf, _ := os.ReadFile("/etc/resolv.conf")
	hosts, _ := os.ReadFile("/etc/hosts")
	hostname, _ := os.Hostname()
	_, ownDomain, _ := strings.Cut(hostname, ".")
	return parseMachine(string(resolvConf)+"\nsearch "+ownDomain+" "+e.Get("LOCALDOMAIN"), string(hosts))
}

// parseMachine reads the text of resolv.conf and of hosts.
func parseMachine(resolvConf, hosts string) Machine {
	m := Machine{Hosts: map[netip.Addr][]string{}}
	eachLine(resolvConf, func(keyword string, domains []string) {
		if keyword == "search" || keyword == "domain" {
			m.Search = append(m.Search, domains...)
		}
	})
	slices.SortFunc(m.Search, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	eachLine(hosts, func(address string, names []string) {
		if ip, err := netip.ParseAddr(address); err == nil {
			m.Hosts[ip] = append(m.Hosts[ip], names...)
		}
	})
	return m
}

func eachLine(text string, use func(first string, names []string)) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			for i, word := range words {
				words[i] = plainName(word)
			}
			use(words[0], words[1:])
		}
	}
}

func plainName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// spellings lists what the app may have written for its resolver to ask for name, longest first.
func (m Machine) spellings(name string) []string {
	all := []string{name}
	for _, domain := range m.Search {
		if short, ok := strings.CutSuffix(name, "."+domain); ok {
			all = append(all, short)
		}
	}
	return all
}
