package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"provenflow/internal/model/pids"
)

// SkipSmallIDs uses up the small ids. A replay can tell a process id in the app's output from a count only if it is larger.
func SkipSmallIDs() {
	for range pids.Small - lastNumberIn("/proc/loadavg") {
		_, _ = os.StartProcess("", nil, &os.ProcAttr{}) // it fails after it has been given an id
	}
}

// StateOf says whose an id is. root is the first process of the app, or 0 if that has ended.
func StateOf(pid, root int) pids.State {
	const latest = 200 // ids back from the newest; a wider window would take more plain numbers for ids
	if inTree(pid, root) {
		return pids.Ours
	}
	last, limit := lastNumberIn("/proc/loadavg"), lastNumberIn("/proc/sys/kernel/pid_max")
	if last < pid && last >= pids.Small {
		last += limit - pids.Small // the ids may have wrapped
	}
	if _, err := os.Stat(fmt.Sprint("/proc/", pid)); err != nil && pid > 0 && pid < limit && pid <= last && last-pid < latest {
		return pids.JustEnded
	}
	return pids.Foreign
}

func lastNumberIn(file string) int {
	text, _ := os.ReadFile(file)
	n, _ := strconv.Atoi(strings.TrimSpace(string(text[strings.LastIndexByte(string(text), ' ')+1:])))
	return n
}
