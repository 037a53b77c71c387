package flow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/settings"
	"provenflow/internal/suite"
	"provenflow/verdicts"
)

// unreadable stands in a snapshot for the hash of what could not be read.
const unreadable = "unreadable"

// Status says where the suite stands. It parses no test and no mock.
func (p *Project) Status() (gate.Block, error) {
	names, err := p.Suite.SetNames()
	if err != nil {
		return gate.Block{}, err
	}
	state := p.state(names)
	block := p.checkedNext(state)
	if block.Green() {
		_, folder := repository()
		block.Commit = p.commitPaths(names)
		if config := p.configPath(state.Last.Config); exists(config) {
			block.Commit = append(block.Commit, config)
		}
		state.Shell.Path = relative(p.Path) // a clone is somewhere else
		block.Recipe = gate.Recipe{Commit: p.Commit, Folder: folder, Reports: relative(string(p.Reports)), Secrets: state.NeedsSecrets(), Command: state.CI()}.String()
	}
	return block, nil
}

func (p *Project) state(names []string) gate.State {
	top, _ := repository()
	state := gate.State{Now: gate.Snapshot{}, Last: p.Reports.Last(), Shell: p.Shell, Saved: p.Settings.Command != "",
		Wired: exists(filepath.Join(top, gate.Workflow)) || exists(filepath.Join(p.Path, gate.Workflow))}
	if data, err := suite.ReadOutside(p.Settings.Path); err == nil {
		state.Now[settings.FileName] = suite.HashText(data)
	}
	if state.Last != nil && state.Last.Config != "" {
		p.snapshotConfig(state.Last.Config, state.Now)
	}
	for _, name := range names {
		set, _ := p.survey(name, state.Now)
		state.Sets = append(state.Sets, set)
	}
	return state
}

// next ends a command's output with the NEXT block.
func (p *Project) next(code int) (int, error) {
	block, err := p.Status()
	if err != nil {
		return ExitRed, err
	}
	p.Out.Print(append([]string{""}, block.Lines()...)...)
	return code, nil
}

// plan is a set's list, held against its tests.
type plan struct {
	name    string
	list    verdicts.List
	listErr error
	applied verdicts.Applied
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
		Judged: config.Judged, Resumable: resumable(config), NeedsSecrets: len(config.Secrets) > 0, Uploaded: true, // until checkedNext asks
	}, plan{name, list, listErr, applied}
}

func resumable(config suite.Config) bool { return !config.Judged && !config.Started.IsZero() }

func (p *Project) listPath(set string) string { return p.Suite.Path(set, verdicts.FileName) }

// readList reads a set's list as a file of the suite, so that no link leads elsewhere.
func (p *Project) readList(set string) (verdicts.List, error) {
	text, err := p.Suite.ReadText(set, verdicts.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return verdicts.List{}, nil
	} else if err != nil {
		return verdicts.List{}, err
	}
	list, err := verdicts.Parse(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.listPath(set), err)
	}
	return list, err
}

var listFiles = []string{suite.MappingsFile, "mappings.json", suite.ConfigFile, "config.json", verdicts.FileName}

func (p *Project) snapshotLists(set string, into gate.Snapshot) {
	into[set] = "set"
	for _, file := range listFiles {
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

// commitPaths names all that CI reads, and what git must forget.
func (p *Project) commitPaths(sets []string) []string {
	paths := []string{p.Settings.Path, p.Suite.Path(suite.IgnoreFile)}
	if p.Suite.InRepo() {
		paths = append(paths, p.Suite.Path(suite.RegistryDir))
	}
	for _, set := range sets {
		for _, file := range append([]string{suite.TestsDir, suite.AssetsDir}, listFiles...) {
			paths = append(paths, p.Suite.Path(set, file))
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !exists(path) })
	// Outside a repository git fails, and nothing is tracked.
	deleted, _ := exec.Command("git", "-C", p.Suite.Dir, "ls-files", "--deleted", "-z").Output()
	for file := range strings.FieldsFuncSeq(string(deleted), func(r rune) bool { return r == 0 }) {
		steps := strings.Split(file, "/")
		gone := p.Suite.Path(steps[0])
		if exists(gone) && len(steps) > 1 {
			gone = p.Suite.Path(steps[0], steps[1])
		}
		if !exists(gone) && !slices.Contains(paths, gone) && steps[0] != suite.ReportsDir && !slices.Contains([]string{suite.MocksFile, suite.SecretFile}, filepath.Base(gone)) {
			paths = append(paths, gone)
		}
	}
	return paths
}

// repository returns the top of the git repository that we are in, and our folder from there.
func repository() (top, folder string) {
	here, _ := os.Getwd()
	for top = here; top != filepath.Dir(top); top = filepath.Dir(top) {
		if exists(filepath.Join(top, ".git")) {
			folder, _ = filepath.Rel(top, here)
			return top, filepath.ToSlash(folder)
		}
	}
	return here, "."
}

// relative writes a path from the current folder.
func relative(path string) string {
	here, _ := os.Getwd()
	if from, err := filepath.Rel(here, path); err == nil {
		return from
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
