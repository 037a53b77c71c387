//go:build linux && (amd64 || arm64)

// Package reaper runs a command under a seccomp filter, below a small process of our own (a
// subreaper) that adopts its orphans and ends its whole tree when told to, or when we die.
//
// We talk to the reaper over a socket pair. It sends a greeting; we take the filter's listener
// and send a byte, which starts the command. A second byte asks the tree to end, and the end of
// the stream kills it. The reaper exits when the tree is gone, with the command's code.
package reaper

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/env"
	"provenflow/internal/sandbox/tap/seccomp"
)

// name is the reaper's argv[0], as users know it from ps. It is unlike ours, so that killing us by name spares the reaper.
const name = "tap-keeper"

// greeting says where the filter's listener is, or why there is none.
type greeting struct {
	Listener int32
	Errno    int32
	Readable uint64 // an address in the reaper, to try our access to its memory
}

// Spec is a command to run.
type Spec struct {
	Argv   []string
	Env    env.Env
	Output io.Writer
	Filter string // passed to the function given to Main
	// Scratch is a folder that the reaper removes if we die.
	Scratch string
}

// Reaper is a running reaper.
type Reaper struct {
	Calls   *seccomp.Listener
	process *exec.Cmd
	control *os.File
}

// Start starts the command. Its trapped calls wait until Calls is served.
func Start(spec Spec) (*Reaper, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot start the app: %w", err)
	}
	theirs := os.NewFile(uintptr(pair[1]), "control")
	r := &Reaper{control: os.NewFile(uintptr(pair[0]), "control"), process: &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        append([]string{name, spec.Filter, spec.Scratch}, spec.Argv...),
		Dir:         spec.Env.Dir,
		Env:         append([]string{}, spec.Env.Vars...), // nil would mean this process's
		Stdout:      spec.Output,
		Stderr:      spec.Output,
		ExtraFiles:  []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   5 * time.Second, // for an output pipe that was passed out of the tree
	}}
	err = r.process.Start()
	theirs.Close()
	if err != nil {
		r.control.Close()
		return nil, fmt.Errorf("cannot start the app in %q: %w; check that folder, and that /proc is mounted", cmp.Or(spec.Env.Dir, "."), err)
	}
	if err := r.handshake(); err != nil {
		r.Kill()
		r.Wait()
		return nil, err
	}
	return r, nil
}

func (r *Reaper) handshake() error {
	var hello greeting
	if err := binary.Read(r.control, binary.NativeEndian, &hello); err != nil {
		return fmt.Errorf("cannot start the app: the process that watches it ended early: %w", err)
	}
	if hello.Errno != 0 {
		return filterError(unix.Errno(hello.Errno))
	}
	pid := r.PID()
	if _, err := os.Stat(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid)); err != nil {
		return fmt.Errorf("cannot follow the app's processes: %w; use a kernel built with CONFIG_PROC_CHILDREN, and a /proc of this PID namespace", err)
	}
	if err := seccomp.Transfer(unix.ProcessVMReadv, pid, hello.Readable, make([]byte, 1)); err != nil {
		return accessError("process_vm_readv", err)
	}
	fd, err := seccomp.Borrow(pid, int(hello.Listener))
	if err != nil {
		return accessError("pidfd_getfd", err)
	}
	if r.Calls, err = seccomp.Listen(fd); err != nil {
		return err
	}
	_, err = r.control.Write([]byte{0})
	return err
}

func filterError(errno unix.Errno) error {
	next := "it needs Linux 5.10 or later with CONFIG_SECCOMP_FILTER, and in a container a profile that allows the seccomp call"
	if errno == unix.EBUSY {
		next = "another program already traps this process's calls, and Linux allows only one; run this outside it"
	}
	return fmt.Errorf("cannot trap the app's network calls (seccomp: %w): %s", errno, next)
}

func accessError(call string, err error) error {
	next := "in a container add --cap-add SYS_PTRACE; elsewhere set the sysctl kernel.yama.ptrace_scope to 1 or 0"
	if errors.Is(err, unix.ENOSYS) {
		next = "it needs Linux 5.10 or later, and in a container a seccomp profile that allows that call"
	}
	return fmt.Errorf("cannot reach the app's sockets (%s: %w): %s", call, err, next)
}

// PID is the id of the reaper, from which all the command's processes descend.
func (r *Reaper) PID() int { return r.process.Process.Pid }

// Terminate sends SIGTERM to the whole tree.
func (r *Reaper) Terminate() { _, _ = r.control.Write([]byte{0}) }

// Kill sends SIGKILL to the whole tree.
func (r *Reaper) Kill() {
	if raw, err := r.control.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
	}
}

// Wait returns the command's exit code, once its tree is gone and its output is drained.
func (r *Reaper) Wait() int {
	_ = r.process.Wait()
	r.control.Close()
	return exitCode(r.process.ProcessState.Sys().(syscall.WaitStatus))
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
