package suite

import (
	"fmt"

	"provenflow/internal/wire/inbound"
)

// Whatever a released version or Keploy has stored is brought to today's form here, as it is read,
// so that no other package knows of an earlier one. A file changes only when it is next saved.
// To change a format, add a migration below, and a case to TestMigrations.
var migrations = []migration{
	{config: envOfNoUpdateCheck},
	{config: withoutKeployCloud},
	{set: adoptKeployTests},
	{backlog: triggersOfExchanges},
}

// migration changes one part of a set, and leaves today's form as it is.
type migration struct {
	config  func(*Config) error
	set     func(*Set) error // once its tests are read, before they have their mocks
	backlog func(*backlogEntry)
}

// stored is the one part that was just read.
type stored struct {
	config  *Config
	set     *Set
	backlog *backlogEntry
}

func migrate(part stored) (err error) {
	for _, m := range migrations {
		switch {
		case err != nil:
		case m.config != nil && part.config != nil:
			err = m.config(part.config)
		case m.set != nil && part.set != nil:
			err = m.set(part.set)
		case m.backlog != nil && part.backlog != nil:
			m.backlog(part.backlog)
		}
	}
	return err
}

// envOfNoUpdateCheck reads the key that stood for the one variable which recordings set. A set from
// before that has neither: its app is replayed without the variable, as its mocks may hold npm's check.
func envOfNoUpdateCheck(c *Config) error {
	var on bool
	if node, ok := c.Other["noUpdateCheck"]; ok && node.Decode(&on) != nil {
		return fmt.Errorf("line %d: noUpdateCheck is not true or false", node.Line)
	}
	if delete(c.Other, "noUpdateCheck"); on {
		c.Env = append(c.Env, "npm_config_update_notifier=false")
	}
	return nil
}

// withoutKeployCloud forgets the name of mocks in Keploy's own registry, which cannot be read.
func withoutKeployCloud(c *Config) error {
	if c.Version == 0 && !validHash.MatchString(c.MockRegistry.Mock) {
		c.inKeployCloud, c.MockRegistry.Mock = c.MockRegistry.Mock != "", ""
	}
	return nil
}

// triggersOfExchanges reads version 1 of the backlog, in which every test was an HTTP exchange.
func triggersOfExchanges(e *backlogEntry) {
	if e.Admitted != nil {
		e.Arrived = new(inbound.Exchange{Request: *e.Admitted}.Trigger())
	} else if e.Exchange != nil {
		e.Trigger = new(e.Exchange.Trigger())
	}
}
