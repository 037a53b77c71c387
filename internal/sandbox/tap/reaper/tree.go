//go:build linux && (amd64 || arm64)

package reaper

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/proc"
)

// leftoverGrace is how long what a failed command has left behind gets between SIGTERM and SIGKILL.
const leftoverGrace = time.Second

// tree is the command and all that descends from it. Orphans become the reaper's children.
type tree struct {
	root        int // the command, which leads a process group
	terminating atomic.Bool
}

// reap waits until the tree is empty, and returns the command's exit code.
func (t *tree) reap() int {
	code := 0
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if err == unix.ECHILD {
			return code
		}
		if pid != t.root {
			continue
		}
		t.root = 0 // its id may be used again
		code = exitCode(status)
		if code != 0 && !t.terminating.Load() {
			go t.end()
		}
	}
}

func (t *tree) end() {
	t.terminate()
	time.Sleep(leftoverGrace)
	t.kill()
}

// terminate sends each process one SIGTERM, as many take a second to mean "at once".
// It signals whole groups, which also reaches a child that is forked meanwhile.
func (t *tree) terminate() {
	if t.terminating.Swap(true) {
		return
	}
	groups := map[int]bool{}
	for _, pid := range proc.Descendants(os.Getpid()) {
		if group, err := unix.Getpgid(pid); err == nil {
			groups[group] = true
		}
	}
	for group := range groups {
		_ = unix.Kill(-group, unix.SIGTERM)
	}
}

// kill never returns: a process can fork while it is being listed, and the reaper exits once all are reaped.
func (t *tree) kill() {
	for {
		for _, pid := range proc.Descendants(os.Getpid()) {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
