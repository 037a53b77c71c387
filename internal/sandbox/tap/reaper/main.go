//go:build linux && (amd64 || arm64)

package reaper

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const controlFD = 3

// Main runs the reaper and exits, if this process was started as one.
func Main(rules func(filter string) []seccomp.Rule, remove func(scratch string)) {
	if len(os.Args) < 4 || os.Args[0] != name {
		return
	}
	// Only this thread is filtered, and the command inherits the filter from it.
	runtime.LockOSThread()
	unix.CloseOnExec(controlFD)
	control := os.NewFile(controlFD, "control")
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	exit := func(code int) {
		go func() { // on a thread that is not filtered
			if hungUp() {
				remove(os.Args[2])
			}
			unix.Exit(code)
		}()
		select {}
	}
	if !greet(control, rules(os.Args[1])) {
		exit(1)
	}
	t, err := startTree(os.Args[3:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", os.Args[3], err)
		exit(127)
	}
	go func() {
		<-signals
		t.end()
	}()
	go func() {
		for receive(control) {
			t.terminate()
		}
		t.kill()
	}()
	exit(t.reap())
}

// greet installs the filter, and reports whether our parent took its listener.
func greet(control *os.File, rules []seccomp.Rule) bool {
	listener, err := seccomp.Install(rules)
	hello := greeting{Listener: int32(listener), Readable: uint64(uintptr(unsafe.Pointer(&os.Args)))}
	if err != nil {
		errno := unix.EINVAL
		errors.As(err, &errno)
		hello.Errno = int32(errno)
	}
	defer unix.Close(listener)
	return binary.Write(control, binary.NativeEndian, hello) == nil && receive(control)
}

// hungUp reports whether our parent has died. To have the tree killed, it only ends its writing.
func hungUp() bool {
	state := []unix.PollFd{{Fd: controlFD}}
	for _, err := unix.Poll(state, 0); err == unix.EINTR; _, err = unix.Poll(state, 0) {
	}
	return state[0].Revents&unix.POLLHUP != 0
}

func receive(control *os.File) bool {
	_, err := control.Read(make([]byte, 1))
	return err == nil
}

func startTree(argv []string) (*tree, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, err
	}
	pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL},
	})
	return &tree{root: pid}, err
}
