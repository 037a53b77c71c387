package files

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"provenflow/internal/call"
	"provenflow/internal/files/sqlite"
	"provenflow/internal/tree"
)

// database is the kind of a file whose rows are compared. No Entry has it.
const database Kind = "database"

// maxMapped is the size of the largest mapped file that is read again at each sample.
const maxMapped = 64 << 20

// file is one file that a Tracker follows.
type file struct {
	path, name string
	active     bool
	mapped     bool
	changed    bool
	told       time.Time // when the tap last did
	awaited    bool      // no change has been seen since
	appendOnly bool      // it was never opened in another way
	replaced   bool      // since the last sample
	chmodded   bool

	now    state
	image  sqlite.Image
	stamps stamps
	// A further write might not change the stamps of the file and its log, or of the file itself.
	unsettled, mainUnsettled bool
}

// state is enough of a file to tell whether it changed.
type state struct {
	kind Kind
	mode fs.FileMode
	size int64
	sum  [sha256.Size]byte // not kept up while it is only appended to
}

// stamp changes with each write, unless that comes within one tick of the kernel's clock.
type stamp struct {
	found    Kind // empty if nothing is there
	mode     fs.FileMode
	size     int64
	modified int64 // which anyone can set
	changed  int64
}

var kinds = map[uint32]Kind{unix.S_IFREG: File, unix.S_IFDIR: Folder, unix.S_IFLNK: Link}

type stamps struct{ main, log stamp }

