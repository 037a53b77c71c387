//go:build linux

package proc

import (
	"os"
	"os/exec"
	"testing"

	"provenflow/internal/model/pids"
)

func TestStateOf(t *testing.T) {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	self := os.Getpid()
	running, anothers := StateOf(pid, self), StateOf(self, pid)
	child.Process.Kill()
	child.Wait()
	got := [...]pids.State{running, anothers, StateOf(pid, self), StateOf(os.Getppid(), self), StateOf(0, self), StateOf(1<<30, self)}
	if want := [...]pids.State{pids.Ours, pids.Foreign, pids.JustEnded, pids.Foreign, pids.Foreign, pids.Foreign}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
