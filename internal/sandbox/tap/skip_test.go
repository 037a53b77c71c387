//go:build linux && (amd64 || arm64)

package tap

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/proc"
)

// settle waits until the app has nothing to do.
func (r *run) settle() {
	r.t.Helper()
	for start := time.Now(); r.Busy(); time.Sleep(time.Millisecond) {
		if time.Since(start) > longWait {
			r.t.Fatal("the app stays busy", r.rest())
		}
	}
}

// pass skips time on both clocks, in steps, and lets the app act after each.
func (r *run) pass(setting *Clock, total, step time.Duration) {
	r.t.Helper()
	for r.settle(); total > 0; total -= step {
		setting.Offset += step
		r.SetClock(*setting)
		r.Skip(step)
		r.settle()
	}
}

// expectMinute skips a minute, and checks that count waits, each of which prints its length in seconds, end just then.
func (r *run) expectMinute(setting *Clock, count int) {
	r.t.Helper()
	start := time.Now()
	r.pass(setting, 55*time.Second, 5*time.Second)
	r.pass(setting, 4*time.Second, time.Second)
	r.pass(setting, time.Second, 250*time.Millisecond)
	for range count {
		line, seconds := r.line(), 0.0
		if fmt.Sscan(line, &seconds); seconds < 60 || seconds > 61+time.Since(start).Seconds() || time.Since(start) > 45*time.Second {
			r.t.Errorf("after %v, a wait of 60 s printed %q", time.Since(start), line)
		}
	}
	equal(r.t, r.Notes(), Notes{})
}

func TestSkipEndsEveryKindOfWait(t *testing.T) {
	const source = `#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>
#define MINUTE &(struct timespec){60}
struct timespec in(clockid_t clock) { struct timespec t; clock_gettime(clock, &t); t.tv_sec += 60; return t; }
double now(clockid_t clock) { struct timespec t; clock_gettime(clock, &t); return t.tv_sec + t.tv_nsec / 1e9; }
int timer(clockid_t clock, int flags, struct itimerspec spec) { int fd = timerfd_create(clock, 0); timerfd_settime(fd, flags, &spec, 0); return fd; }
long ticks(int fd) { long n = 0; read(fd, &n, 8); return n; }
int quiet[2];
int timesOut(long kind) {
	struct timespec mono = in(CLOCK_MONOTONIC), wall = in(CLOCK_REALTIME), boot = in(CLOCK_BOOTTIME);
	struct pollfd p = {quiet[0], POLLIN, -1};
	struct epoll_event event;
	int word = 0, fd;
	fd_set set;
	sigset_t signals;
	sem_t sem;
	FD_ZERO(&set); FD_SET(quiet[0], &set); sigemptyset(&signals), sem_init(&sem, 0, 0);
	switch (kind) {
	case 0: return !syscall(SYS_futex, &word, 128, 0, MINUTE) || errno == ETIMEDOUT;
	case 1: return syscall(SYS_futex, &word, 128 | 9, 0, &mono, 0, -1) && errno == ETIMEDOUT;
	case 2: return sem_timedwait(&sem, &wall) && errno == ETIMEDOUT;
	case 3: return !syscall(SYS_nanosleep, MINUTE, 0);
	case 4: return !clock_nanosleep(CLOCK_REALTIME, 0, MINUTE, 0);
	case 5: return !clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &mono, 0);
	case 6: return !clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &boot, 0);
	case 7: return !clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &wall, 0);
	case 8: return !poll(&p, 1, 60000) && !p.revents;
	case 9: return !ppoll(&p, 1, MINUTE, &signals) && !p.revents;
	case 10: return !select(quiet[0] + 1, &set, 0, 0, &(struct timeval){60}) && !FD_ISSET(quiet[0], &set);
	case 11: return !pselect(quiet[0] + 1, &set, 0, 0, MINUTE, &signals) && !FD_ISSET(quiet[0], &set);
	case 12: return !epoll_wait(epoll_create(1), &event, 1, 60000);
	case 13: return !epoll_pwait(epoll_create(1), &event, 1, 60000, &signals);
	case 14: return !syscall(441, epoll_create(1), &event, 1, MINUTE, 0, 0) || errno == ENOSYS && !sleep(60); // epoll_pwait2
	case 15: return sigtimedwait(&signals, 0, MINUTE) && errno == EAGAIN;
	case 16: return ticks(timer(CLOCK_MONOTONIC, 0, (struct itimerspec){{0}, {60}})) == 1;
	case 17: return ticks(timer(CLOCK_MONOTONIC, TFD_TIMER_ABSTIME, (struct itimerspec){{0}, mono})) == 1;
	case 18: return ticks(timer(CLOCK_REALTIME, TFD_TIMER_ABSTIME, (struct itimerspec){{0}, wall})) == 1;
	case 19: return fd = timer(CLOCK_MONOTONIC, 0, (struct itimerspec){{19}, {19}}), !sleep(60) && ticks(fd) == 3;
	}
}
void *measure(void *kind) {
	clockid_t clock = (clockid_t[]){CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME, CLOCK_MONOTONIC_COARSE}[(long)kind % 4];
	double start = now(clock), allowance = (long)kind % 2 * 0.02; // these two may lag
	int ok = timesOut((long)kind);
	printf("%f for kind %ld\n", ok ? now(clock) - start + allowance : -1, (long)kind), fflush(stdout);
}
int main(void) {
	pthread_t all[20];
	for (pipe(quiet);;) {
		for (long kind = 0; kind < 20; kind++) pthread_create(all + kind, 0, measure, (void *)kind);
		puts("waiting"), fflush(stdout);
		for (long kind = 0; kind < 20; kind++) pthread_join(all[kind], 0);
	}
}`
	for _, compiler := range []string{"gcc -pthread", "musl-gcc -static"} {
		setting := Clock{Offset: -year}
		r := launch(t, Config{Command: compile(t, compiler, source), Replay: true, Clock: setting})
		for range 2 { // the second time, the monotonic clocks are ahead from the start
			r.expect("waiting")
			r.expectMinute(&setting, 20)
		}
	}
}

