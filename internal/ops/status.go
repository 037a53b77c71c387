package ops

import (
	"path/filepath"

	"provenflow/gate"
)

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
		block.Notice(p.ignored(block.Commit))
		state.Shell.Path = relative(p.Path) // a clone is somewhere else
		block.Recipe = gate.Recipe{Commit: p.Commit, Folder: folder, Reports: relative(string(p.Reports)), Secrets: state.NeedsSecrets(), Command: state.CI()}.String()
	}
	return block, nil
}

func (p *Project) state(names []string) gate.State {
	top, _ := repository()
	state := gate.State{Last: p.Reports.Last(), Shell: p.Shell, Saved: p.Settings.Command != "",
		Wired: exists(filepath.Join(top, gate.Workflow)) || exists(filepath.Join(p.Path, gate.Workflow))}
	config := ""
	if state.Last != nil {
		config = state.Last.Config
	}
	state.Now, state.Sets = p.snapshot(names, config)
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
