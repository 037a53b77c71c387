//go:build linux && (amd64 || arm64)

package tap

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"provenflow/internal/tap/seccomp"
)

// Copies of an app that run side by side share its files. A copy is ended
// before it changes one, so that none ever sees what another did.

// change is a system call that changes a file, by the places of its arguments.
type change struct {
	nr        int
	dir, path int // dir is absent if the path counts from the working folder; with no path, dir is the file
	flags     int // absent unless it opens the file
	kind      changeKind
}

const absent = -1

type changeKind int

const (
	alters  changeKind = iota
	creates            // or fails, if the file is there
	removes            // or fails, if it is not
)

var changes = append([]change{
	{unix.SYS_OPENAT, 0, 1, 2, alters},
	{unix.SYS_TRUNCATE, absent, 0, absent, alters},
	{unix.SYS_MKDIRAT, 0, 1, absent, creates},
	{unix.SYS_MKNODAT, 0, 1, absent, creates},
	{unix.SYS_SYMLINKAT, 1, 2, absent, creates},
	{unix.SYS_LINKAT, 2, 3, absent, creates},
	{unix.SYS_UNLINKAT, 0, 1, absent, removes},
	{unix.SYS_RENAMEAT, 0, 1, absent, removes},
	{unix.SYS_RENAMEAT, 2, 3, absent, alters},
	{unix.SYS_RENAMEAT2, 0, 1, absent, removes},
	{unix.SYS_RENAMEAT2, 2, 3, absent, alters},
	{unix.SYS_FCHMODAT, 0, 1, absent, alters},
	{unix.SYS_FCHMODAT2, 0, 1, absent, alters},
	{unix.SYS_FCHMOD, 0, absent, absent, alters},
	{unix.SYS_UTIMENSAT, 0, 1, absent, alters},
	{unix.SYS_FLOCK, 0, absent, absent, alters},
}, olderChanges...)

func changeRules() []seccomp.Rule {
	// Its flags are out of a filter's sight, and its callers fall back on openat.
	rules := []seccomp.Rule{{Nr: unix.SYS_OPENAT2, Then: seccomp.Skip(unix.ENOSYS)}}
	for _, c := range changes {
		rule := seccomp.Rule{Nr: c.nr, Then: seccomp.Trap}
		if c.flags != absent {
			rule.If = append(rule.If, seccomp.Has(c.flags, unix.O_WRONLY|unix.O_RDWR|unix.O_CREAT|unix.O_TRUNC))
		}
		if c.nr == unix.SYS_FLOCK { // shared locks do not keep each other out
			rule.If = append(rule.If, seccomp.Has(1, unix.LOCK_EX))
		}
		rules = append(rules, rule)
	}
	return rules
}

// answerChange reports false for a call that changes no file.
func (a *App) answerChange(call *seccomp.Call) (result seccomp.Result, ok bool) {
	for _, c := range changes {
		if c.nr != int(call.Nr) {
			continue
		}
		ok = true
		if c.flags != absent && call.Int(c.flags)&unix.O_TMPFILE == unix.O_TMPFILE { // it has no name
			continue
		}
		if c.flags != absent && call.Int(c.flags)&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL {
			c.kind = creates
		}
		path, err := c.readPath(call)
		if err != nil {
			path = "a file whose name cannot be read"
		}
		if err != nil || !a.mayChange(path, c.kind) {
			return a.endBefore(path), true
		}
	}
	return seccomp.Continue, ok
}

func (c change) readPath(call *seccomp.Call) (string, error) {
	if c.path == absent || c.nr == unix.SYS_UTIMENSAT && call.Args[c.path] == 0 {
		return os.Readlink(call.Proc("fd/" + strconv.Itoa(call.Int(c.dir))))
	}
	var name []byte
	// No read crosses into a page that may not be there.
	const piece = 256
	for at := call.Args[c.path]; !slices.Contains(name, 0); at += piece - at%piece {
		more := make([]byte, piece-at%piece)
		if len(name) > unix.PathMax {
			return "", unix.ENAMETOOLONG
		} else if err := call.Read(at, more); err != nil {
			return "", err
		}
		name = append(name, more...)
	}
	path := string(name[:bytes.IndexByte(name, 0)])
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	from := "cwd"
	if c.dir != absent && call.Int(c.dir) != unix.AT_FDCWD {
		from = "fd/" + strconv.Itoa(call.Int(c.dir))
	}
	dir, err := os.Readlink(call.Proc(from))
	return filepath.Join(dir, path), err
}

// runtimeCaches are written by runtimes and build tools, which expect company there.
var runtimeCaches = []string{"/__pycache__/", "/hsperfdata_", "/go-build/", "/go/telemetry/", "/.npm/", "/node-compile-cache/"}

func (a *App) mayChange(path string, kind changeKind) bool {
	nameless := strings.HasSuffix(path, " (deleted)") || strings.HasPrefix(path, "pipe:[") || strings.HasPrefix(path, "socket:[")
	if nameless || isUnder(path, []string{"/dev/", "/proc/"}) && !isUnder(path, []string{"/dev/shm/"}) ||
		slices.ContainsFunc(runtimeCaches, func(cache string) bool { return strings.Contains(path+"/", cache) }) {
		return true
	}
	_, err := os.Lstat(path)
	futile := kind == creates && err == nil || kind == removes && os.IsNotExist(err)
	path = canonical(path)
	// A generated name in the temporary folder is this copy's own.
	if dir, name := filepath.Split(path); kind == creates && os.IsNotExist(err) && filepath.Clean(dir) == canonical(os.TempDir()) && strings.ContainsAny(name, "0123456789") {
		a.seat.claim(path)
	}
	owner := a.seat.company.ownerOf(path)
	return owner == a.seat || owner == nil && futile
}

// endBefore kills the app, which is left in its call so that it cannot act on a refusal.
func (a *App) endBefore(changed string) seccomp.Result {
	a.shared.add(changed)
	a.keeper.Kill()
	<-a.done
	return seccomp.Status(unix.EROFS)
}