func TestSkipFiresRuntimesTimers(t *testing.T) {
	need(t, "node", "java", "ruby", "php", python)
	dir := sourceFiles(t, "App.java", `class App {
  interface Wait { void run() throws Exception; }
  public static void main(String[] a) {
    for (Wait wait : new Wait[] {() -> Thread.sleep(60000), () -> new java.util.concurrent.Semaphore(0).tryAcquire(60, java.util.concurrent.TimeUnit.SECONDS),
        () -> java.nio.channels.Selector.open().select(60000), () -> java.util.concurrent.locks.LockSupport.parkUntil(System.currentTimeMillis() + 60002)})
      new Thread(() -> {
        long start = System.nanoTime();
        try { wait.run(); } catch (Exception e) { e.printStackTrace(); }
        System.out.println((System.nanoTime() - start) / 1e9);
      }).start();
    System.out.println("waiting");
}}`, "app.py", `import asyncio, os, select, threading, time
def measure(wait): start = time.monotonic(); wait(60); os.write(1, b"%f\n" % (time.monotonic() - start))
for wait in time.sleep, threading.Event().wait, lambda s: asyncio.run(asyncio.sleep(s)), lambda s: select.select([], [], [], s):
    threading.Thread(target=measure, args=[wait]).start()
print("waiting")`, "app.js", `const start = performance.now()
setTimeout(() => console.log((performance.now() - start + 1) / 1000), 60000) // its timers count whole milliseconds
console.log("waiting")`, "app.rb", `$stdout.sync = true
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
waits = [-> { sleep 60 }, -> { IO.select(nil, nil, nil, 60) }, -> { (m = Mutex.new).synchronize { ConditionVariable.new.wait(m, 60) } }]
threads = waits.map { |wait| Thread.new { start = now; wait.call; print "#{now - start}\n" } }
puts "waiting"
threads.each(&:join)`, "app.php", `<?php $start = hrtime(true); echo "waiting\n"; sleep(60); echo (hrtime(true) - $start) / 1e9, "\n";`)
	for command, waits := range map[string]int{"$SELF app sleep": 1, "node app.js": 1, python + " app.py": 4, "java App.java": 4, "ruby app.rb": 3, "php app.php": 1} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			setting := Clock{Offset: -year}
			r := launch(t, Config{Command: command, Dir: dir, Replay: true, Clock: setting})
			r.expect("waiting")
			r.expectMinute(&setting, waits)
		})
	}
}

func TestAWaitThatIsNotYetDueEndsOnTheAppsClock(t *testing.T) {
	r := launchPython(t, Config{Replay: true}, `import threading
for wait in time.sleep, threading.Event().wait, lambda s: select.select([], [], [], s), lambda s: select.epoll().poll(s):
    start = time.monotonic(); print("waiting"); wait(600.2); print(time.monotonic() - start)
    start = time.monotonic(); wait(0.001); print(time.monotonic() - start)`)
	for range 4 {
		r.expect("waiting")
		r.settle()
		r.Skip(10 * time.Minute)
		for _, want := range []float64{600.2, 0.001} {
			if took := r.number(); took < want || took > want+30 {
				t.Errorf("a wait of %v s took %v s", want, took)
			}
		}
	}
}

