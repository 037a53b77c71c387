package ops

import (
	"errors"
	"fmt"
	"io/fs"

	"provenflow/gate"
	"provenflow/internal/match/testconfig"
	"provenflow/internal/store/suite"
)

// TestConfigPath is where the test config of that name is.
func (p *Project) TestConfigPath(name string) string {
	return p.Suite.Path(suite.TestConfigsDir, name+".json")
}

// CheckTestConfigName refuses a name that could not be a file's.
func CheckTestConfigName(name string) error {
	if suite.CheckSetName(name) != nil {
		return Usagef("%q cannot name a test config: use letters, digits, '.', '_' and '-', as in %s", name, testconfig.Regression)
	}
	return nil
}

// TestConfig returns a test config and, unless it is built in, adds its file to a snapshot.
func (p *Project) TestConfig(name string, read gate.Snapshot) (*testconfig.Config, error) {
	if err := CheckTestConfigName(name); err != nil {
		return nil, err
	}
	data, err := p.SnapshotTestConfig(name, read)
	switch builtin, missing := testconfig.Builtin(name), errors.Is(err, fs.ErrNotExist); {
	case builtin != nil && missing:
		return builtin, nil
	case builtin != nil:
		return nil, fmt.Errorf("%s has the name of a built-in config: rename it", p.TestConfigPath(name))
	case missing:
		return nil, Usagef("there is no test config named %q: use %s or %s, or write it → %s", name, testconfig.Standard, testconfig.Regression, p.Shell.Keploy("test-config", "new", name))
	case err != nil:
		return nil, err
	}
	config, err := testconfig.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.TestConfigPath(name), err)
	}
	return config, nil
}

// SnapshotTestConfig reads a test config's file and, if it can, adds it to a snapshot.
func (p *Project) SnapshotTestConfig(name string, into gate.Snapshot) ([]byte, error) {
	data, err := p.Suite.ReadText(suite.TestConfigsDir, name+".json")
	if err == nil {
		into[suite.TestConfigsDir+"/"+name+".json"] = suite.HashText(data)
	}
	return data, err
}
