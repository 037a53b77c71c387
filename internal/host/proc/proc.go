// Package proc reads from /proc which process started which.
package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Descendants lists the processes that we started, however indirectly, each before its children.
func Descendants() []int { return below(os.Getpid()) }

func below(pid int) (found []int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(append(found, child), below(child)...)
			}
		}
	}
	return found
}

// IsDescendant reports whether Descendants would list pid. It reads only that process's ancestors.
func IsDescendant(pid int) bool {
	for pid > 1 {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, parent, _ := strings.Cut(string(status), "\nPPid:\t")
		parent, _, _ = strings.Cut(parent, "\n")
		if pid, _ = strconv.Atoi(parent); pid == os.Getpid() {
			return true
		}
	}
	return false
}
