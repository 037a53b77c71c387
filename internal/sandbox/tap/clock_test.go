//go:build linux && (amd64 || arm64)

package tap

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const year = 365 * 24 * time.Hour

// expectTime checks that the next line is a Unix time, read since a real moment on a clock with this offset.
func (r *run) expectTime(since time.Time, offset time.Duration) {
	r.t.Helper()
	got := int64(math.Floor(r.number()))
	if got < since.Add(offset).Unix()-1 || got > time.Now().Add(offset).Unix() {
		r.t.Errorf("the app's time is %v, want about %v; notes: %+v", time.Unix(got, 0), time.Now().Add(offset), r.Notes())
	}
}

func TestEveryRuntimeSeesTheShiftedClock(t *testing.T) {
	need(t, "node", "npm", "make", "java", "javac", python)
	const source = `#include <stdio.h>
#include <sys/time.h>
#include <time.h>
int main(void) {
	struct timespec fine, coarse;
	struct timeval micros;
	time_t stored, seconds = time(&stored);
	if (clock_gettime(CLOCK_REALTIME_COARSE, &coarse) || gettimeofday(&micros, 0) || clock_gettime(CLOCK_REALTIME, &fine)) return 1;
	if (micros.tv_usec >= 1000000 || fine.tv_nsec >= 1000000000 || clock_gettime(-99, &coarse) != -1) return 1;
	printf("%ld\n%ld\n%ld\n%ld\n%ld\n", seconds, stored, coarse.tv_sec, micros.tv_sec, fine.tv_sec);
}`
	const direct = `#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#define clock_gettime(id, t) syscall(SYS_clock_gettime, id, t)
#define gettimeofday(t, zone) syscall(SYS_gettimeofday, t, zone)
#ifdef SYS_time
#define time(t) syscall(SYS_time, t)
#endif
`
	dir := sourceFiles(t,
		"App.java", `class App { public static void main(String[] a) { System.out.println(System.currentTimeMillis() / 1000); } }`,
		"package.json", `{"scripts": {"start": "node -p Date.now\\(\\)/1000"}}`,
		"Makefile", "all: Makefile\n\t@date +%s\n")
	for _, test := range []struct {
		name, command string
		times         int
	}{
		{"Go", "$SELF app now", 1},
		{"Python", python + " -c 'import time; print(time.time())'", 1},
		{"Java", "javac App.java && java App", 1},
		{"npm start", "npm start --silent --offline --no-update-notifier", 1},
		{"make", "make --no-print-directory", 1}, // on a shifted clock it would warn of skew first
		{"glibc", compile(t, "gcc", source), 5},
		{"static glibc", compile(t, "gcc -static", source), 5},
		{"static musl", compile(t, "musl-gcc -static", source), 5},
		{"system calls", compile(t, "gcc", direct+source), 5},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, offset := range []time.Duration{year, -year} {
				since := time.Now()
				r := launch(t, Config{Command: test.command, Dir: dir, Replay: true, Clock: Clock{Offset: offset}})
				for range test.times {
					r.expectTime(since, offset)
				}
				equal(t, r.Notes(), Notes{})
			}
		})
	}
}

func TestRecordingKeepsTheRealClock(t *testing.T) {
	since := time.Now()
	r := launch(t, Config{Command: "$SELF app now", Clock: Clock{Offset: year}})
	r.SetClock(Clock{Offset: year})
	r.expectTime(since, 0)
}

func TestSetClockReachesForkedWorkersOfThatAppAlone(t *testing.T) {
	const script = `
time.time()
if os.fork() == 0:
    while True:
        before = time.monotonic(); pause(); print(time.time()); print(0 <= time.monotonic() - before < 600)`
	since := time.Now()
	r := launchPython(t, Config{Replay: true}, script)
	other := launchPython(t, Config{Replay: true, Clock: Clock{Offset: time.Hour}}, script)
	for _, offset := range []time.Duration{year, -year, 0} {
		resume := r.paused()
		r.SetClock(Clock{Offset: offset})
		resume()
		r.expectTime(since, offset)
		r.expect("True")
		other.paused()()
		other.expectTime(since, time.Hour)
		other.expect("True")
	}
}

