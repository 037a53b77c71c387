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
	running := StateOf(pid)
	child.Process.Kill()
	child.Wait()
	got := [...]State{running, StateOf(pid), StateOf(os.Getppid()), StateOf(0), StateOf(1 << 30)}
	if want := [...]State{Ours, JustEnded, Foreign, Foreign, Foreign}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
