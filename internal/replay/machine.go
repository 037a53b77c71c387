package replay

import (
	"os"
	"strings"
	"time"

	"provenflow/internal/learn"
	"provenflow/internal/proc"
	"provenflow/internal/suite"
)

// machine relates this machine to the one on which a set was recorded.
func machine(recorded suite.Config, process func(pid int) proc.State) learn.Machine {
	host, _ := os.Hostname()
	folder, _ := os.Getwd()
	var renames []string
	for _, pair := range [][]string{{string(recorded.Folder), folder}, {string(recorded.Host), host}} {
		if pair[0] != "" && pair[0] != pair[1] {
			renames = append(renames, pair...)
		}
	}
	m := learn.Machine{Process: askOnce(process)}
	if len(renames) > 0 {
		m.Names = strings.NewReplacer(renames...).Replace
	}
	return m
}

// askOnce repeats its latest answer for a moment, as one live number is held against hundreds of mocks in a row.
func askOnce(process func(pid int) proc.State) func(pid int) proc.State {
	var (
		asked int
		at    time.Time
		state proc.State
	)
	return func(pid int) proc.State {
		if pid != asked || time.Since(at) > time.Millisecond {
			asked, state, at = pid, process(pid), time.Now()
		}
		return state
	}
}