// Threads that are woken all the time meet every moment of a skip.
func TestSkipsNeverEndAWaitEarly(t *testing.T) {
	const source = `#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int word;
sem_t sem;
long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1000000000 + t.tv_nsec; }
void *waiter(void *kind) {
	for (;;) {
		long start = now(), end = start + 100000000, failed;
		struct timespec length = {0, 100000000}, deadline = {end / 1000000000, end % 1000000000}, wall = {time(0) + 2};
		if (kind == (void *)0) failed = syscall(SYS_futex, &word, 128, 0, &length);
		if (kind == (void *)1) failed = syscall(SYS_futex, &word, 128 | 9, 0, &deadline, 0, -1);
		if (kind == (void *)2) failed = syscall(SYS_futex, &word, 128, 0, &length), sem_post(&sem);
		if (kind == (void *)3) failed = sem_timedwait(&sem, &wall);
		if (failed && (errno != ETIMEDOUT || now() < end)) printf("kind %p: errno %d after %ld ns\n", kind, errno, now() - start), fflush(stdout);
	}
}
int main(void) {
	pthread_t thread;
	for (long i = 0; i < 8; i++) pthread_create(&thread, 0, waiter, (void *)(i % 4));
	puts("waiting"), fflush(stdout);
	for (;;) usleep(now() % 300), syscall(SYS_futex, &word, 128 | 1, 3);
}`
	r := launch(t, Config{Command: compile(t, "gcc -pthread", source), Replay: true})
	r.expect("waiting")
	for start := time.Now(); time.Since(start) < 2*time.Second; time.Sleep(50 * time.Microsecond) {
		r.Skip(70 * time.Millisecond)
	}
	equal(t, r.rest(), "")
	equal(t, r.Notes(), Notes{})
}

func TestADeadlineSurvivesAStop(t *testing.T) {
	r := launchPython(t, Config{Replay: true}, `import threading
pause()
if child := os.fork():
    time.sleep(0.2); os.kill(child, signal.SIGSTOP); os.waitpid(child, os.WUNTRACED); os.kill(child, signal.SIGCONT); print("waiting"); os.wait()
else:
    start = time.monotonic(); threading.Event().wait(60); print(time.monotonic() - start)`)
	resume := r.paused()
	r.Skip(time.Hour)
	resume()
	r.expect("waiting")
	r.expectMinute(&Clock{}, 1)
}

func TestBuildToolsDoNotSkip(t *testing.T) {
	r := launch(t, Config{Command: "mkdir bin; cp /bin/sleep bin/make; echo waiting; bin/make 600 & sleep 600; sleep 600; echo slept; wait; echo made", Dir: t.TempDir(), Replay: true})
	r.expect("waiting")
	r.pass(&Clock{}, time.Hour, 10*time.Minute)
	r.expect("slept")
	select {
	case line := <-r.lines:
		t.Errorf("got %q", line)
	case <-time.After(100 * time.Millisecond):
	}
}

func TestBusyLastsUntilTheWorkIsDone(t *testing.T) {
	// The work passes between threads, new processes and trapped calls. Its last step shows in the folder.
	r := launchPython(t, Config{Replay: true}, `import queue, subprocess, threading
there, back = queue.Queue(), queue.Queue()
def echo():
    while True: back.put(there.get())
threading.Thread(target=echo).start()
s = server(("", 8080))
print("waiting")
while True:
    time.sleep(60)
    for i in range(300): there.put(i); back.get(); os.stat(".")
    subprocess.run("(env true; true) | cat", shell=True)
    done = server(("", 8081)); time.sleep(60); done.close()`)
	r.expect("waiting")
	listens := func() bool {
		found := r.listeners.matching(func(l listener) bool { return l.asked.Port() == 8081 })
		return len(found) > 0 && !isRefused(found[0].real.String())
	}
	for i := range 20 {
		r.settle()
		for r.Skip(time.Minute); r.Busy(); {
		}
		equal(t, listens(), i%2 == 0)
	}
}

// get asks the app for a page, on a new connection.
func (r *run) get(port int, path string) string {
	r.t.Helper()
	conn, err := r.Dial(r.t.Context(), port)
	if err != nil {
		r.t.Fatal(err, r.rest())
	}
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(longWait))
	fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", path)
	reply, err := io.ReadAll(conn)
	head, body, _ := strings.Cut(string(reply), "\r\n\r\n")
	if err != nil || !strings.Contains(head, http.StatusText(http.StatusOK)) {
		r.t.Fatalf("got %q, %v%s", reply, err, r.rest())
	}
	return body
}

