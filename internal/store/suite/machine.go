package suite

import (
	"bytes"
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// Folder is where the app runs now.
func (set *Set) Folder() string { return set.suite.Env.Dir }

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

// joinMachines takes in where a later recording was made, and forgets the places that no test mentions any more.
func (d *Draft) joinMachines(later Config) {
	mentioned := func(names []string) (latest text, earlier []text) {
		for _, name := range names {
			switch name := d.ifMentioned(text(name)); {
			case latest == "":
				latest = name
			case name != "" && name != latest && !slices.Contains(earlier, name):
				earlier = append(earlier, name)
			}
		}
		return latest, earlier
	}
	c := &d.Config
	c.Host, c.EarlierHosts = mentioned(append(later.Hosts(), c.Hosts()...))
	c.Folder, c.EarlierFolders = mentioned(append(later.Folders(), c.Folders()...))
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
