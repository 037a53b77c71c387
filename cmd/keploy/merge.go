package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"provenflow/gate"
	"provenflow/internal/ops/testrun"
)

var mergeCommand = &command{
	name:     "merge",
	operands: "DIR...",
	summary:  "give the one verdict of the shards whose reports are in these folders",
	example:  "KEPLOY_PROVEN=1 keploy merge shards",
	setUp:    func(*pflag.FlagSet) action { return testrun.Merge },
}

func shardFlag(flags *pflag.FlagSet, shard *gate.Shard) {
	flags.Func("shard", "run part `I/N` of the sets, from 1/N to N/N; keploy merge gives the verdict", func(text string) error {
		index, count, _ := strings.Cut(text, "/")
		shard.Index, _ = strconv.Atoi(index)
		shard.Count, _ = strconv.Atoi(count)
		if shard.Index < 1 || shard.Index > shard.Count || shard.Count > gate.MaxShards {
			return fmt.Errorf("write I/N with I from 1 to N, as in 1/4, and N at most %d", gate.MaxShards)
		}
		return nil
	})
}
