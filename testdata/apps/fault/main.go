// Fault runs a program, and breaks its Nth write to a file below the current folder,
// logs and temporary trust stores aside.
//
//	fault kill|full N PROGRAM [ARG...]
//
// kill ends it with SIGKILL before the write. full lets half of the write through, and no file grow past
// that size. It counts over all threads, which strace does not. The exit code is the program's, or 77 if it wrote less.
// With ONLY set, it counts just the files that have that in their name.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

const (
	getSyscallInfo = 0x420e
	exitKill       = 1 << 20
	atSyscall      = syscall.SIGTRAP | 0x80
	onEntry        = 1
)

type syscallInfo struct {
	op     uint8
	_      [23]byte
	number uint64
	args   [6]uint64
}

func main() {
	runtime.LockOSThread() // a tracer is one thread
	kind, left := os.Args[1], must(strconv.Atoi(os.Args[2]))
	cmd := exec.Command(os.Args[3], os.Args[4:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Ptrace: true}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT)
	must(0, cmd.Start())
	pid := cmd.Process.Pid
	go func() { cmd.Process.Signal(<-interrupts) }()
	var status syscall.WaitStatus
	must(syscall.Wait4(pid, &status, 0, nil))
	must(0, syscall.PtraceSetOptions(pid, syscall.PTRACE_O_TRACECLONE|syscall.PTRACE_O_TRACESYSGOOD|exitKill))
	for thread := pid; thread != pid || status.Stopped(); thread = must(syscall.Wait4(-1, &status, syscall.WALL, nil)) {
		pass := status.StopSignal()
		if pass == atSyscall {
			if file, size := writing(thread); file != "" && strings.Contains(file, os.Getenv("ONLY")) {
				if left--; left == 0 {
					strike(kind, pid, file, size)
				}
			}
		}
		if pass == atSyscall || pass == syscall.SIGTRAP || pass == syscall.SIGSTOP {
			pass = 0
		}
		if status.Stopped() {
			syscall.PtraceSyscall(thread, int(pass))
		}
	}
	switch {
	case left > 0:
		os.Exit(77)
	case status.Signaled():
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(status.ExitStatus())
}

// writing returns the file, if any, to which a stopped thread is about to write.
func writing(thread int) (file string, size uint64) {
	var info syscallInfo
	syscall.Syscall6(syscall.SYS_PTRACE, getSyscallInfo, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if info.op != onEntry || info.number != syscall.SYS_WRITE || info.args[2] == 0 {
		return "", 0
	}
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, info.args[0]))
	if file, below := strings.CutPrefix(path, must(syscall.Getwd())+"/"); below && !strings.HasSuffix(file, ".log") && !strings.Contains(file, "keploy-ca-") {
		return file, info.args[2]
	}
	return "", 0
}

func strike(kind string, pid int, file string, size uint64) {
	fmt.Println("fault:", kind, "at", file)
	if kind == "kill" {
		must(0, syscall.Kill(pid, syscall.SIGKILL))
		return
	}
	room := uint64(must(os.Stat(file)).Size()) + size/2
	limit := syscall.Rlimit{Cur: room, Max: room}
	if _, _, errno := syscall.Syscall6(syscall.SYS_PRLIMIT64, uintptr(pid), syscall.RLIMIT_FSIZE, uintptr(unsafe.Pointer(&limit)), 0, 0, 0); errno != 0 {
		log.Fatal(errno)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
