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

// plan is a set's list, held against its tests.
type plan struct {
	name    string
	list    verdicts.List
	listErr error
	applied verdicts.Applied
	cost    time.Duration // by committed files alone, so the same on every machine
}

// snapshot hashes all that a run with that test config reads, and describes the sets.
func (p *Project) snapshot(names []string, config string) (now gate.Snapshot, sets []gate.Set) {
	now = gate.Snapshot{}
	if data, err := suite.ReadOutside(p.Settings.Path); err == nil {
		now[settings.FileName] = suite.HashText(data)
	}
	if config != "" {
		p.snapshotConfig(config, now)
	}
	for _, name := range names {
		set, _ := p.survey(name, now)
		sets = append(sets, set)
	}
	return now, sets
}

// survey describes a set, and adds its files to a snapshot.
func (p *Project) survey(name string, now gate.Snapshot) (gate.Set, plan) {
	p.snapshotLists(name, now)
	hashes, testsErr := p.Suite.TestHashes(name)
	mocks, mocksErr := p.Suite.MocksHash(name)
	snapshotRecording(name, hashes, mocks, now)
	if testsErr != nil || mocksErr != nil {
		now[name] = unreadable
	}
	config, _ := p.Suite.Config(name)
	list, listErr := p.readList(name)
	applied := list.Apply(hashes)
	return gate.Set{
		Name: name, Tests: len(hashes), Quarantined: len(applied.Quarantined), Stale: len(applied.Stale), Unreadable: listErr != nil,
		Judged: config.Judged, Resumable: resumable(config), NeedsSecrets: len(config.Secrets) > 0, LocalFiles: p.localFiles(name, config),
		Uploaded: true, // until checkedNext asks
	}, plan{name, list, listErr, applied, config.Took + time.Duration(len(hashes))*testCost}
}

var listFiles = []string{suite.MappingsFile, "mappings.json", suite.ConfigFile, "config.json", verdicts.FileName}

func (p *Project) snapshotLists(set string, into gate.Snapshot) {
	into[set] = "set"
	for _, file := range append([]string{suite.FilesIndex}, listFiles...) {
		if data, err := p.Suite.ReadText(set, file); err == nil {
			into[set+"/"+file] = suite.HashText(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			into[set+"/"+file] = unreadable
		}
	}
}

func snapshotRecording(set string, tests map[string]string, mocks string, into gate.Snapshot) {
	into[set+"/"+suite.MocksFile] = mocks
	for name, hash := range tests {
		into[set+"/"+suite.TestsDir+"/"+name+".yaml"] = hash
	}
}