func stampOf(real string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(real, &stat) != nil {
		return stamp{}
	}
	kind, known := kinds[uint32(stat.Mode)&unix.S_IFMT]
	if !known {
		kind = OnDisk
	}
	return stamp{kind, fs.FileMode(stat.Mode).Perm(), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

func (t *Tracker) stampsOf(f *file) stamps {
	is := stamps{main: stampOf(t.disk.Real(f.path))}
	if f.now.kind == database {
		is.log = stampOf(t.disk.Real(f.path + "-wal"))
	}
	return is
}

func (s stamp) recent() bool {
	tick := 15 * time.Millisecond
	if s.changed%int64(time.Second) == 0 { // the file system keeps whole seconds
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.changed)).Abs() < tick
}

func (s stamp) kind() Kind { return cmp.Or(s.found, Absent) }

func (f *file) note(how How) {
	f.told, f.unsettled, f.awaited = time.Now(), true, true
	switch how {
	case Writing:
		f.appendOnly = false
	case Replacing, Reserving:
		f.appendOnly, f.replaced = false, true
	case ChangeMode:
		f.chmodded = true
	}
}

// begin takes the file's state before its first change.
func (f *file) begin(real, log string) {
	main := stampOf(real)
	f.stamps, f.now = stamps{main: main}, state{kind: main.kind(), mode: main.mode}
	if f.now.kind == File && isDatabase(real) {
		f.now.kind = database
		f.image, _ = readImage(real, log, sqlite.Image{})
		f.stamps.log, f.mainUnsettled = stampOf(log), main.recent()
	} else {
		f.now, _ = readState(real, main)
	}
}

// readState also returns the start of the content.
func readState(real string, s stamp) (state, string) {
	now := state{kind: s.kind(), mode: s.mode}
	switch now.kind {
	case Link:
		target, _ := os.Readlink(real)
		now.sum = sha256.Sum256([]byte(target))
		return now, target
	case File:
		var text strings.Builder
		hash := sha256.New()
		if in, err := os.Open(real); err == nil {
			defer in.Close()
			now.size, _ = io.Copy(io.MultiWriter(hash, &text), io.LimitReader(in, min(s.size, maxText+1)))
			if s.size > now.size {
				more, _ := io.Copy(hash, in)
				now.size += more
			}
		}
		hash.Sum(now.sum[:0])
		return now, text.String()
	}
	return now, ""
}

// sample adds the file's changes to the pending effects.
func (f *file) sample(t *Tracker) (changed, busy bool) {
	real, is := t.disk.Real(f.path), t.stampsOf(f)
	if is == f.stamps && !f.unsettled && !(f.mapped && is.main.size <= maxMapped) {
		return false, false
	}
	at := time.Unix(0, max(is.main.changed, is.log.changed))
	if at.Before(f.told) || at.After(time.Now()) {
		at = f.told
	}
	if f.mapped {
		at = time.Now()
	}
	unsettled := is.main.recent() || is.log.recent()
	switch {
	case is.main.kind() == File && isDatabase(real):
		changed, busy = f.sampleRows(t, is, at)
	case is.main.kind() == File && f.appendOnly && f.now.kind != database && is.main.size > f.now.size:
		changed = f.sampleEnd(t, real, is.main, at)
	case is.main.kind() == File && f.appendOnly && is.main.size == f.now.size && f.now.kind == File && !f.chmodded:
	default:
		changed = f.sampleWhole(t, real, is.main, at)
	}
	if f.unsettled = unsettled || busy; !busy {
		f.stamps, f.chmodded, f.awaited = is, false, f.awaited && !changed
		// While recording, the tap tells of a change before the kernel has made it.
		f.unsettled = f.unsettled || f.awaited && time.Since(f.told) < 15*time.Millisecond
		f.replaced = f.replaced && !changed && f.unsettled
	}
	return changed, busy
}

// sampleEnd gives an effect for each of a few new lines, which then need not come in the same batches in a replay.
func (f *file) sampleEnd(t *Tracker, real string, is stamp, at time.Time) bool {
	in, err := os.Open(real)
	if err != nil {
		return false
	}
	defer in.Close()
	var text strings.Builder
	hash := sha256.New()
	_, _ = io.Copy(hash, io.TeeReader(io.NewSectionReader(in, f.now.size, min(is.size-f.now.size, maxText+1)), &text))
	_, _ = io.Copy(hash, io.NewSectionReader(in, f.now.size+int64(text.Len()), is.size-f.now.size-int64(text.Len())))
	if f.now.size == 0 {
		t.pending.drop(subject{name: f.name}) // its making, which the lines imply
	}
	const mostLines = 20
	switch lines := slices.Collect(strings.Lines(text.String())); {
	case !isText(text.String()):
		t.pending.add(f.name, effect(FileProtocol, "append", f.name, digestField(hash.Sum(nil))), at)
	case len(lines) > mostLines:
		t.pending.add(f.name, effect(FileProtocol, "append", f.name, contentField(f.name, text.String())), at)
	default:
		for _, line := range lines {
			t.pending.add(f.name, effect(FileProtocol, "append", f.name, contentField(f.name, line)), at)
		}
	}
	f.now = state{kind: File, mode: is.mode, size: is.size}
	return true
}

func (f *file) sampleWhole(t *Tracker, real string, is stamp, at time.Time) bool {
	was := f.now
	now, text := readState(real, is)
	// Writing the same content again is a write too.
	rewritten := f.replaced && now.kind == File && is != f.stamps.main
	if f.now, f.image = now, (sqlite.Image{}); !f.chmodded {
		was.mode = now.mode
	}
	if now == was && !rewritten {
		return false
	}
	if was.kind == database {
		t.pending.dropRows(f.name)
	}
	s := subject{name: f.name}
	c := t.pending.effects[s]
	if c == nil {
		c = &change{before: was}
	}
	c.rewritten = c.rewritten || rewritten
	if made, counts := t.wholeEffect(f, c, text); counts {
		t.pending.put(s, c, made, at)
	} else {
		t.pending.drop(s)
	}
	return true
}

func (t *Tracker) wholeEffect(f *file, c *change, text string) (_ call.Call, counts bool) {
	before, now := c.before, f.now
	sameContent := before.kind == now.kind && before.sum == now.sum
	switch {
	case now.kind == Absent:
		return effect(FileProtocol, "remove", f.name), before.kind != Absent && before.kind != OnDisk
	case now.kind == Link:
		return effect(FileProtocol, "link", f.name, tree.Str(text).As("to")), !sameContent
	case sameContent && !c.rewritten:
		return effect(FileProtocol, "chmod", f.name, tree.Str(fmt.Sprintf("%04o", now.mode.Perm())).As("mode")), before.mode != now.mode
	case now.kind == Folder:
		// Whether a folder has to be made first depends on the checkout, so only one that is left empty counts.
		return effect(FileProtocol, "mkdir", f.name), t.serving && len(t.disk.Names(f.path)) == 0
	case now.size == 0 && before.kind == Absent && f.appendOnly && !t.serving:
		return call.Call{}, false // its lines will count
	case now.size > maxText:
		return effect(FileProtocol, "write", f.name, digestField(now.sum[:])), true
	}
	return effect(FileProtocol, "write", f.name, contentField(f.name, text)), now.kind == File
}
