package files

import (
	"path"
	"strings"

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

// loss is a change that could not be captured, which costs its test.
func loss(name string, cause error) call.Call {
	text := withoutValues(name) + ": " + cause.Error()
	return call.Call{Protocol: FileKind, Role: call.Lost, Request: tree.Obj(tree.Str(text).As("cause"))}
}
