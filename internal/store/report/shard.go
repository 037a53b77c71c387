package report

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"provenflow/gate"
)

const (
	shardFile    = "shard.json"
	shardVersion = 1
)

type savedShard struct {
	Version int `json:"version"`
	gate.ShardRun
}

// SaveShard writes what keploy merge needs of this run.
func (r *Run) SaveShard(shard gate.ShardRun) error {
	return Reports(r.Dir).writeJSON(shardFile, savedShard{shardVersion, shard})
}

// FindShards reads the runs of all shards at or below a folder.
func FindShards(dir string) (shards []gate.ShardRun, err error) {
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != shardFile {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var saved savedShard
		if err := json.Unmarshal(data, &saved); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if s := saved.Shard; saved.Version != shardVersion || s.Index < 1 || s.Index > s.Count || s.Count > gate.MaxShards {
			return fmt.Errorf("%s is not a shard's report that this keploy reads", path)
		}
		saved.From = filepath.Dir(path)
		shards = append(shards, saved.ShardRun)
		return nil
	})
	return shards, err
}
