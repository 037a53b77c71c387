package files

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// database is the kind of a file whose rows are compared. No Entry has it.
const database Kind = "database"

// maxMapped is the size of the largest mapped file that is read again at each sample.
const maxMapped = 64 << 20

// file is one file that a Tracker follows.
type file struct {
	path, name string
	active     bool      // it is in Tracker.active
	mapped     bool      // into memory, for writing
	changed    bool      // Sample.Changed has named it
	notified   time.Time // when the tap last told of a change
	changeDue  bool      // and we have not seen it yet
	appendOnly bool      // it was never opened in another way
	replaced   bool      // since the last sample
	chmodded   bool

	now    state
	image  sqlite.Image
	stamps stamps
	// The next sample must compare content even if the stamps are the same: those of the file and its log, or of the file alone.
	racy, mainRacy bool
}

// state is enough of a file to tell whether it changed.
type state struct {
	kind Kind
	mode fs.FileMode
	size int64
	sum  [sha256.Size]byte // not kept up while it is only appended to
}

func (t *Tracker) stampsOf(f *file) stamps {
	is := stamps{main: stampOf(t.disk.Real(f.path))}
	if f.now.kind == database {
		is.log = stampOf(t.disk.Real(f.path + "-wal"))
	}
	return is
}

// note remembers a change that the tap has told of.
func (f *file) note(how How) {
	f.notified, f.racy, f.changeDue = time.Now(), true, true
	switch how {
	case Writing:
		f.appendOnly = false
	case Replacing, CreatingNew:
		f.appendOnly, f.replaced = false, true
	case ChangingMode:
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
		f.stamps.log, f.mainRacy = stampOf(log), main.recent()
	} else {
		f.now = readState(real, main)
	}
}

func readState(real string, s stamp) state {
	now, hash := state{kind: s.kind(), mode: s.mode}, sha256.New()
	switch now.kind {
	case Link:
		target, _ := os.Readlink(real)
		hash.Write([]byte(target))
	case File:
		if in, err := os.Open(real); err == nil {
			defer in.Close()
			now.size, _ = io.Copy(hash, io.LimitReader(in, s.size))
		}
	}
	hash.Sum(now.sum[:0])
	return now
}

// readContent is contentFields for a stretch of the file.
func (f *file) readContent(real string, from, to int64) []tree.Node {
	in, err := os.Open(real)
	if err != nil {
		return nil
	}
	defer in.Close()
	return contentFields(f.name, io.NewSectionReader(in, from, to-from))
}

// sample adds the file's changes to the pending effects.
func (f *file) sample(t *Tracker) (changed, busy bool) {
	real, is := t.disk.Real(f.path), t.stampsOf(f)
	if is == f.stamps && !f.racy && !(f.mapped && is.main.size <= maxMapped) {
		return false, false
	}
	at := time.Unix(0, max(is.main.changed, is.log.changed)) // decides which test the change belongs to
	if at.Before(f.notified) || at.After(time.Now()) {
		at = f.notified
	}
	if f.mapped {
		at = time.Now()
	}
	racy := is.main.recent() || is.log.recent()
	switch {
	case is.main.kind() == File && isDatabase(real):
		changed, busy = f.sampleRows(t, is, at)
	case is.main.kind() == File && f.appendOnly && f.now.kind != database && is.main.size > f.now.size:
		changed = f.sampleAppended(t, real, is.main, at)
	case is.main.kind() == File && f.appendOnly && is.main.size == f.now.size && f.now.kind == File && !f.chmodded: // nothing was appended
	default:
		changed = f.sampleWhole(t, real, is.main, at)
	}
	f.racy = racy || busy
	if !busy {
		f.stamps, f.chmodded, f.changeDue = is, false, f.changeDue && !changed
		// While recording, the tap tells of a change before the kernel has made it.
		f.racy = f.racy || f.changeDue && time.Since(f.notified) < clockTick
		f.replaced = f.replaced && !changed && f.racy
	}
	return changed, busy
}

// sampleAppended gives an effect for each new line, so that a replay need not write them in the same batches.
func (f *file) sampleAppended(t *Tracker, real string, is stamp, at time.Time) bool {
	if f.now.size == 0 {
		t.pending.drop(subject{name: f.name}) // its making, which the lines imply
	}
	const mostLines = 20 // more at once are a bulk write, and one effect
	fields := f.readContent(real, f.now.size, is.size)
	if len(fields) == 1 && strings.Count(fields[0].Text, "\n") <= mostLines {
		for line := range strings.Lines(fields[0].Text) {
			t.pending.add(f.name, effect(FileKind, "append", f.name, tree.Str(line).As(fields[0].Key)), at)
		}
	} else {
		t.pending.add(f.name, effect(FileKind, "append", f.name, fields...), at)
	}
	f.now = state{kind: File, mode: is.mode, size: is.size}
	return true
}

// sampleWhole compares the whole file, and merges a difference into its pending effect.
func (f *file) sampleWhole(t *Tracker, real string, is stamp, at time.Time) bool {
	was := f.now
	now := readState(real, is)
	// Writing the same content again is a write too.
	rewritten := f.replaced && now.kind == File && is != f.stamps.main
	f.now, f.image = now, sqlite.Image{}
	if !f.chmodded {
		was.mode = now.mode // a mode that the umask gave is no effect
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
	c.rewritten, c.folder = c.rewritten || rewritten, ""
	if now.kind == Folder && c.before.kind != Folder {
		c.folder = f.path
	}
	if made, counts := t.effectOfWhole(f, c, real); counts {
		t.pending.put(s, c, made, at)
	} else {
		t.pending.drop(s)
	}
	return true
}

// effectOfWhole is what has become of a file since its last effect was taken.
func (t *Tracker) effectOfWhole(f *file, c *change, real string) (_ call.Call, counts bool) {
	before, now := c.before, f.now
	sameContent := before.kind == now.kind && before.sum == now.sum
	switch {
	case now.kind == Absent:
		return effect(FileKind, "remove", f.name), before.kind != Absent && before.kind != OnDisk
	case now.kind == Link:
		target, _ := os.Readlink(real)
		return effect(FileKind, "link", f.name, tree.Str(target).As("to")), !sameContent
	case sameContent && !c.rewritten:
		return effect(FileKind, "chmod", f.name, tree.Str(fmt.Sprintf("%04o", now.mode.Perm())).As("mode")), before.mode != now.mode
	case now.kind == Folder:
		// Whether a folder has to be made first depends on the checkout, so only one that is left empty counts.
		return effect(FileKind, "mkdir", f.name), t.serving
	case now.size == 0 && before.kind == Absent && f.appendOnly && !t.serving:
		return call.Call{}, false // its lines will count
	case now.kind != File:
		return call.Call{}, false
	}
	return effect(FileKind, "write", f.name, f.readContent(real, 0, now.size)...), true
}
