package suite

import (
	"bytes"
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// spellings is a folder as it was reached and, if a symbolic link leads there, its real path too.
func spellings(folder string) []string {
	return slices.Compact([]string{folder, files.Resolved(folder)})
}

// Moved maps each project folder and home folder that the set's recordings mention to the one that the app has now.
func (set *Set) Moved(folder, home string) map[string]string {
	moved := map[string]string{}
	move := func(recorded []string, now string) {
		for _, old := range recorded {
			if moved[old] = now; now == "" || slices.Contains(spellings(now), old) {
				moved[old] = old
			}
		}
	}
	move(set.Config.Homes(), home)
	move(set.Config.Folders(), folder)
	return moved
}

// Homes are the home folders that the set's recordings mention.
func (c Config) Homes() []string { return names(c.Home, c.EarlierHomes) }

// HomeRoots lets a socket below a recorded home folder keep its name for an app that is given its full path.
func (c Config) HomeRoots() (roots files.Roots) {
	for _, home := range c.Homes() {
		roots = append(roots, files.Root{Path: home, Name: "~"})
	}
	return roots
}

// Hosts are the host names that the set's recordings mention.
func (c Config) Hosts() []string { return names(c.Host, c.EarlierHosts) }

// Folders are the project folders that the set's recordings mention.
func (c Config) Folders() []string { return names(c.Folder, c.EarlierFolders) }

func names(latest text, earlier []text) (all []string) {
	for _, name := range append([]text{latest}, earlier...) {
		if name != "" {
			all = append(all, string(name))
		}
	}
	return all
}

// joinMachines takes in where a later recording was made, and forgets the places that no test mentions.
func (set *Set) joinMachines(later Config) {
	mentioned := func(names []string, inUse bool) (latest text, earlier []text) {
		for _, name := range names {
			name := text(name)
			if !inUse {
				name = set.ifMentioned(name)
			}
			switch {
			case latest == "":
				latest = name
			case name != "" && name != latest && !slices.Contains(earlier, name):
				earlier = append(earlier, name)
			}
		}
		return latest, earlier
	}
	c := &set.Config
	c.Host, c.EarlierHosts = mentioned(append(later.Hosts(), c.Hosts()...), false)
	c.Folder, c.EarlierFolders = mentioned(append(later.Folders(), c.Folders()...), false)
	hasSocket := slices.ContainsFunc(set.Mocks(), func(mock *call.Call) bool { return strings.HasPrefix(mock.Destination, "unix:~/") })
	c.Home, c.EarlierHomes = mentioned(append(later.Homes(), c.Homes()...), hasSocket)
	c.Users = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Users, later.Users)))), func(user text) bool {
		return user == "" || !slices.ContainsFunc(set.Mocks(), func(mock *call.Call) bool { return mock.Client.Get("user").Text == string(user) })
	})
}

// ifMentioned returns name if a response, a call or a stored file holds it, and otherwise "".
func (set *Set) ifMentioned(name text) text {
	if len(name) < 2 {
		return ""
	}
	if slices.ContainsFunc(set.files.stored, func(f storedFile) bool { return bytes.Contains(f.entry().Content, []byte(name)) }) {
		return name
	}
	mentions := func(n tree.Node) bool { return tree.Holds(string(name), n) }
	for _, t := range append([]*Test{{Mocks: set.Startup}}, set.Tests...) {
		if mentions(t.Trigger.Response()) || slices.ContainsFunc(t.Mocks, func(mock *call.Call) bool { return mentions(mock.Request) }) {
			return name
		}
	}
	return ""
}