// preforkServers run on port 8080, and answer with the id of the worker that took the connection.
func preforkServers(t *testing.T, test func(*testing.T, *run)) {
	fpm := "php-fpm"
	if found, _ := filepath.Glob("/usr/sbin/php-fpm*"); found != nil { // Debian's has its version in its name
		fpm = found[0]
	}
	need(t, "gunicorn", "puma", "/usr/sbin/nginx", fpm)
	dir := sourceFiles(t, "app.py", `import os
def app(environ, start): start("200 OK", []); return [b"%d" % os.getpid()]`,
		"config.ru", `run ->(env) { [200, {}, [Process.pid.to_s]] }`,
		"index.php", `<?php echo $_SERVER["WORKER"];`,
		"fpm.conf", "[global]\nerror_log = fpm.log\n[www]\nlisten = 127.0.0.1:9000\npm = dynamic\npm.max_children = 3\npm.min_spare_servers = 1\npm.max_spare_servers = 2\n",
		"nginx.conf", `daemon off; pid nginx.pid; worker_processes 3; events {}
http {
  access_log off; client_body_temp_path .; fastcgi_temp_path .; proxy_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
  server { listen 8080; root .; location / {
    fastcgi_pass 127.0.0.1:9000; fastcgi_param SCRIPT_FILENAME $realpath_root/index.php; fastcgi_param REQUEST_METHOD GET; fastcgi_param WORKER $pid;
  } }
}`)
	for name, command := range map[string]string{
		"gunicorn":         "gunicorn -w 3 -b 127.0.0.1:8080 app:app",
		"gunicorn threads": "gunicorn -w 3 --threads 2 -b 127.0.0.1:8080 app:app",
		"puma":             "puma -w 3 -b tcp://127.0.0.1:8080",
		"nginx":            fpm + ` -p "$PWD" -y fpm.conf && /usr/sbin/nginx -e stderr -p "$PWD" -c nginx.conf`,
	} {
		t.Run(name, func(t *testing.T) {
			r := launch(t, Config{Command: command, Dir: dir, Replay: true, Clock: Clock{Offset: -year}})
			for r.listening().port != 8080 {
			}
			test(t, r)
		})
	}
}

func TestServersSurviveSkips(t *testing.T) {
	preforkServers(t, func(t *testing.T, r *run) {
		r.get(8080, "/")
		r.settle()
		processes := func() []int { return slices.Sorted(slices.Values(proc.Descendants(r.PID()))) }
		setting := Clock{Offset: -year}
		r.pass(&setting, 5*time.Second, time.Second)
		before := processes()
		for _, step := range []time.Duration{time.Second, 5 * time.Second} {
			r.pass(&setting, 3*time.Minute, step)
			r.get(8080, "/")
		}
		if after := processes(); !slices.Equal(before, after) {
			t.Errorf("the processes were %v, and are %v%s", before, after, r.rest())
		}
		equal(t, r.Notes().Unfrozen, nil)
	})
}

func TestShortSleepsStayShortAfterASkip(t *testing.T) {
	r := launchPython(t, Config{Replay: true}, `import threading
pause()
for wait in time.sleep, threading.Event().wait:
    took = []
    for i in range(50): start = time.monotonic(); wait(0.001); took.append(time.monotonic() - start)
    print(min(took))`)
	resume := r.paused()
	r.Skip(time.Hour)
	resume()
	r.expectBetween("the shortest sleep", 0.001, 0.005)
	r.expectBetween("the shortest wait", 0.001, 0.005)
}

func TestWithoutPtraceTimersRunInRealTime(t *testing.T) {
	output := must(exec.Command(must(os.Executable()), "app", "skip-without-ptrace").CombinedOutput())
	equal(t, string(output), "True\n[the app: its timers run in real time, as ptrace is denied: in a container, add --cap-add SYS_PTRACE]\n")
}

func skipWithoutPtrace([]string) {
	deny(unix.SYS_PTRACE)
	const script = "import time; start = time.monotonic(); [time.sleep(0.01) for _ in range(10)]; print(time.monotonic() - start < 600)"
	app := must(Start(Config{Argv: []string{python, "-c", script}, Replay: true, Output: os.Stdout, Network: &world{}}))
	for app.PID() != 0 {
		app.Skip(time.Hour)
		time.Sleep(time.Millisecond)
	}
	app.Stop(0)
	fmt.Println(app.Notes().Unfrozen)
}
