//go:build linux && (amd64 || arm64)

package threads

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/proc"
)

// Thread is one thread of a process.
type Thread struct{ PID, TID int }

// Status is what the scheduler says of a thread.
type Status struct {
	State    byte // as ps shows it; 0 if the thread is gone
	Switches int  // how often it has gone to sleep. While that stays the same, so does its wait.
}

// Asleep reports whether the thread is in a wait that a signal would end.
func (s Status) Asleep() bool { return s.State == 'S' }

// working reports whether the thread runs, could run, waits for a disk or is held by a tracer.
func (s Status) working() bool { return s.State == 'R' || s.State == 'D' || s.State == 't' }

// Proc is the path of an entry in the thread's /proc folder.
func (t Thread) Proc(name string) string {
	return "/proc/" + strconv.Itoa(t.PID) + "/task/" + strconv.Itoa(t.TID) + "/" + name
}

// open returns -1, from which nothing can be read, if it fails.
func (t Thread) open(name string) int {
	fd, _ := unix.Open(t.Proc(name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
}

// Read returns an entry in the thread's /proc folder, or nothing.
func (t Thread) Read(name string) []byte {
	fd := t.open(name)
	defer unix.Close(fd)
	return reread(fd, make([]byte, pageSize))
}

// pageSize is how much of a long entry the kernel gives at once.
const pageSize = 4096

// reread has the kernel make an entry's text anew. A short one is returned in buf.
func reread(fd int, buf []byte) (text []byte) {
	for {
		n, err := unix.Pread(fd, buf, int64(len(text)))
		switch {
		case err != nil:
			return nil
		case n < pageSize/2 && text == nil:
			return buf[:n]
		case n == 0:
			return text
		}
		text = append(text, buf[:n]...)
	}
}

// Status reads the thread's status.
func (t Thread) Status() Status { return ParseStatus(t.Read("status")) }

// ParseStatus reads a status entry.
func ParseStatus(entry []byte) Status {
	_, state, found := bytes.Cut(entry, []byte("\nState:\t"))
	if !found {
		return Status{}
	}
	switches, _ := proc.Field(state, "voluntary_ctxt_switches")
	return Status{state[0], switches}
}

// stateIn finds the state in a stat entry, behind the program's name.
func stateIn(stat []byte) Status {
	if at := bytes.LastIndexByte(stat, ')') + 2; at > 1 && at < len(stat) {
		return Status{State: stat[at]}
	}
	return Status{}
}

func list(pid int) (all []Thread) {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, entry := range entries {
		if tid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, Thread{pid, tid})
		}
	}
	return all
}

// Working reports whether any of a process's threads has work to do.
func Working(pid int) bool {
	return slices.ContainsFunc(list(pid), func(t Thread) bool { return stateIn(t.Read("stat")).working() })
}
