package ops

import (
	"errors"
	"io/fs"
	"time"

	"provenflow/gate"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// unreadable stands in a snapshot for the hash of what could not be read.
const unreadable = "unreadable"

// listFiles are the small files in a set's folder that say what its run does.
var listFiles = []string{suite.MappingsFile, "mappings.json", suite.ConfigFile, "config.json", verdicts.FileName, suite.SealedFile}

// SetState is what is known of a set without parsing its tests or mocks.
type SetState struct {
	gate.Set
	Verdicts    verdicts.List
	VerdictsErr error
	Applied     verdicts.Applied
	Took        time.Duration // the app's time for it, as its config says
}

// Snapshot hashes all that a run with that test config reads, and describes the sets.
// A run's verdict holds only for as long as the snapshot stays the same.
func (p *Project) Snapshot(names []string, config string) (now gate.Snapshot, sets []gate.Set) {
	now = gate.Snapshot{}
	if data, err := suite.ReadOutside(p.Env, p.Settings.Path); err == nil {
		now[settings.FileName] = suite.HashText(data)
	}
	if config != "" {
		p.SnapshotTestConfig(config, now)
	}
	for _, name := range names {
		sets = append(sets, p.Inspect(name, now).Set)
	}
	return now, sets
}

// Inspect describes a set, and adds its files to a snapshot.
func (p *Project) Inspect(name string, now gate.Snapshot) SetState {
	now[name] = "set"
	for _, file := range append([]string{suite.FilesIndex}, listFiles...) {
		if data, err := p.Suite.ReadText(name, file); err == nil {
			now[name+"/"+file] = suite.HashText(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			now[name+"/"+file] = unreadable
		}
	}
	hashes, testsErr := p.Suite.TestHashes(name)
	mocks, mocksErr := p.Suite.MocksHash(name)
	SnapshotRecording(name, hashes, mocks, now)
	if testsErr != nil || mocksErr != nil {
		now[name] = unreadable
	}
	config, _ := p.Suite.Config(name)
	list, listErr := p.Verdicts(name)
	applied := list.Apply(hashes)
	set := gate.Set{
		Name: name, Tests: len(hashes), Quarantined: len(applied.Quarantined), Stale: len(applied.Stale), Unreadable: listErr != nil,
		Judged: config.Judged, Resumable: Resumable(config), NeedsSecrets: len(config.Secrets) > 0,
		Uploaded: true, // until Status asks the registry
	}
	if config.Files == suite.FilesStored {
		for _, f := range p.Suite.LocalFiles(name) {
			set.LocalFiles = append(set.LocalFiles, string(f.Name))
		}
	}
	return SetState{set, list, listErr, applied, config.Took}
}

// SnapshotRecording adds the hashes of a set's tests and mocks to a snapshot.
func SnapshotRecording(set string, tests map[string]string, mocks string, into gate.Snapshot) {
	into[set+"/"+suite.MocksFile] = mocks
	for name, hash := range tests {
		into[set+"/"+suite.TestsDir+"/"+name+".yaml"] = hash
	}
}