func TestTimedWaitsTakeTheirTime(t *testing.T) {
	const source = `#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>
struct timespec deadline;
sem_t sem;
double seconds(struct timespec t) { return t.tv_sec + t.tv_nsec / 1e9; }
void start(clockid_t clock, long millis) {
	clock_gettime(clock, &deadline);
	deadline.tv_nsec += millis * 1000000, deadline.tv_sec += deadline.tv_nsec / 1000000000, deadline.tv_nsec %= 1000000000;
}
void report(char *name, clockid_t clock, int ok) {
	struct timespec now;
	clock_gettime(clock, &now);
	double late = seconds(now) - seconds(deadline);
	printf("%s %s\n", name, !ok ? "failed" : late < 0 ? "early" : late > 30 ? "late" : "on time"), fflush(stdout);
}
void timer(char *name, clockid_t clock) {
	long count;
	int fd = timerfd_create(clock, 0);
	start(clock, 30), timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){{0}, deadline}, 0);
	report(name, clock, read(fd, &count, 8) == 8);
}
void *post(void *unused) { usleep(30000), sem_post(&sem); }
volatile int signals;
void count(int number) { signals++; }
int main(void) {
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
	pthread_t thread;
	sem_init(&sem, 0, 0), pthread_mutex_lock(&mutex);
	start(0, 30), report("sem", 0, sem_timedwait(&sem, &deadline) && errno == ETIMEDOUT);
	start(0, 30), report("cond", 0, pthread_cond_timedwait(&cond, &mutex, &deadline) == ETIMEDOUT);
	start(0, 30), report("sleep", 0, !clock_nanosleep(0, TIMER_ABSTIME, &deadline, 0));
	timer("timerfd", CLOCK_REALTIME), timer("monotonic timerfd", CLOCK_MONOTONIC);
	start(0, 600000), pthread_create(&thread, 0, post, 0), report("woken", 0, !sem_timedwait(&sem, &deadline));
	int failure;
	signal(SIGALRM, count), ualarm(2000, 2000), start(0, 300);
	while ((failure = clock_nanosleep(0, TIMER_ABSTIME, &deadline, 0)) == EINTR) {}
	ualarm(0, 0), report("interrupted", 0, !failure && signals);
	start(0, 600000), puts("waiting"), fflush(stdout), sem_timedwait(&sem, &deadline);
}`
	for _, compiler := range []string{"gcc -pthread", "musl-gcc -static"} {
		program := compile(t, compiler, source)
		for _, offset := range []time.Duration{year, -year} {
			r := launch(t, Config{Command: program, Replay: true, Clock: Clock{Offset: offset}})
			r.expect("sem on time", "cond on time", "sleep on time", "timerfd on time", "monotonic timerfd on time",
				"woken early", "interrupted on time", "waiting")
			time.Sleep(10 * time.Millisecond)
			r.Stop(longWait)
			equal(t, r.ExitCode(), 143)
			equal(t, r.Notes(), Notes{})
		}
	}
}

func TestRuntimesTimersTakeTheirTime(t *testing.T) {
	need(t, "node", "java", python)
	dir := sourceFiles(t, "App.java", `class App { public static void main(String[] a) throws Exception {
  long start = System.nanoTime();
  Thread.sleep(50);
  java.util.concurrent.locks.LockSupport.parkUntil(System.currentTimeMillis() + 52);
  System.out.println((System.nanoTime() - start) / 1e9);
}}`, "app.py", `import multiprocessing, threading, time
start = time.monotonic()
threading.Event().wait(0.05), multiprocessing.Semaphore(0).acquire(timeout=0.05)
print(time.monotonic() - start)`, "app.js", `const start = performance.now()
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50)
setTimeout(() => console.log((performance.now() - start) / 1000), 50)`)
	for _, command := range []string{"java App.java", python + " app.py", "node app.js"} {
		for _, offset := range []time.Duration{year, -year} {
			if took := launch(t, Config{Command: command, Dir: dir, Replay: true, Clock: Clock{Offset: offset}}).number(); took < 0.09 {
				t.Errorf("%s, shifted by %v: two waits of 0.05 s took %v s", command, offset, took)
			}
		}
	}
}

