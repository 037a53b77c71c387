//go:build linux && (amd64 || arm64)

package tap

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/host/files"
)

// describeTree is all that a replay must leave as it was.
func describeTree(dir string) (lines []string) {
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		info, content := must(entry.Info()), []byte(nil)
		if info.Mode().IsRegular() {
			content = must(os.ReadFile(path))
		} else if info.Mode()&fs.ModeNamedPipe != 0 { // it is used as it is
			return err
		}
		lines = append(lines, fmt.Sprint(path, info.Mode(), info.ModTime(), string(content)))
		return err
	}))
	return lines
}

// compareWithDisk runs a command in a replay and then as it is, each on what setUp makes, and wants the same output.
func compareWithDisk(t *testing.T, setUp, command string, scripts ...string) {
	t.Helper()
	dir := must(filepath.EvalSymlinks(sourceFiles(t, scripts...)))
	shell := func(line string) string {
		run := exec.Command("sh", "-c", line)
		run.Dir = dir
		out, err := run.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	shell(setUp)
	before, scratch := describeTree(dir), t.TempDir()
	r := launch(t, Config{Command: command, Dir: dir, Replay: true, Files: files.Spec{Scratch: scratch}})
	var got []string
	for line := range r.lines {
		got = append(got, line)
	}
	r.Stop(0)
	if diff := cmp.Diff(before, describeTree(dir)); diff != "" {
		t.Fatalf("the replay changed the disk:\n%s", diff)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSuffix(shell(command), "\n"), "\n"), got); diff != "" {
		t.Errorf("on the disk (-) and in a replay (+):\n%s", diff)
	}
}

const randomCalls = `import errno, os, random, stat, sys
random.seed(int(sys.argv[1]))
top = os.getcwd()
def name():
    path = "/".join(random.choice("abcl") for _ in range(random.choice([1, 1, 2, 2, 3])))
    return random.choice(["", "", "./", top + "/work/", "../work/"]) + path
def write(path, flags):
    fd = os.open(path, flags, 0o666)
    try: return os.write(fd, b"%d " % random.randrange(99))
    finally: os.close(fd)
def through(path, act):
    fd = os.open(path, os.O_RDONLY)
    try: return act(fd)
    finally: os.close(fd)
def inside(path):
    os.chdir(path)
    try: return os.getcwd(), sorted(os.listdir()), sorted(os.listdir("..")), os.path.exists("../a"), os.readlink("/proc/self/cwd")
    finally: os.chdir(top + "/work")
def look(s): return stat.filemode(s.st_mode), 0 if stat.S_ISDIR(s.st_mode) else s.st_size
def chmod(target):
    if stat.S_ISREG(os.stat(target).st_mode): os.chmod(target, random.choice([0o600, 0o755]))
calls = [
    lambda p: write(p, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), lambda p: write(p, os.O_WRONLY | os.O_APPEND), lambda p: write(p, os.O_RDWR),
    lambda p: write(p, os.O_WRONLY | os.O_CREAT | os.O_EXCL), lambda p: open(p).read(), lambda p: sorted(os.listdir(p)), os.mkdir, os.mkdir, os.rmdir, os.unlink,
    lambda p: os.rename(p, name()), lambda p: os.link(p, name(), follow_symlinks=False), lambda p: os.symlink(random.choice(["a", "b/c", top + "/work/c"]), p),
    os.readlink, lambda p: look(os.stat(p)), lambda p: look(os.lstat(p)), lambda p: look(os.stat(p + "/")), lambda p: os.truncate(p, 2), chmod, lambda p: through(p, chmod),
    lambda p: through(p, lambda fd: os.mkdir("c", dir_fd=fd)), lambda p: through(p, lambda fd: os.unlink("a", dir_fd=fd)), inside, lambda p: os.access(p, os.W_OK),
    lambda p: (os.utime(p, (5, 5)), os.path.isdir(p) or os.stat(p).st_mtime), lambda p: os.umask(random.choice([0, 0o077])) and None,
]
os.chdir("work")
for step in range(400):
    call, path = random.randrange(len(calls)), name()
    try: print(step, call, path, calls[call](path))
    except OSError as e: print(step, call, path, "fails")
for folder, folders, names in sorted(os.walk(".")):
    print(folder, sorted(folders), [(n, look(os.lstat(folder + "/" + n))) for n in sorted(names)])
`

func TestRandomCallsOnFiles(t *testing.T) {
	need(t, python)
	const setUp = `mkdir -p work/a/b work/b/c/a work/a/l && cd work && for f in c a/a a/c a/b/a b/a b/c/c; do echo $f > $f; done && ln -s a l && ln -s ../c b/l`
	for seed := range 12 {
		compareWithDisk(t, setUp, fmt.Sprint(python, " -B calls.py ", seed), "calls.py", randomCalls)
	}
}

