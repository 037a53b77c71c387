package ops

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/host/git"
	"provenflow/internal/ops/event"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/store/suite"
)

// Status says where the suite stands. It parses no test and no mock.
func (p *Project) Status() (gate.Block, error) {
	names, err := p.Suite.SetNames()
	if err != nil {
		return gate.Block{}, err
	}
	top := cmp.Or(git.Top(p.Env.Dir), p.Env.Dir)
	state := gate.State{Last: p.Reports.Last(), Shell: p.Shell, Saved: p.Settings.Command != "",
		Wired: p.hasWorkflow(top) || p.hasWorkflow(p.Path),
		Real:  p.Settings.Mock.Real, Ignore: p.Settings.Mock.Ignore.Covering(), IgnoreOrdering: p.Settings.Test.IgnoreOrdering, MinKept: float64(p.Settings.Test.MinKept)}
	config := cmp.Or(state.Last, &gate.Run{}).Config
	state.Now, state.Sets = p.Snapshot(names, config)
	block := p.nextByRegistry(state)
	if block.Green() {
		block.Commit = p.commitPaths(names, config)
		block.AddIgnored(p.ignored(block.Commit))
		state.Shell.Path = relative(p.Env.Dir, p.Path) // CI's clone is somewhere else
		source := cmp.Or(gate.PlainSource(p.Env.Get("KEPLOY_REPO")), p.Source)
		if source == "" && !state.Wired {
			block.Do += ", with keploy's git URL after KEPLOY_REPO"
		}
		block.Recipe = gate.Recipe{Commit: p.Commit, Source: source, Real: state.Real, Fetches: p.fetches(top, state.Last.Args),
			Folder: filepath.ToSlash(relative(top, p.Env.Dir)), Reports: relative(p.Env.Dir, p.Reports.Dir),
			Secrets: state.NeedsSecrets(), Command: state.CI()}.String()
	}
	return block, nil
}

// fetches finds the app's packages from the working folder, and from those that its command names. An image brings its own.
func (p *Project) fetches(top string, args []string) []gate.Fetch {
	command := p.Settings.Command
	if at := slices.Index(args, "-c"); at >= 0 && at+1 < len(args) {
		command = args[at+1]
	}
	if container.Starts(command) {
		return nil
	}
	here := relative(top, p.Env.Dir)
	folders := []string{here}
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|()=", r) }) {
		if folder := filepath.Join(here, word); !filepath.IsAbs(word) && filepath.IsLocal(folder) && p.Exists(word) && !strings.Contains(folder, "node_modules") {
			folders = append(folders, folder)
		}
	}
	return gate.Fetches(folders, func(file string) bool { return p.Exists(filepath.Join(top, file)) })
}

// Next ends an operation with the NEXT block, and passes its exit code on.
func (p *Project) Next(code int) (int, error) {
	block, err := p.Status()
	if err != nil {
		return ExitRed, err
	}
	p.Emit(event.Next{Block: block})
	return code, nil
}

// relative writes an absolute path from a folder, and leaves any other alone.
func relative(folder, path string) string {
	if from, err := filepath.Rel(folder, path); err == nil {
		return from
	}
	return path
}

// commitPaths names all that CI reads, and what git must forget.
func (p *Project) commitPaths(sets []string, config string) []string {
	paths := []string{p.Settings.Path, p.Suite.Path(suite.IgnoreFile), p.Suite.Path(suite.AttributesFile)}
	if p.Suite.InRepo() {
		paths = append(paths, p.Suite.Path(suite.RegistryDir))
	}
	for _, set := range sets {
		for _, file := range append([]string{suite.TestsDir, suite.MocksDir, suite.AssetsDir, suite.FilesDir}, listFiles...) {
			paths = append(paths, p.Suite.Path(set, file))
		}
	}
	paths = append(slices.DeleteFunc(paths, func(path string) bool { return !p.Exists(path) }), p.removedPaths()...)
	if path := p.TestConfigPath(config); p.Exists(path) {
		paths = append(paths, path)
	}
	return paths
}

// removedPaths names the sets, and the files and folders right inside one, that git tracks and that are gone.
func (p *Project) removedPaths() (paths []string) {
	for _, file := range git.In(p.Env).Deleted(p.Suite.Dir) {
		steps := strings.Split(file, "/")
		gone := p.Suite.Path(steps[0])
		if p.Exists(gone) && len(steps) > 1 {
			gone = p.Suite.Path(steps[0], steps[1])
		}
		ignored := steps[0] == suite.ReportsDir || filepath.Base(gone) == suite.MocksFile || filepath.Base(gone) == suite.SecretFile
		if !ignored && !p.Exists(gone) {
			paths = append(paths, gone)
		}
	}
	return slices.Compact(paths) // git lists them in order
}

// ignored finds the files at or below paths that git add would leave out.
func (p *Project) ignored(paths []string) (found gate.Ignored) {
	within := map[string][]string{} // by the folder in which git is asked, as keploy/ may be a link into another repository
	for _, path := range paths {
		dir := p.Suite.Dir
		if path == p.Settings.Path {
			dir = filepath.Dir(path)
		}
		within[dir] = append(within[dir], relative(dir, path))
	}
	holding, checkout := map[string]bool{}, git.In(p.Env)
	for _, dir := range slices.Sorted(maps.Keys(within)) {
		files := slices.DeleteFunc(checkout.LeftOut(dir, within[dir]), suite.IsStray)
		for _, file := range files {
			found.Files = append(found.Files, filepath.Join(dir, file))
			for ; file != "."; file = filepath.Dir(file) {
				holding[filepath.Join(dir, file)] = true
			}
		}
		for _, rule := range checkout.IgnoreRules(dir, files) {
			if !slices.Contains(found.Rules, rule) {
				found.Rules = append(found.Rules, rule)
			}
		}
	}
	found.Paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !holding[path] })
	return found
}

// hasWorkflow does not count a blank file, which a script leaves if it saves the recipe after a red run.
func (p *Project) hasWorkflow(folder string) bool {
	text, _ := suite.ReadOutside(p.Env, filepath.Join(folder, gate.Workflow))
	return len(bytes.TrimSpace(text)) > 0
}