func TestGoRunKeepsItsBuildCache(t *testing.T) {
	need(t, "go")
	// The app is itself named go, and still gets the shifted clock.
	dir := sourceFiles(t, "go.go", "package main\nimport \"time\"\nfunc main() { println(time.Now().Unix()) }\n")
	cache := t.TempDir()
	env := []string{"GOCACHE=" + cache, "GOFLAGS=", "GOTOOLCHAIN=local", "CGO_ENABLED=0"}
	warm := exec.Command("go", "run", "go.go")
	warm.Dir, warm.Env = dir, append(os.Environ(), env...)
	must(warm.CombinedOutput())
	state := func() (entries []string) {
		for _, path := range must(filepath.Glob(cache + "/*/*")) {
			entries = append(entries, fmt.Sprint(path, must(os.Stat(path)).ModTime()))
		}
		return append(entries, string(must(os.ReadFile(cache+"/trim.txt"))))
	}
	before := strings.Join(state(), "\n")
	for _, offset := range []time.Duration{year, -year} {
		since := time.Now()
		launch(t, Config{Command: "go run go.go", Dir: dir, Env: env, Replay: true, Clock: Clock{Offset: offset}}).expectTime(since, offset)
		if strings.Join(state(), "\n") != before {
			t.Errorf("shifted by %v, go changed its cache", offset)
		}
	}
}

func TestProgramThatWeMayNotInspectIsNoted(t *testing.T) {
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, "hidden"), must(os.ReadFile(must(os.Executable()))), 0o111))
	r := launch(t, Config{Command: fmt.Sprint("./hidden app dial tcp 127.0.0.1:", freePort()), Dir: dir, Replay: true})
	receive(t, r.Done())
	notes := r.Notes()
	if !strings.HasPrefix(fmt.Sprint(notes.Unfrozen), "[hidden: ") || !strings.Contains(fmt.Sprint(notes.Denied), "hidden was refused the network") {
		t.Errorf("got notes %+v", notes)
	}
	equal(t, len(notes.Unfrozen), 1)
}

func BenchmarkSetClock(b *testing.B) {
	r := launch(b, Config{Command: "sleep 600", Replay: true})
	for b.Loop() {
		r.SetClock(Clock{Offset: year})
	}
}

// readers read the wall clock through the vDSO and by system calls. For each signal they print whether a thousand
// readings in microseconds went forward, the last of them, and how far both clocks moved meanwhile.
func readers(t *testing.T, test func(*testing.T, Config)) {
	const source = `#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
long micros(clockid_t clock) { struct timespec t; READ(clock, &t); return t.tv_sec * 1000000 + t.tv_nsec / 1000; }
int main(void) {
	sigset_t go;
	int signal;
	for (sigemptyset(&go), sigaddset(&go, SIGUSR1), sigprocmask(SIG_BLOCK, &go, 0);;) {
		printf("%d\n", getpid()), fflush(stdout), sigwait(&go, &signal);
		long start = micros(CLOCK_MONOTONIC), first = micros(CLOCK_REALTIME), last = first, forward = 1;
		for (int i = 0; i < 1000; i++) { long next = micros(CLOCK_REALTIME); forward &= next > last; last = next; }
		printf("%ld\n%f\n%f\n%f\n", forward, last / 1e6, (last - first) / 1e6, (micros(CLOCK_MONOTONIC) - start) / 1e6);
	}
}`
	for name, read := range map[string]string{"vDSO": "clock_gettime(id, t)", "system calls": "syscall(SYS_clock_gettime, id, t)"} {
		t.Run(name, func(t *testing.T) {
			test(t, Config{Command: compile(t, "gcc", "#define READ(id, t) "+read+"\n"+source), Replay: true})
		})
	}
}

