package files

import (
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/urlshape"
)

// The kinds of mock that are a change to a file, or to a row of a database.
const (
	FileKind   = "File"
	SQLiteKind = "SQLite"
)

// IsEffect reports whether a kind of mock is one of these.
func IsEffect(protocol string) bool {
	return protocol == FileKind || protocol == SQLiteKind
}

// NameOf returns the file that an effect changes.
func NameOf(request tree.Node) string { return request.Get("path").Text }

// Describe says what an effect does, and to which file.
func Describe(request tree.Node) string { return describe(request, NameOf(request)) }

func describe(request tree.Node, name string) string {
	if request.Get("when").Exists() {
		name += " on stopping"
	}
	if request.Get("table").Exists() {
		return Key(request) + " in " + name
	}
	return Key(request) + " " + name
}

// OnStopping returns an effect as one that the app had on being told to stop. It reports false for
// one that is only a digest: stores rewrite their binary files then in ways that never repeat.
func OnStopping(c call.Call) (call.Call, bool) {
	c.Request = c.Request.With(tree.Str("stopping").As("when"))
	return c, c.Role == call.Owned && !c.Request.Get(SteadyDigestField).Exists()
}

// IsOnStopping reports whether a mock is such an effect.
func IsOnStopping(c *call.Call) bool { return IsEffect(c.Protocol) && c.Request.Get("when").Exists() }

// Key is the part of an effect that must be equal for two to be alike.
func Key(request tree.Node) string {
	return strings.TrimSpace(request.Get("op").Text + " " + request.Get("table").Text)
}

// Label names an effect without its values.
func Label(request tree.Node) string { return describe(request, withoutValues(NameOf(request))) }

// withoutValues leaves out the parts of a name that may be values, and keeps its ending.
func withoutValues(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		ending := path.Ext(part)
		if len(ending) > len(".sqlite3") {
			ending = ""
		}
		if part != "~" && part != ".." {
			parts[i] = urlshape.Segment(strings.TrimSuffix(part, ending)) + ending
		}
	}
	return strings.Join(parts, "/")
}

func effect(kind, op, name string, fields ...tree.Node) call.Call {
	request := tree.Obj(tree.Str(op).As("op"), tree.Str(name).As("path")).With(fields...)
	return call.Call{Protocol: kind, Key: Key(request), Request: request}
}

func loss(name string, cause error) call.Call {
	text := withoutValues(name) + ": " + cause.Error()
	return call.Call{Protocol: FileKind, Role: call.Lost, Request: tree.Obj(tree.Str(text).As("cause"))}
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

// tick is Effect.Tick for an update. Whether such an update changes a row at all is a matter of chance.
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
	layouts := []string{time.DateTime, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00"}
	var at time.Time
	found := slices.ContainsFunc(layouts, func(layout string) bool {
		var err error
		at, err = time.Parse(layout, v.Data)
		return err == nil
	})
	return at.Unix(), found && !strings.Contains(v.Data, ".")
}
