package suite

import (
	"bytes"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// here is the folder in which the app runs: as it was reached and, if a symbolic link leads there, its real path too.
func (s *Suite) here() []string {
	return slices.Compact([]string{s.Env.Dir, files.Resolved(s.Env.Dir)})
}

// Moved maps each folder that the set's recordings mention to the one in which the app runs now.
func (set *Set) Moved() map[string]string {
	moved, here := map[string]string{}, set.suite.here()
	for _, folder := range set.Config.Folders() {
		if moved[folder] = here[0]; slices.Contains(here, folder) {
			moved[folder] = folder
		}
	}
	return moved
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
	mentioned := func(names []string) (latest text, earlier []text) {
		for _, name := range names {
			switch name := set.ifMentioned(text(name)); {
			case latest == "":
				latest = name
			case name != "" && name != latest && !slices.Contains(earlier, name):
				earlier = append(earlier, name)
			}
		}
		return latest, earlier
	}
	c := &set.Config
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