func (r *run) expectBetween(what string, least, most float64) {
	r.t.Helper()
	if got := r.number(); got < least || got > most {
		r.t.Errorf("%s is %f, want %f to %f", what, got, least, most)
	}
}

func TestPastItsLimitTheClockCreeps(t *testing.T) {
	readers(t, func(t *testing.T, config Config) {
		const limit = 1_700_000_000
		config.Clock = Clock{Offset: time.Until(time.Unix(limit+102, 4e8)), Limit: time.Unix(limit, 0)}
		r := launch(t, config)
		r.paused()()
		r.expect("1")
		r.expectBetween("the time", limit+0.1, limit+0.2)
		r.expectBetween("the wall clock's advance", 0.001, 0.1)
	})
}

func TestASlowMachineStaysSlowAndUsesMoreProcessorTime(t *testing.T) {
	r := launchPython(t, Config{Replay: true}, `import resource
def used(): return resource.getrusage(resource.RUSAGE_SELF).ru_utime
start, before = time.monotonic(), used(); print(used() - before)
while time.monotonic() < start + 3.5 * 3600: pass
start = used(); print(used() - start)`)
	if usual := r.number(); usual > 0.05 {
		t.Errorf("doing nothing used %v s", usual)
	}
	r.SetClock(Clock{SlowReadings: 3, SlowStep: time.Hour, SlowEvery: time.Millisecond})
	if slow := r.number(); slow < 0.09 {
		t.Errorf("doing nothing slowly used %v s", slow)
	}
}

func TestSlowReadingsMoveBothClocks(t *testing.T) {
	readers(t, func(t *testing.T, config Config) {
		const hour = 3600
		r := launch(t, config)
		for _, steps := range []float64{5, 0, 3} {
			resume, now := r.paused(), float64(time.Now().Unix())
			r.SetClock(Clock{SlowReadings: int(steps), SlowStep: time.Hour})
			resume()
			r.line()
			r.expectBetween("the time", now+steps*hour, now+steps*hour+100)
			r.expectBetween("the wall clock's advance", max(steps-2, 0)*hour, max(steps-2, 0)*hour+100)
			r.expectBetween("the monotonic clock's advance", max(steps-1, 0)*hour, max(steps-1, 0)*hour+100)
		}
	})
}

func TestNoReaderSeesHalfOfASetting(t *testing.T) {
	// The offset of one with the limit of the other gives a time far from both.
	settings := []Clock{{Offset: -year, Limit: time.Now().Add(-year)}, {Offset: year, Limit: time.Now().Add(year)}}
	r := launchPython(t, Config{Replay: true, Clock: settings[0]}, fmt.Sprintf(`
end = time.monotonic() + 1
print(all(min(abs(now - %d), abs(now - %d)) < 600 for now in iter(lambda: time.monotonic() < end and time.time(), False)))`, settings[0].Limit.Unix(), settings[1].Limit.Unix()))
	for i := 0; len(r.lines) == 0; i++ {
		r.SetClock(settings[i%3%2])
	}
	r.expect("True")
}

func TestWhileTheClockCreepsWaitsTakeTheirTimeAndFilesAgree(t *testing.T) {
	setting := Clock{Offset: -year, Limit: time.Now().Add(-year - time.Hour)}
	r := launchPython(t, Config{Replay: true, Clock: setting}, `import multiprocessing
signal.signal(signal.SIGALRM, lambda *_: None)
for every in 0, 0.01:
    signal.setitimer(signal.ITIMER_REAL, every, every)
    start = time.monotonic(); multiprocessing.Semaphore(0).acquire(timeout=0.1); print(time.monotonic() - start)
signal.setitimer(signal.ITIMER_REAL, 0)
with open("file", "w") as f: f.write("x")
print(time.time() - os.stat("file").st_mtime)`)
	r.expectBetween("a wait", 0.099, 30)
	r.expectBetween("a wait with signals", 0.099, 30)
	r.expectBetween("a new file's age", 0, 0.1)
}
