//go:build linux

package proc

import (
	"os"
	"os/exec"
	"testing"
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
	got := [...]State{running, anothers, StateOf(pid, self), StateOf(os.Getppid(), self), StateOf(0, self), StateOf(1<<30, self)}
	if want := [...]State{Ours, Foreign, JustEnded, Foreign, Foreign, Foreign}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
