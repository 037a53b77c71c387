package ops

import (
	"fmt"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/store/suite"
)

// finish closes a recording, and says which of the app's files it keeps.
func (s *session) finish(name string) (*suite.Set, error) {
	before, _ := s.Suite.Config(name) // Finish says what is wrong with it
	set, err := s.Suite.Finish(name)
	if err != nil || !before.Recording {
		return set, err
	}
	s.maskedInFiles.Add(set.MaskedInFiles)
	if kept := set.CommittedFiles(); len(kept) > 0 {
		const most = 20
		var lines []string
		total := 0
		for i, e := range kept {
			if total += len(e.Content); i < most {
				lines = append(lines, fmt.Sprintf("  %s  %s", e.Name, size(len(e.Content))))
			}
		}
		if len(kept) > most {
			lines = append(lines, fmt.Sprintf("  and %d more, listed in %s", len(kept)-most, s.Suite.Path(name, suite.FilesIndex)))
		}
		s.Out.Printf("FILES  the tests start from %s of the app, kept as before the recording. The masked copies go into git (%s; the limit is %s):",
			gate.Count(len(kept), "file"), size(total), size(suite.MaxCommittedFiles))
		s.Out.Print(lines...)
	}
	for _, f := range s.Suite.LocalFiles(name) {
		s.Out.Printf("NOT COMMITTED  a clone will lack the recording's %s: %s", f.Name, f.Why)
	}
	return set, nil
}

func size(bytes int) string {
	switch {
	case bytes >= 10<<20:
		return fmt.Sprint(bytes>>20, " MiB")
	case bytes >= 10<<10:
		return fmt.Sprint(bytes>>10, " KiB")
	}
	return gate.Count(bytes, "byte")
}

func (p *Project) localFiles(set string, config suite.Config) (names []string) {
	if config.Files != suite.FilesStored {
		return nil
	}
	for _, f := range p.Suite.LocalFiles(set) {
		names = append(names, string(f.Name))
	}
	return names
}

// keepFileWriters also sends the earlier tests that only change files, which are copies, so that the wanted ones find what they did.
func keepFileWriters(sent *thinning) {
	isCall := func(mock *call.Call) bool { return !files.IsEffect(mock.Protocol) }
	later := ""
	for _, t := range slices.Backward(sent.set.Tests) {
		if sent.drop[t.Name] == "" {
			later = t.Name
		} else if later != "" && t.Trigger.Lost == "" && len(t.Mocks) > 0 && !slices.ContainsFunc(t.Mocks, isCall) {
			sent.keep(t.Name, later)
		}
	}
}

// withContent takes a file that was only listed from the disk, if it is there, as a new recording may read it.
func withContent(stored []files.Entry) []files.Entry {
	stored = slices.Clone(stored)
	for i, e := range stored {
		if e.Kind == files.Listed && exists(e.Name) {
			stored[i].Kind = files.OnDisk
		}
	}
	return stored
}

// onlyMade counts the writes whose content is free.
func onlyMade(set *suite.Set) (n int) {
	for _, t := range append([]*suite.Test{set.StartupTest()}, set.Tests...) {
		for _, rule := range t.Learned {
			if rule.In != "" && strings.HasSuffix(rule.At, files.SteadyDigestField) {
				n++
			}
		}
	}
	return n
}

// noteMigrated explains a failure that may come from a migration which was run outside the command.
func (s *session) noteMigrated(set *suite.Set) {
	for _, name := range set.Migrated() {
		s.Out.Printf("NOTE  %s starts from its copy of %s, whose schema is older than the one on the disk. Have the command run the migrations, or start from the disk's → %s",
			set.Name, name, s.Shell.Command(s.args, "record", "--from", set.Name, "--current-files"))
	}
}
