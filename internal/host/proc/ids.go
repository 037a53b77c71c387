package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// SmallIDs is how many process ids the kernel hands out only once, when a machine or a container starts.
const SmallIDs = 300

// SkipSmallIDs uses them up. A replay can tell a process id in the app's output from a count only if it is larger.
func SkipSmallIDs() {
	for range SmallIDs - lastNumberIn("/proc/loadavg") {
		_, _ = os.StartProcess("", nil, &os.ProcAttr{}) // it fails after it has been given an id
	}
}

// State is what can be told of a process id.
type State int

const (
	Foreign   State = iota
	JustEnded       // it was one of the latest to be handed out, to us or not, and is gone
	Ours            // one of the app's
)

// StateOf says whose an id is. root is the first process of the app, or 0 if that has ended.
func StateOf(pid, root int) State {
	const latest = 200 // ids back from the newest; a wider window would take more plain numbers for ids
	if inTree(pid, root) {
		return Ours
	}
	last, limit := lastNumberIn("/proc/loadavg"), lastNumberIn("/proc/sys/kernel/pid_max")
	if last < pid && last >= SmallIDs {
		last += limit - SmallIDs // the ids may have wrapped
	}
	if _, err := os.Stat(fmt.Sprint("/proc/", pid)); err != nil && pid > 0 && pid < limit && pid <= last && last-pid < latest {
		return JustEnded
	}
	return Foreign
}

func lastNumberIn(file string) int {
	text, _ := os.ReadFile(file)
	n, _ := strconv.Atoi(strings.TrimSpace(string(text[strings.LastIndexByte(string(text), ' ')+1:])))
	return n
}
