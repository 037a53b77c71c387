package testenv

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const nobody = 65534

// Command is exec.Command, but runs the program as nobody when we are root.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		cmd.Dir = "/" // ours may be closed to that user
	}
	return cmd
}

// Share gives a file or folder to the user that [Command] runs as.
func Share(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

// TempDir is like t.TempDir, but belongs to the user that [Command] runs as, and has a path short enough for a Unix socket.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "testenv")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	check(t, Share(dir))
	return dir
}

// run runs a program to its end, as [Command] does, and fails the test with its output if it fails.
func run(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}
