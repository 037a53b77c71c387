package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// MaxShards is the most parts that a suite is split into.
const MaxShards = 10_000

// Shard is part Index, from 1, of Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

func (s Shard) String() string { return fmt.Sprint(s.Index, "/", s.Count) }

// Of returns the shard's share of the sets, given what each costs. The costliest
// set left goes to the shard with the least so far, and names break ties, so
// every machine gets the same split.
func (s Shard) Of(costs map[string]time.Duration) (mine []string) {
	loads := make([]time.Duration, min(s.Count, len(costs)))
	costliestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(a, b)) }
	for _, set := range slices.SortedFunc(maps.Keys(costs), costliestFirst) {
		lightest := slices.Index(loads, slices.Min(loads))
		loads[lightest] += max(costs[set], 1)
		if lightest == s.Index-1 {
			mine = append(mine, set)
		}
	}
	return mine
}

// ShardRun is the run of one shard.
type ShardRun struct {
	Shard Shard `json:"shard"`
	Run
	From string `json:"-"` // where it was found
}

// Merge joins shards into the one run of the sets on disk, whose files are now.
// It has a fault unless each shard is there once, finished, on those very files.
func Merge(shards []ShardRun, sets []string, now Snapshot) *Run {
	merged := &Run{Finished: true, Read: now}
	slices.SortStableFunc(shards, func(a, b ShardRun) int { return a.Shard.Index - b.Shard.Index })
	if len(shards) == 0 {
		merged.Unmerged = []string{"no shard's report was found"}
		return merged
	}
	merged.Args, merged.Config, merged.Checks = shards[0].Args, shards[0].Config, shards[0].Checks
	merged.MinKept = shards[0].MinKept
	seen := map[int]string{}
	for _, s := range shards {
		if fault := s.fault(shards[0], seen[s.Shard.Index], now); fault != "" {
			merged.Unmerged = append(merged.Unmerged, fmt.Sprintf("shard %s in %s %s", s.Shard, s.From, fault))
		} else {
			merged.Sets, merged.Failures = append(merged.Sets, s.Sets...), append(merged.Failures, s.Failures...)
		}
		seen[s.Shard.Index] = s.From
	}
	var missing []string
	for index := 1; index <= shards[0].Shard.Count; index++ {
		if seen[index] == "" {
			missing = append(missing, Shard{index, shards[0].Shard.Count}.String())
		}
	}
	if len(missing) > 0 {
		merged.Unmerged = append(merged.Unmerged, "missing shard "+few(missing))
	}
	ran := map[string]bool{}
	for _, set := range merged.Sets {
		ran[set.Name] = true
	}
	unrun := slices.DeleteFunc(slices.Clone(sets), func(set string) bool { return ran[set] })
	if len(unrun) > 0 && len(merged.Unmerged) == 0 {
		merged.Unmerged = []string{"no shard ran " + few(unrun)}
	}
	return merged
}

func (s ShardRun) fault(first ShardRun, alsoIn string, now Snapshot) string {
	switch changed := s.Read.Changed(now); {
	case s.Shard.Count != first.Shard.Count:
		return "is of another split than shard " + first.Shard.String()
	case alsoIn != "":
		return "is doubled: it is also in " + alsoIn
	case len(changed) > 0:
		return "is stale: it read other bytes of " + few(changed)
	case !s.Finished:
		return "did not reach its end"
	case s.Partial != "":
		return "is not CI's run: " + s.Partial
	case !slices.Equal(s.Args, first.Args):
		return "ran with other flags than shard " + first.Shard.String() + ": " + cmp.Or(strings.Join(s.Args, " "), "none")
	}
	return ""
}
