package replay

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/pids"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/store/suite"
)

// machine relates this machine to the one on which a set was recorded.
func machine(set *suite.Set, site *launch.Site) learn.Machine {
	now, moved := set.Moved(site.Folder, site.Home), false
	for _, name := range set.Config.Hosts() {
		now[name] = site.Host
	}
	for name, current := range now {
		moved = moved || name != current
	}
	id := sha256.Sum256([]byte(site.Host + "\x00" + site.Folder + "\x00" + site.Home))
	m := learn.Machine{ID: hex.EncodeToString(id[:4]), Process: askOnce(site.Process)}
	m.Users = map[string]string{}
	for _, user := range set.Config.Users {
		m.Users[string(user)] = site.User
	}
	if moved {
		var renames []string
		// The longest first, as one name may begin another.
		for _, name := range slices.SortedFunc(maps.Keys(now), func(a, b string) int { return len(b) - len(a) }) {
			renames = append(renames, name, now[name])
		}
		m.Names = strings.NewReplacer(renames...).Replace
	}
	return m
}

// askOnce repeats its latest answer for a moment, as one live number is held against hundreds of mocks in a row.
func askOnce(process func(pid int) pids.State) func(pid int) pids.State {
	var (
		asked int
		at    time.Time
		state pids.State
	)
	return func(pid int) pids.State {
		if pid != asked || time.Since(at) > time.Millisecond {
			asked, state, at = pid, process(pid), time.Now()
		}
		return state
	}
}
