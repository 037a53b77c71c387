//go:build linux && (amd64 || arm64)

package tap

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestExitCodes(t *testing.T) {
	for command, want := range map[string]int{
		"true":               0,
		"exit 3":             3,
		"no-such-program":    127,
		"kill -SEGV $$":      139,
		"sleep 600 & exit 4": 4, // a failure ends the rest
		"cat":                0, // stdin is empty
	} {
		r := launch(t, Config{Command: command, Dir: t.TempDir()})
		receive(t, r.Done())
		if got := r.ExitCode(); got != want {
			t.Errorf("%s: got %d, want %d", command, got, want)
		}
	}
}

func TestOutputIsWholeAtDone(t *testing.T) {
	var output bytes.Buffer
	dir := t.TempDir()
	app := must(Start(Config{Command: `head -c 300000 /dev/zero; echo "$A $PWD" >&2`, Dir: dir, Env: []string{"A=b"}, Output: &output, Network: &world{}}))
	defer app.Stop(0)
	receive(t, app.Done())
	if want := string(make([]byte, 300000)) + "b " + dir + "\n"; output.String() != want {
		t.Errorf("got %d bytes, want %d", output.Len(), len(want))
	}
}

// daemon leaves behind a process in a session of its own, which ignores SIGTERM and prints its id.
const daemon = `setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &`

func isAlive(pid int) bool { return unix.Kill(pid, 0) == nil }

func TestDaemonIsNotDoneUntilStopKillsIt(t *testing.T) {
	r := launch(t, Config{Command: daemon})
	pid := int(r.number())
	select {
	case <-r.Done():
		t.Fatal("done while the daemon runs")
	case <-time.After(100 * time.Millisecond):
	}
	r.Stop(20 * time.Millisecond)
	equal(t, isAlive(pid), false)
	r.Stop(time.Hour)
}

func TestStopGivesEveryProcessItsGrace(t *testing.T) {
	r := launchPython(t, Config{}, `
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
if os.fork() == 0: os.setsid(); print("ready")
signal.sigwait([signal.SIGTERM]); time.sleep(0.1); os.write(1, b"tidied\n")`)
	r.expect("ready")
	r.Stop(longWait)
	r.expect("tidied", "tidied")
}

func TestAppHasItsOwnSession(t *testing.T) {
	r := launchPython(t, Config{}, "print(os.getsid(0))")
	if int(r.number()) == must(unix.Getsid(0)) {
		t.Error("the terminal's Ctrl+C would reach the app")
	}
}

func TestTreeEndsWhenWeAreKilled(t *testing.T) {
	cmd := exec.Command(must(os.Executable()), "app", "tap", daemon)
	output := must(cmd.StdoutPipe())
	check(cmd.Start())
	var pid int
	must(fmt.Fscan(bufio.NewReader(output), &pid))
	check(cmd.Process.Kill())
	cmd.Wait()
	for limit := time.Now().Add(10 * time.Second); isAlive(pid); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			unix.Kill(pid, unix.SIGKILL)
			t.Fatal("the daemon outlived us")
		}
	}
}

func TestStopReleasesEverything(t *testing.T) {
	count := func() (descriptors, goroutines int) {
		return len(must(os.ReadDir("/proc/self/fd"))), runtime.NumGoroutine()
	}
	cycle := func(replay bool) {
		neverCloses := &world{connect: func(Addr, dialer) (func(net.Conn), error) {
			return func(conn net.Conn) { fmt.Fprintln(conn) }, nil
		}}
		port := freePort()
		r := launch(t, Config{Replay: replay, Network: neverCloses, Command: fmt.Sprintf(
			"$SELF app dial tcp 127.0.0.1:%d; $SELF app dial unix @gone; $SELF app serve :%[1]d", port)})
		r.listening()
		must(r.Dial(t.Context(), port))
		r.Stop(time.Second)
	}
	cycle(true)
	time.Sleep(200 * time.Millisecond)
	descriptors, goroutines := count()
	cycle(true)
	cycle(false)
	for limit := time.Now().Add(5 * time.Second); ; time.Sleep(time.Millisecond) {
		d, g := count()
		if d <= descriptors && g <= goroutines {
			return
		}
		if time.Now().After(limit) {
			t.Fatalf("left over: %d descriptors, %d goroutines", d-descriptors, g-goroutines)
		}
	}
}

// tapWithout starts an app where one system call fails, as under a container's profile.
func tapWithout(args []string) {
	deny(must(strconv.Atoi(args[0])))
	_, err := Start(Config{Command: "echo the app ran", Output: os.Stdout, Network: &world{}})
	fmt.Println(err)
}

// deny makes a system call fail in this process and all that it starts.
func deny(nr int) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(nr), Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
}

func TestStartNamesWhatIsMissing(t *testing.T) {
	for nr, want := range map[int]string{
		unix.SYS_SECCOMP:          "a profile that allows the seccomp call",
		unix.SYS_PIDFD_GETFD:      "--cap-add SYS_PTRACE",
		unix.SYS_PROCESS_VM_READV: "kernel.yama.ptrace_scope",
	} {
		got := string(must(exec.Command(must(os.Executable()), "app", "tap-without", fmt.Sprint(nr)).CombinedOutput()))
		if !strings.Contains(got, want) || strings.Contains(got, "the app ran") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := launch(t, Config{Command: "$SELF app tap true"}).line(); !strings.Contains(got, "run this outside it") {
		t.Errorf("inside another tap: %q", got)
	}
	if _, err := Start(Config{Command: "true", Dir: "/no/such/folder"}); err == nil || !strings.Contains(err.Error(), "/no/such/folder") {
		t.Errorf("in a missing folder: %v", err)
	}
}

// BenchmarkRound is what a judging round pays for the tap: start a Go server, reach it and stop it.
func BenchmarkRound(b *testing.B) {
	port := freePort()
	command := fmt.Sprintf("%s app serve 127.0.0.1:%d", must(os.Executable()), port)
	b.Run("tapped", func(b *testing.B) {
		for b.Loop() {
			r := launch(b, Config{Command: command, Replay: true})
			r.greeting(r.listening().port)
			r.Stop(time.Second)
		}
	})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.Command("sh", "-c", "exec "+command)
			check(cmd.Start())
			for isRefused(fmt.Sprint("127.0.0.1:", port)) {
				unix.Nanosleep(&unix.Timespec{Nsec: 100_000}, nil)
			}
			cmd.Process.Kill()
			cmd.Wait()
		}
	})
}
