package curate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"provenflow/gate"
	"provenflow/internal/host/git"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// Diff reports how the suite differs from a git commit, by test and field.
func Diff(p *ops.Project, ref string) error {
	dir, err := os.MkdirTemp(p.Env.TempDir(), "keploy-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := git.In(p.Env).Export(cmp.Or(p.Path, "."), ref, settings.FileName, suite.Folder, dir); errors.Is(err, git.ErrNoCommit) {
		return ops.Usagef("%q is not a commit of this repository", ref)
	} else if err != nil {
		return err
	}
	opts := p.Options
	opts.Path = dir
	old, err := ops.Open(opts)
	var before map[string]*version
	if err == nil {
		before, err = versions(old)
	}
	if err != nil {
		return fmt.Errorf("at %s: %s", ref, strings.ReplaceAll(err.Error(), dir+"/", ""))
	}
	after, err := versions(p)
	if err == nil {
		p.Emit(event.Diff{Ref: ref, Tests: changedTests(before, after), Settings: settingsHashes(old).Changed(settingsHashes(p))})
	}
	return err
}

func changedTests(before, after map[string]*version) (changed []event.TestDiff) {
	for _, name := range keysOf(before, after) {
		was, is := before[name], after[name]
		d := event.TestDiff{Name: name, Endpoint: report.OutsideTests, Change: event.Updated}
		switch {
		case was == nil:
			d.Change = event.Added
		case is == nil:
			d.Change, is = event.Deleted, was
		default:
			d.Fields = changedFields(was.fields(), is.fields())
		}
		isTest := is.test.Name != ""
		if isTest {
			d.Endpoint = is.test.Trigger.Summary().Endpoint
		}
		if len(d.Fields) > 0 || isTest && d.Change != event.Updated {
			changed = append(changed, d)
		}
	}
	return changed
}

// settingsHashes covers the files that say how every test is checked.
func settingsHashes(p *ops.Project) gate.Snapshot {
	hashes := gate.Snapshot{settings.FileName: p.Settings.Hash}
	files, _ := os.ReadDir(p.Env.Abs(p.Suite.Path(suite.TestConfigsDir)))
	for _, file := range files {
		p.SnapshotTestConfig(strings.TrimSuffix(file.Name(), ".json"), hashes)
	}
	return hashes
}

// version is a test as one side has it. A set's start-up calls are a test with no name.
type version struct {
	test       *suite.Test
	flattener  flattener
	quarantine verdicts.Entry
}

func (v *version) fields() map[string]string {
	fields := v.flattener.fields(v.test)
	if v.quarantine.AppliesTo(v.test.Hash) {
		fields["quarantined"] = v.quarantine.Reason.String()
	}
	return fields
}

func versions(p *ops.Project) (map[string]*version, error) {
	names, err := p.Suite.SetNames()
	versions := map[string]*version{}
	for _, name := range names {
		set, err := p.Suite.LoadHidden(name)
		if err != nil {
			return nil, err
		}
		list, err := p.Verdicts(name)
		if err != nil {
			return nil, err
		}
		r := flattenerOf(p, set)
		versions[name] = &version{test: set.StartupTest(), flattener: r}
		for _, t := range set.Tests {
			versions[name+"/"+t.Name] = &version{t, r, list.Entries[t.Name]}
		}
	}
	return versions, err
}
