package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"provenflow/gate"
)

func TestShardsShareTheSetsByCost(t *testing.T) {
	costs := map[string]time.Duration{"a": 9, "b": 5, "c": 4, "d": 0, "e": 0}
	for count, want := range map[int]string{1: "[[a b c d e]]", 2: "[[a d] [b c e]]", 6: "[[a] [b] [c] [d] [e] []]"} {
		var got [][]string
		for index := 1; index <= count; index++ {
			got = append(got, gate.Shard{Index: index, Count: count}.Of(costs))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%d shards: got %v, want %s", count, got, want)
		}
	}
}

func TestMerge(t *testing.T) {
	now := gate.Snapshot{"a": "1", "b": "2"}
	for want, change := range map[string]func(s []gate.ShardRun) []gate.ShardRun{
		"":                  func(s []gate.ShardRun) []gate.ShardRun { return s },
		"no shard's report": func(s []gate.ShardRun) []gate.ShardRun { return nil },
		"missing shard 2/2": func(s []gate.ShardRun) []gate.ShardRun { return s[:1] },
		"doubled":           func(s []gate.ShardRun) []gate.ShardRun { return append(s, s[0]) },
		"other bytes of b":  func(s []gate.ShardRun) []gate.ShardRun { s[1].Read = gate.Snapshot{"a": "1"}; return s },
		"another split":     func(s []gate.ShardRun) []gate.ShardRun { s[1].Shard.Count = 3; return s },
		"reach its end":     func(s []gate.ShardRun) []gate.ShardRun { s[1].Finished = false; return s },
		"not CI's run":      func(s []gate.ShardRun) []gate.ShardRun { s[1].Partial = "--all"; return s },
		"other flags":       func(s []gate.ShardRun) []gate.ShardRun { s[1].Args = []string{"-c", "x"}; return s },
		"no shard ran b":    func(s []gate.ShardRun) []gate.ShardRun { s[1].Sets = nil; return s },
		"1 of 3 tests":      func(s []gate.ShardRun) []gate.ShardRun { s[1].Sets[0].Failed = 1; return s },
	} {
		var shards []gate.ShardRun
		for i, set := range []string{"a", "b"} {
			run := gate.Run{Finished: true, Read: now, Sets: []gate.SetRun{{Name: set, Passed: 1}}}
			shards = append(shards, gate.ShardRun{Shard: gate.Shard{Index: i + 1, Count: 2}, Run: run, From: set})
		}
		if got := gate.Merge(change(shards), []string{"a", "b"}, now).Failure(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
