package flow

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"provenflow/gate"
	"provenflow/internal/report"
)

// testCost is about what replaying a test takes besides the app's own time.
const testCost = 100 * time.Microsecond

// shareOf returns a shard's sets, in order. It goes by committed files alone.
func (p *Project) shareOf(shard gate.Shard, all []string) []string {
	costs := map[string]time.Duration{}
	for _, name := range all {
		// A set that cannot be read goes to some shard all the same, and fails there.
		config, _ := p.Suite.Config(name)
		hashes, _ := p.Suite.TestHashes(name)
		costs[name] = config.Took + time.Duration(len(hashes))*testCost
	}
	mine := shard.Of(costs)
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(mine, name) })
}

// saveRun keeps a gate run as the latest and, for a shard, as what merge reads.
func (s *session) saveRun(run *gate.Run, opts TestOptions) error {
	err := s.Reports.SetLast(run)
	if run.Shard {
		shard := gate.ShardRun{Shard: opts.Shard, Run: *run}
		opts.Shard = gate.Shard{}
		shard.Partial = s.partial(opts, nil, nil)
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
		if shards = append(shards, found...); err != nil {
			unread = append(unread, err.Error())
		}
	}
	now := p.state(sets).Now
	if last := p.Reports.Last(); last != nil {
		delete(now, configKey(last.Config))
	}
	if len(shards) > 0 {
		p.snapshotConfig(shards[0].Config, now)
	}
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