func TestProgramsOnCopies(t *testing.T) {
	for name, command := range map[string]string{
		"a program that was just written":   `mkdir -p new && cp /bin/echo new/say && new/say hello && printf '#!/bin/sh\ncat "$(dirname "$0")/../old/file"\n' > new/script && chmod +x new/script && new/script`,
		"a program that was replaced":       `printf '#!/bin/sh\necho second\n' > old/tool && old/tool && rm old/tool && { old/tool 2>/dev/null || echo gone; }`,
		"a tree copied, moved and removed":  `cp -a old copy && mv old moved && find . -type f | sort && rm -r moved copy && ls`,
		"an archive":                        `tar cf all.tar old && mkdir out && tar xf all.tar -C out && cat out/old/file && stat -c %Y out/old/file`,
		"a folder too large for one call":   `cd old && seq -f a-long-name-%g 3000 | xargs touch && ls | wc -l && cd .. && rm -r old && ls`,
		"a write through /proc":             `exec 3< old/file && echo more >> /proc/self/fd/3 && echo again >> /proc/self/cwd/old/file && cat old/file && echo out > /dev/stdout`,
		"a write through a link":            `ln -s "$PWD/old" here && echo more >> here/file && cat old/file && realpath here/file`,
		"pipes, new and old":                `mkfifo new; for p in new old/pipe; do echo through > $p & cat $p; done`,
		"a lock on a file that is not ours": `flock -n old/file sh -c 'flock -n old/file true || echo held' && flock -n old/file echo free`,
	} {
		t.Run(name, func(t *testing.T) {
			compareWithDisk(t, `mkdir old && echo content > old/file && touch -d @1000 old/file && mkfifo old/pipe && printf '#!/bin/sh\necho first\n' > old/tool && chmod +x old/tool`, command)
		})
	}
}

func TestALockedFileKeepsItsPosition(t *testing.T) {
	need(t, python)
	compareWithDisk(t, "echo read unread > file", python+" -B app.py", "app.py", `import fcntl, os
fd = os.open("file", os.O_RDONLY); os.read(fd, 5)
fcntl.flock(fd, fcntl.LOCK_EX)
print(os.read(fd, 99))`)
}

func TestSocketsAndUnnamedFilesOnCopies(t *testing.T) {
	need(t, python)
	compareWithDisk(t, "touch stale.sock", python+" -B app.py", "app.py", `import os, socket
os.unlink("stale.sock")
server = socket.socket(socket.AF_UNIX); server.bind(os.path.abspath("stale.sock")); server.listen()
client = socket.socket(socket.AF_UNIX); client.connect("stale.sock"); client.send(b"stream")
print(server.accept()[0].recv(9), server.getsockname(), client.getpeername(), sorted(os.listdir()))
try: socket.socket(socket.AF_UNIX).bind("stale.sock")
except OSError as e: print(e.errno)
a, b = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
a.bind("a.sock"); b.bind("b.sock"); b.sendto(b"datagram", "a.sock")
data, sender = a.recvfrom(9); a.sendto(data, sender); print(b.recv(9))
fd = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o600); os.write(fd, b"named later")
os.link(f"/proc/self/fd/{fd}", "named", dst_dir_fd=os.open(".", os.O_RDONLY)); print(open("named").read())
`)
}

func TestAReadOnlyReplayEndsBeforeItsFirstChange(t *testing.T) {
	dir := must(filepath.EvalSymlinks(sourceFiles(t, "file", "kept")))
	before := describeTree(dir)
	r := launch(t, Config{Command: "mkdir -p . && rm -f nothing && echo > /dev/null && cat file && echo && echo lost > file; echo survived", Dir: dir, Replay: true, Files: files.Spec{ReadOnly: true}})
	r.expect("kept")
	<-r.Done()
	if rest, wrote := r.rest(), r.Notes().Wrote; rest != "" || !cmp.Equal(wrote, []string{dir + "/file"}) || !cmp.Equal(before, describeTree(dir)) {
		t.Errorf("the app went on with %q, and was to write %q", rest, wrote)
	}
}

// BenchmarkTrappedStat times a call that the view lets through, as most of an app's start-up is.
func BenchmarkTrappedStat(b *testing.B) {
	need(b, python)
	for name, config := range map[string]Config{"untrapped": {Replay: true, Files: files.Spec{ReadOnly: true}}, "replay": {Replay: true}, "recording": {}} {
		b.Run(name, func(b *testing.B) {
			r := launchPython(b, config, fmt.Sprintf("print(0)\nfor _ in range(%d): os.stat(os.__file__)\nprint(1)", b.N))
			r.line()
			b.ResetTimer()
			r.line()
		})
	}
}

func TestAWrittenFileIsDatedByTheAppsClock(t *testing.T) {
	since := time.Now()
	r := launchPython(t, Config{Replay: true, Clock: Clock{Offset: -year}}, `
with open("first", "w") as f: f.write("x")
print(os.stat("first").st_mtime)
with open("second", "w") as f: f.write("x")
pause()
print(os.fstat(os.open("second", os.O_RDONLY)).st_mtime)
with open("first", "a") as f: f.write("x")
os.rename("first", "third")
print(os.stat("third").st_mtime)`)
	r.expectTime(since, -year)
	resume := r.paused()
	r.SetClock(Clock{Offset: year})
	resume()
	r.expectTime(since, -year)
	r.expectTime(since, year)
}

func TestAChildsEndFailsNoCallOnAFile(t *testing.T) {
	launch(t, Config{Command: `for i in $(seq 500); do /bin/true & for j in 1 2 3 4 5 6 7 8 9; do [ -e /bin ] || echo interrupted; done; done; wait; echo done`}).expect("done")
}

func TestWritesThroughAMappingAreSeen(t *testing.T) {
	r := launchPython(t, Config{Replay: true}, `import mmap
with open("counter", "w+b") as f: f.truncate(1); counter = mmap.mmap(f.fileno(), 1)
for digit in b"12": counter[0] = digit; time.sleep(0.05); pause()`)
	for _, want := range []string{"1", "2"} {
		resume := r.paused()
		effects := must(r.Sample(files.Query{})).Effects
		equal(t, effects[len(effects)-1].Call.Request.Get("value").Text, want)
		resume()
	}
}
