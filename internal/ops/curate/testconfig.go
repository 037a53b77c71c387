package curate

import (
	"provenflow/gate"
	"provenflow/internal/match/testconfig"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
)

// NewTestConfig writes a copy of another test config, for the user to edit.
func NewTestConfig(p *ops.Project, name, from string) error {
	if err := ops.CheckTestConfigName(name); err != nil {
		return err
	}
	if testconfig.Builtin(name) != nil {
		return ops.Usagef("%s is built in: choose another name", name)
	}
	config, err := p.TestConfig(from, gate.Snapshot{})
	if err == nil {
		err = p.Suite.AddTestConfig(name+".json", config.Format())
	}
	if err == nil {
		p.Emit(event.ConfigWritten{Path: p.TestConfigPath(name), Next: p.Shell.Keploy("test", "--test-config", name)})
	}
	return err
}

// CompileTestConfig checks a test config, and says what it checks.
func CompileTestConfig(p *ops.Project, name string) error {
	config, err := p.TestConfig(name, gate.Snapshot{})
	if err == nil {
		p.Emit(event.ConfigValid{Name: name, Checks: config.String()})
	}
	return err
}
