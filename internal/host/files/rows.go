package files

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// maxRows is how many changed rows of one table are each an effect. More are one, with their digest.
const maxRows = 10000

var errTooLarge = fmt.Errorf("the rows of a database over %d MiB are not compared", MaxFile>>20)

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
	in, _ := os.Open(main) // a nil file reads nothing, and so lags
	defer in.Close()
	return image.Lags(in)
}

func withLog(image sqlite.Image, log string) sqlite.Image {
	in, _ := os.Open(log) // a nil file reads nothing, as an empty log does
	defer in.Close()
	return image.WithLog(in)
}

// sampleRows adds an effect for each row that has changed. It is busy, and adds none, if the database was written while it was read.
func (f *file) sampleRows(t *Tracker, is stamps, at time.Time) (changed, busy bool) {
	main, log := t.realPaths(f.path)
	before := f.image
	// The rows of a database that took another's place are all new, whatever the old one held.
	replaced := f.now.kind != database || f.replaced && is.main != f.stamps.main
	if replaced {
		before = sqlite.Image{}
	}
	var image sqlite.Image
	var err error
	if !replaced && is.main == f.stamps.main && (is.log.size > 0 && !f.mainRacy || !lags(before, main)) {
		image = withLog(before, log) // only the log is new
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
	// For a second, an image that cannot be read is taken to be half written rather than damaged.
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
	f.now, f.image, f.mainRacy = state{kind: database}, image, is.main.recent()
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

// digestOfRows adds up the rows' digests, so that it does not depend on their order.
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

func rowEffect(name, table string, before, after []sqlite.Value) call.Call {
	op, row := "update", after
	if before == nil {
		op = "insert"
	} else if after == nil {
		op, row = "delete", before
	}
	fields := make([]tree.Node, len(row))
	for i, v := range row {
		fields[i] = valueNode(v).As(v.Column)
	}
	return effect(SQLiteKind, op, name, tree.Str(table).As("table"), tree.Obj(fields...).As("row"))
}

func valueNode(v sqlite.Value) tree.Node {
	const shortBlob = 64 // such as an id, whose random bytes may happen to be UTF-8
	switch {
	case v.Type == sqlite.Null:
		return tree.Nil()
	case v.Type == sqlite.Number:
		return tree.Num(v.Data)
	case v.Type == sqlite.Text && len(v.Data) <= maxText:
		return tree.Str(v.Data)
	case len(v.Data) <= shortBlob && strings.ContainsFunc(v.Data, func(r rune) bool { return r < ' ' || r > unicode.MaxASCII }):
		return tree.Obj(tree.Str(hex.EncodeToString([]byte(v.Data))).As("hex"))
	case isText(v.Data):
		return tree.Obj(tree.Str(v.Data).As("body"))
	}
	return tree.Obj(digestOf(strings.NewReader(v.Data))...)
}

// tick is Effect.Tick for an update.
func tick(before, after []sqlite.Value) (most int) {
	if len(before) != len(after) {
		return 0
	}
	for i := range before {
		if before[i] == after[i] {
			continue
		}
		was, wasTime := wholeSeconds(before[i])
		is, isTime := wholeSeconds(after[i])
		if !wasTime || !isTime || is <= was {
			return 0
		}
		most = max(most, int(is-was))
	}
	return most
}

// wholeSeconds reads a time that is close enough to ours to come from a clock.
func wholeSeconds(v sqlite.Value) (int64, bool) {
	if seconds, err := strconv.ParseInt(v.Data, 10, 64); err == nil {
		const year2020, year2100 = 1577836800, 4102444800
		return seconds, seconds > year2020 && seconds < year2100
	}
	for _, layout := range []string{time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00"} {
		if at, err := time.Parse(layout, v.Data); err == nil {
			return at.Unix(), !strings.Contains(v.Data, ".")
		}
	}
	return 0, false
}
