package replay

import (
	"os"
	"strconv"
	"strings"

	"provenflow/internal/learn"
	"provenflow/internal/suite"
)

// machine relates this machine to the one on which a set was recorded.
func machine(recorded suite.Config) learn.Machine {
	host, _ := os.Hostname()
	folder, _ := os.Getwd()
	var renames []string
	for _, pair := range [][]string{{string(recorded.Folder), folder}, {string(recorded.Host), host}} {
		if pair[0] != "" && pair[0] != pair[1] {
			renames = append(renames, pair...)
		}
	}
	m := learn.Machine{Runs: descendant}
	if len(renames) > 0 {
		m.Names = strings.NewReplacer(renames...).Replace
	}
	return m
}

// descendant reports whether we started the process, however indirectly.
func descendant(pid int) bool {
	for pid > 1 {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		_, parent, _ := strings.Cut(string(status), "\nPPid:\t")
		parent, _, _ = strings.Cut(parent, "\n")
		if pid, _ = strconv.Atoi(parent); pid == os.Getpid() {
			return true
		}
	}
	return false
}
