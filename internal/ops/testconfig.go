package ops

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"provenflow/gate"
	"provenflow/internal/match/testconfig"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

func configFile(name string) string { return name + ".json" }

// configKey names a config's file in a snapshot.
func configKey(name string) string { return suite.TestConfigsDir + "/" + configFile(name) }

func (p *Project) configPath(name string) string {
	return p.Suite.Path(suite.TestConfigsDir, configFile(name))
}

func checkConfigName(name string) error {
	if suite.CheckSetName(name) != nil {
		return Usagef("%q cannot name a test config: use letters, digits, '.', '_' and '-', as in %s", name, testconfig.Regression)
	}
	return nil
}

// readConfig returns a test config with the hash of its file, which is empty for a built-in one.
func (p *Project) readConfig(name string) (config *testconfig.Config, hash string, err error) {
	if err := checkConfigName(name); err != nil {
		return nil, "", err
	}
	data, err := p.Suite.ReadText(suite.TestConfigsDir, configFile(name))
	switch builtin, missing := testconfig.Builtin(name), errors.Is(err, fs.ErrNotExist); {
	case builtin != nil && missing:
		return builtin, "", nil
	case builtin != nil:
		return nil, "", fmt.Errorf("%s has the name of a built-in config: rename it", p.configPath(name))
	case missing:
		return nil, "", Usagef("there is no test config named %q: use %s or %s, or write it → %s", name, testconfig.Standard, testconfig.Regression, p.Shell.Keploy("test-config", "new", name))
	case err != nil:
		return nil, "", err
	}
	if config, err = testconfig.Parse(data); err != nil {
		return nil, "", fmt.Errorf("%s: %w", p.configPath(name), err)
	}
	return config, suite.HashText(data), nil
}

// NewTestConfig writes a copy of another test config, for the user to edit.
func (p *Project) NewTestConfig(name, from string) error {
	if err := checkConfigName(name); err != nil {
		return err
	}
	if testconfig.Builtin(name) != nil {
		return Usagef("%s is built in: choose another name", name)
	}
	config, _, err := p.readConfig(from)
	if err == nil {
		err = p.Suite.AddTestConfig(configFile(name), config.Format())
	}
	if err == nil {
		p.Out.Printf("Wrote %s. Edit it, then → %s", p.configPath(name), p.Shell.Keploy("test", "--test-config", name))
	}
	return err
}

// CompileTestConfig checks a test config, and says what it checks.
func (p *Project) CompileTestConfig(name string) error {
	config, _, err := p.readConfig(name)
	if err == nil {
		p.Out.Printf("The test config %s is valid. It checks %s, and every call.", name, config)
	}
	return err
}

// checking is the test config of a session. The zero value is the standard one.
type checking struct {
	name, hash string
	config     *testconfig.Config
}

func (p *Project) chooseConfig(name string) (c checking, err error) {
	if name == "" {
		return c, nil
	}
	c.name = strings.TrimSuffix(name, ".json")
	c.config, c.hash, err = p.readConfig(c.name)
	if c.name == testconfig.Standard {
		return checking{}, err
	}
	return c, err
}

func (c checking) caveat() string {
	return fmt.Sprintf("the test config %s is in use: of each response it checks only %s", c.name, c.config)
}

// declareConfig notes in the run's record that responses are not compared as usual.
func (s *session) declareConfig(run *gate.Run) {
	c := s.checking
	if c.config == nil {
		return
	}
	run.Config, run.Checks = c.name, c.caveat()
	if c.hash != "" {
		run.Read[configKey(c.name)] = c.hash
	}
}

func (p *Project) snapshotConfig(name string, into gate.Snapshot) {
	if data, err := p.Suite.ReadText(suite.TestConfigsDir, configFile(name)); err == nil {
		into[configKey(name)] = suite.HashText(data)
	}
}

// printGoal only informs: one failing test fails the gate, whatever the goal.
func (s *session) printGoal(sets []report.Set) {
	config := s.checking.config
	if config == nil || config.Goals.PassAssertPct == nil {
		return
	}
	var met, all float64
	for _, set := range sets {
		for _, o := range set.Tests {
			if o.Endpoint == "" || o.Skipped != "" {
				continue
			}
			all++
			if o.Failure == "" || o.Evidence != nil && o.Evidence.Error == "" && len(o.Evidence.Diffs) == 0 {
				met++
			}
		}
	}
	share, outcome := 100*met/max(all, 1), "PASS"
	if share < *config.Goals.PassAssertPct {
		outcome = "MISS"
	}
	s.Out.Printf("GOAL  passAssertPct %v, wanted at least %v: %s", math.Floor(share*10)/10, *config.Goals.PassAssertPct, outcome)
}
