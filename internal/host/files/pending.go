package files

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
)

// pending is the effects that are not Taken yet. A later change to the same file or row is merged
// into its effect, so the effects do not depend on how often the files were sampled.
type pending struct {
	effects map[subject]*change
	last    int
}

// subject is what an effect is about: a file, or a row of it. Appends are never merged, so each has a number of its own.
type subject struct {
	name, table, key string
	appended         int
}

// change is an effect, with the state before it that a later change is compared with.
type change struct {
	Effect
	order     int
	rowBefore []sqlite.Value
	before    state
	rewritten bool
	folder    string // the path, if the effect is to make one
}

// put gives a change a new ID, so that taking its earlier form does not drop the later.
func (p *pending) put(s subject, c *change, made call.Call, at time.Time) {
	p.last++
	made.At = at
	c.ID, c.Call, c.order = p.last, made, cmp.Or(c.order, p.last)
	p.effects[s] = c
}

func (p *pending) drop(s subject) { delete(p.effects, s) }

func (p *pending) dropRows(name string) {
	maps.DeleteFunc(p.effects, func(s subject, _ *change) bool { return s.name == name && s.table != "" })
}

// dropTaken drops the effects with these IDs.
func (p *pending) dropTaken(ids []int) {
	ids = slices.Sorted(slices.Values(ids))
	maps.DeleteFunc(p.effects, func(_ subject, c *change) bool {
		_, taken := slices.BinarySearch(ids, c.ID)
		return taken
	})
}

// add is for an effect that nothing is merged into.
func (p *pending) add(name string, made call.Call, at time.Time) {
	p.put(subject{name: name, appended: p.last + 1}, &change{}, made, at)
}

// row merges a change into its row's effect, which goes if the row is as it was.
func (p *pending) row(name string, row sqlite.Change, at time.Time) {
	s := subject{name: name, table: row.Table, key: row.Key}
	c := cmp.Or(p.effects[s], &change{rowBefore: row.Before})
	if slices.Equal(c.rowBefore, row.After) {
		p.drop(s)
		return
	}
	c.Tick = tick(c.rowBefore, row.After)
	p.put(s, c, rowEffect(name, row.Table, c.rowBefore, row.After), at)
}

func (p *pending) list() []Effect {
	changes := slices.SortedFunc(maps.Values(p.effects), func(a, b *change) int { return a.order - b.order })
	effects := make([]Effect, len(changes))
	for i, c := range changes {
		effects[i] = c.Effect
	}
	return effects
}
