package files

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/tree"
)

// maxRows is how many changed rows of one table are each an effect. More are one, with their digest.
const maxRows = 10000

var errTooLarge = fmt.Errorf("the rows of a database over %d MiB are not compared", MaxFile>>20)

func isDatabase(real string) bool { return startsWith(real, sqlite.Magic) }

func startsWith(real, magic string) bool {
	if stampOf(real).kind() != File {
		return false
	}
	in, err := os.Open(real)
	if err != nil {
		return false
	}
	defer in.Close()
	start := make([]byte, len(magic))
	_, _ = io.ReadFull(in, start) // a shorter file does not
	return string(start) == magic
}

func readImage(main, log string, before sqlite.Image) (sqlite.Image, error) {
	if stampOf(main).size > MaxFile {
		return sqlite.Image{}, errTooLarge
	}
	in, err := os.Open(main)
	if err != nil {
		return sqlite.Image{}, err
	}
	defer in.Close()
	image, err := sqlite.Read(in, before)
	return withLog(image, log), err
}

func lags(image sqlite.Image, main string) bool {
	in, err := os.Open(main)
	if err != nil {
		return true
	}
	defer in.Close()
	return image.Lags(in)
}

func withLog(image sqlite.Image, log string) sqlite.Image {
	in, err := os.Open(log)
	if err != nil {
		return image
	}
	defer in.Close()
	return image.WithLog(in)
}

// sampleRows is busy, and changes nothing, if the database was written while it was read.
func (f *file) sampleRows(t *Tracker, is stamps, at time.Time) (changed, busy bool) {
	main, log := t.disk.Real(f.path), t.disk.Real(f.path+"-wal")
	before := f.image
	// The rows of a database that took another's place are all new, whatever the old one held.
	replaced := f.now.kind != database || f.replaced && is.main != f.stamps.main
	if replaced {
		before = sqlite.Image{}
	}
	var image sqlite.Image
	var err error
	if !replaced && is.main == f.stamps.main && (is.log.size > 0 && !f.mainUnsettled || !lags(before, main)) {
		image = withLog(before, log)
	} else {
		image, err = readImage(main, log, before)
	}
	if err == errTooLarge {
		if changed = is != f.stamps; changed {
			t.pending.add(f.name, loss(f.name, err), at)
		}
		f.now = state{kind: database}
		return changed, false
	}
	var rows []sqlite.Change
	if err == nil {
		rows, err = sqlite.Changes(before, image, &t.layouts)
	}
	if sqlite.MidCommit(t.disk.Real(f.path+"-journal")) || stampOf(main) != is.main || err != nil && time.Since(at) < time.Second {
		return false, true
	}
	if replaced {
		t.pending.drop(subject{name: f.name})
		t.pending.dropRows(f.name)
	}
	if err != nil {
		t.pending.add(f.name, loss(f.name, sqlite.ErrTorn), at)
	}
	f.now, f.image, f.mainUnsettled = state{kind: database}, image, is.main.recent()
	t.addRows(f.name, rows, at)
	return replaced || len(rows) > 0, false
}

func (t *Tracker) addRows(name string, rows []sqlite.Change, at time.Time) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].Table == rows[0].Table {
			n++
		}
		if n > maxRows {
			fields := append([]tree.Node{tree.Str(rows[0].Table).As("table"), tree.Int(int64(n)).As("rows")}, digestOfRows(rows[:n])...)
			t.pending.add(name, effect(SQLiteKind, "rewrite", name, fields...), at)
		} else {
			for _, row := range rows[:n] {
				t.pending.row(name, row, at)
			}
		}
		rows = rows[n:]
	}
}

// digestOfRows does not depend on their order.
func digestOfRows(rows []sqlite.Change) []tree.Node {
	var whole, steady [sha256.Size]byte
	add := func(all *[sha256.Size]byte, text []byte) {
		carry := 0
		for i, b := range sha256.Sum256(text) {
			carry = carry>>8 + int(all[i]) + int(b)
			all[i] = byte(carry)
		}
	}
	for _, row := range rows {
		var text, withoutIDs bytes.Buffer
		fmt.Fprintf(&text, "%s %t %v", row.Key, row.Before == nil, row.After)
		add(&whole, text.Bytes())
		writeSteady(&withoutIDs, &text)
		add(&steady, withoutIDs.Bytes())
	}
	return digestFields(whole[:], steady[:])
}
