package ops

import (
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
)

// turn is a set that is loaded for the gate.
type turn struct {
	plan
	set    *suite.Set
	err    error // of loading it
	hashes map[string]string
	skip   map[string]bool

	result *replay.Result // nil unless it was played ahead
	output heldOutput
}

func (s *session) load(plan plan, all bool) *turn {
	t := &turn{plan: plan}
	if t.set, t.err = s.Suite.Load(plan.name); t.err != nil {
		return t
	}
	// What counts is what was loaded, should a file have changed since the snapshot.
	t.hashes = hashesOf(t.set)
	if !all {
		t.skip = nameSet(plan.list.Apply(t.hashes).Quarantined)
	}
	if t.usesRealSecrets() {
		t.set.RevealAll()
	}
	return t
}

func (t *turn) hasTests() bool { return t.err == nil && len(t.skip) < len(t.set.Tests) }

func (t *turn) usesRealSecrets() bool { return !t.set.Config.Judged && len(t.set.Secrets) > 0 }
