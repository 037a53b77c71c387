package report

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
	return r.folder.writeJSON(shardFile, savedShard{shardVersion, shard})
}

// Shards reads the runs of all shards at or below the folder.
func (r Reports) Shards() (shards []gate.ShardRun, err error) {
	top := r.abs("") + string(filepath.Separator) // so that a link to a folder is followed
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != shardFile {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		path = r.Path(strings.TrimPrefix(path, top))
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
	return shards, r.asGiven(err)
}
