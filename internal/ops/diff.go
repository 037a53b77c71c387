package ops

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// Diff prints how the suite differs from a git commit, by endpoint and field.
func (p *Project) Diff(ref string) error {
	dir, err := os.MkdirTemp("", "keploy-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := checkOut(cmp.Or(p.Path, "."), ref, dir); err != nil {
		return err
	}
	old, err := Open(Options{Path: dir, Out: p.Out})
	if err != nil {
		return atRef(ref, dir, err)
	}
	before, err := old.versions()
	if err != nil {
		return atRef(ref, dir, err)
	}
	after, err := p.versions()
	if err != nil {
		return err
	}
	counts := p.printChanges(before, after)
	for _, file := range old.settingsHashes().Changed(p.settingsHashes()) {
		p.Out.Printf("%s differs too, and may change what is checked: see git diff", file)
	}
	p.Out.Printf("DIFF  against %s: %s added, %d changed, %d removed", ref, gate.Count(counts["added"], "test"), counts["changed"], counts["removed"])
	return nil
}

// printChanges returns how many tests were added, changed and removed.
func (p *Project) printChanges(before, after map[string]*version) (counts map[string]int) {
	byEndpoint := map[string][]string{}
	counts = map[string]int{}
	for _, name := range keysOf(before, after) {
		was, is := before[name], after[name]
		verb, details := "changed", []string(nil)
		switch {
		case was == nil:
			verb = "added"
		case is == nil:
			verb, is = "removed", was
		default:
			details = changedFields(was.fields(), is.fields())
		}
		if len(details) == 0 && (verb == "changed" || is.test.Name == "") {
			continue
		}
		heading := outsideTests
		if is.test.Name != "" {
			heading = is.test.Trigger.Summary().Endpoint
			counts[verb]++
		}
		byEndpoint[heading] = append(byEndpoint[heading], "  "+verb+"  "+name)
		for _, line := range details {
			byEndpoint[heading] = append(byEndpoint[heading], "  "+line)
		}
	}
	for _, endpoint := range slices.Sorted(maps.Keys(byEndpoint)) {
		p.Out.Print(append([]string{endpoint}, byEndpoint[endpoint]...)...)
	}
	return counts
}

// settingsHashes covers the files that say how every test is checked.
func (p *Project) settingsHashes() gate.Snapshot {
	hashes := gate.Snapshot{settings.FileName: p.Settings.Hash}
	files, _ := os.ReadDir(p.Suite.Path(suite.TestConfigsDir))
	for _, file := range files {
		p.snapshotConfig(strings.TrimSuffix(file.Name(), ".json"), hashes)
	}
	return hashes
}

func atRef(ref, dir string, err error) error {
	return fmt.Errorf("at %s: %s", ref, strings.ReplaceAll(err.Error(), dir+"/", ""))
}

// version is a test as one side has it. A set's start-up calls are a test with no name.
type version struct {
	test       *suite.Test
	reader     reader
	quarantine verdicts.Entry
}

func (v *version) fields() map[string]string {
	fields := v.reader.fields(v.test)
	if v.quarantine.AppliesTo(v.test.Hash) {
		fields["quarantined"] = v.quarantine.Reason.String()
	}
	return fields
}

func (p *Project) versions() (map[string]*version, error) {
	names, err := p.Suite.SetNames()
	versions := map[string]*version{}
	for _, name := range names {
		set, err := p.Suite.LoadHidden(name)
		if err != nil {
			return nil, err
		}
		list, err := p.readList(name)
		if err != nil {
			return nil, err
		}
		r := p.readerOf(set)
		versions[name] = &version{test: set.StartupTest(), reader: r}
		for _, t := range set.Tests {
			versions[name+"/"+t.Name] = &version{t, r, list.Entries[t.Name]}
		}
	}
	return versions, err
}
