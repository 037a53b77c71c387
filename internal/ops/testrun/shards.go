package testrun

import (
	"errors"
	"fmt"
	"time"

	"provenflow/gate"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
)

// testCost is about what replaying a test takes besides the app's own time.
const testCost = 100 * time.Microsecond

// shareOf names a shard's sets. Their costs come from committed files alone, so every machine gets
// the same split. A set that cannot be read goes to some shard all the same, and fails there.
func shareOf(shard gate.Shard, sets []ops.SetState) []string {
	costs := map[string]time.Duration{}
	for _, set := range sets {
		costs[set.Name] = set.Took + time.Duration(set.Tests)*testCost
	}
	return shard.Of(costs)
}

// Merge gives the verdict of the shards whose reports are in dirs.
func Merge(p *ops.Project, dirs []string) (int, error) {
	sets, err := p.Suite.SetNames()
	if err == nil && len(sets) == 0 {
		err = fmt.Errorf("%w: merge in a checkout of the commit that the shards ran", p.ErrNoSet())
	}
	if err != nil {
		return ops.ExitRed, err
	}
	var shards []gate.ShardRun
	var unread []string
	for _, dir := range dirs {
		found, err := report.Open(p.Env, dir).Shards()
		shards = append(shards, found...)
		if err != nil {
			unread = append(unread, err.Error())
		}
	}
	config := ""
	if len(shards) > 0 {
		config = shards[0].Config
	}
	now, _ := p.Snapshot(sets, config)
	run := gate.Merge(shards, sets, now)
	run.Unmerged = append(unread, run.Unmerged...)
	if err := errors.Join(p.Reports.Make(), p.Reports.SetLast(run)); err != nil {
		return ops.ExitRed, fmt.Errorf("cannot write the run's record: %w", err)
	}
	for _, set := range run.Sets {
		p.Emit(event.SetEnded{SetRun: set})
	}
	return end(p, run.Failure())
}
