package ops

import (
	"errors"
	"fmt"
	"time"

	"provenflow/gate"
	"provenflow/internal/store/report"
)

// testCost is about what replaying a test takes besides the app's own time.
const testCost = 100 * time.Microsecond

// shareOf names a shard's sets. One that cannot be read goes to some shard all the same, and fails there.
func shareOf(shard gate.Shard, plans []plan) []string {
	costs := map[string]time.Duration{}
	for _, plan := range plans {
		costs[plan.name] = plan.cost
	}
	return shard.Of(costs)
}

// saveRun keeps a gate run as the latest and, for a shard, as what merge reads.
func (s *session) saveRun(run *gate.Run, opts TestOptions) error {
	err := s.Reports.SetLast(run)
	if run.Shard {
		shard := gate.ShardRun{Shard: opts.Shard, Run: *run}
		shard.Partial = s.partial(TestOptions{All: opts.All}, nil, nil) // for a reason besides being a shard
		err = errors.Join(err, s.report.SaveShard(shard))
	}
	return err
}

// Merge gives the verdict of the shards whose reports are in dirs.
func (p *Project) Merge(dirs []string) (int, error) {
	sets, err := p.Suite.SetNames()
	if err == nil && len(sets) == 0 {
		err = fmt.Errorf("%w: merge in a checkout of the commit that the shards ran", p.errNoSet())
	}
	if err != nil {
		return ExitRed, err
	}
	var shards []gate.ShardRun
	var unread []string
	for _, dir := range dirs {
		found, err := report.FindShards(dir)
		shards = append(shards, found...)
		if err != nil {
			unread = append(unread, err.Error())
		}
	}
	config := ""
	if len(shards) > 0 {
		config = shards[0].Config
	}
	now, _ := p.snapshot(sets, config)
	run := gate.Merge(shards, sets, now)
	run.Unmerged = append(unread, run.Unmerged...)
	if err := errors.Join(p.Reports.Make(), p.Reports.SetLast(run)); err != nil {
		return ExitRed, fmt.Errorf("cannot write the run's record: %w", err)
	}
	for _, set := range run.Sets {
		p.Out.Print(set.Line())
	}
	return p.verdict(run)
}
