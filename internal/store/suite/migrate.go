package suite

import (
	"fmt"

	"provenflow/internal/model/call"
	"provenflow/internal/wire/httpmsg"
	"provenflow/internal/wire/inbound"
)

// Whatever a released version or Keploy has stored is brought to today's form here, as it is read,
// so that no other package knows of an earlier one. A file changes only when it is next saved.
// To change a format, add a migration below, and a case to TestMigrations.
var migrations = struct {
	config  migrationsOf[Config]
	set     migrationsOf[Set] // once its tests are read, before they have their mocks
	backlog migrationsOf[backlogEntry]
}{
	config:  migrationsOf[Config]{envOfNoUpdateCheck, withoutKeployCloud},
	set:     migrationsOf[Set]{adoptKeployTests},
	backlog: migrationsOf[backlogEntry]{triggersOfExchanges},
}

// migrationsOf lists those of one part of a set, oldest first. Each leaves today's form as it is.
type migrationsOf[Part any] []func(*Part) error

func (list migrationsOf[Part]) apply(part *Part) error {
	for _, migrate := range list {
		if err := migrate(part); err != nil {
			return err
		}
	}
	return nil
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
func triggersOfExchanges(e *backlogEntry) error {
	if e.Admitted != nil {
		e.Arrived = new(inbound.Exchange{Request: *e.Admitted}.Trigger())
	} else if e.Exchange != nil {
		e.Trigger = new(e.Exchange.Trigger())
	}
	return nil
}

// migrateMock drops the trace headers that recordings used to compare.
func migrateMock(c *call.Call) { c.Request = httpmsg.WithoutTracing(c.Request) }
