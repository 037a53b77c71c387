// Package proc reads from /proc which process started which, and so tells an app's processes from
// those of another app that we run.
package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Descendants lists the processes that one has started, however indirectly, each before its children.
func Descendants(pid int) (found []int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(append(found, child), Descendants(child)...)
			}
		}
	}
	return found
}

// inTree reports whether pid is root or descends from it. It reads only that process's ancestors.
func inTree(pid, root int) bool {
	for pid > 1 {
		if pid == root {
			return true
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		pid, _ = Field(status, "PPid")
	}
	return false
}

// Field is the number on a "name: number" line of an entry such as status. Of several numbers it gives the last; a leading 0 means octal.
func Field(entry []byte, name string) (int, error) {
	_, rest, _ := strings.Cut("\n"+string(entry), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseInt(line[strings.LastIndexAny(line, " \t")+1:], 0, 0)
	return int(value), err
}
