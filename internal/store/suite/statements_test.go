package suite

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"provenflow/internal/model/call"
)

// mocksOf reads mocks of one kind, each given as the fields of its spec.
func mocksOf(s *Suite, kind string, specs ...string) []*call.Call {
	var text []byte
	for i, spec := range specs {
		text = fmt.Appendf(text, "---\n{version: provenflow/v1, kind: %s, name: mock-%d, spec: {at: 2020-03-04T10:20:%02[2]dZ, %s}}\n", kind, i, spec)
	}
	return must(s.parseMocks(text, false))
}

func packed(s *Suite, mocks []*call.Call, before statements) folder {
	return must(pack(&Set{Tests: []*Test{{Name: "a", Mocks: mocks}}, suite: s}, mocks, before))
}

func statementFiles(f folder) []string {
	return slices.DeleteFunc(f.names(), func(name string) bool { return !strings.HasPrefix(name, statementsDir) })
}

func TestPackedMocksReadBack(t *testing.T) {
	for why, c := range map[string]struct {
		kind       string
		specs      []string
		statements int
		once       []string // in all the files
	}{
		"parameters": {"Postgres", []string{
			`request: {sql: "SELECT name FROM users WHERE id = $1 LIMIT 5", params: ["1"]}, reply: {columns: [name], types: [varchar], rows: [[kim]]}`,
			`request: {sql: "SELECT name FROM users WHERE id = $1 LIMIT 5", params: ["2"]}, reply: {columns: [name], types: [varchar], tag: SELECT 0}`,
		}, 1, []string{"id = $1 LIMIT 5", "varchar"}},
		"literals": {"MySQL", []string{
			`request: {sql: "UPDATE users SET name = 'it''s {}' WHERE id = 1", database: app}, reply: {affected: 1}`,
			`request: {sql: "UPDATE users SET name = \"a\\\"\n---\nb\" WHERE id = 1.50e3", database: app}, reply: {affected: 0}`,
		}, 1, []string{"UPDATE users SET"}},
		"the mark in a comment": {"Postgres", []string{`request: {sql: "SELECT 1 FROM users /* {} */"}`}, 1, []string{"SELECT 1 FROM"}},
		"a separator in a text": {"Postgres", []string{`request: {sql: " SELECT name\n---\n\tFROM users\r\n\n"}`}, 1, nil},
		"another description": {"Postgres", []string{
			`request: {sql: "SELECT * FROM users LIMIT 1"}, reply: {columns: [name], types: [text]}`,
			`request: {sql: "SELECT * FROM users LIMIT 1"}, reply: {columns: [name, age], types: [text, int4]}`,
			`request: {sql: "SELECT * FROM users LIMIT 1"}, reply: {error: {code: "42P01"}}`,
		}, 1, []string{"int4"}},
		"plumbing": {"Postgres", []string{
			`role: plumbing, request: {describe: "SELECT name FROM users WHERE id = $1"}, reply: {params: [int4], columns: [name], types: [varchar]}`,
			`role: plumbing, request: {describe: "SELECT name FROM users WHERE id = ?", from: describe}, reply: {columns: [name], types: [varchar]}`,
			`role: plumbing, request: {describe: "SELECT never FROM run", from: describe}, reply: {columns: [never]}`,
			`request: {sql: "SELECT name FROM users WHERE id = $1", params: ["1"]}, reply: {columns: [name], types: [varchar]}`,
		}, 1, []string{"id = $1"}},
		"a short text": {"Postgres", []string{`request: {sql: COMMIT}`}, 0, []string{"COMMIT"}},
		"no SQL":       {"Http", []string{`request: {method: POST, sql: "SELECT name FROM users"}`}, 0, nil},
		"bodies": {"Http", []string{
			`request: {method: POST, url: /rpc, body: '{"jsonrpc":"2.0","method":"pay","params":` + padding + `}'}, reply: {body: '[` + padding + `, 2]'}`,
		}, 0, []string{"body_layout: compact", "body_layout: spaced"}},
	} {
		s := openSuite(t)
		want := mocksOf(s, c.kind, c.specs...)
		text := string(must(encodeMocks(want)))
		f := packed(s, want, statements{})
		got, _, err := s.mocksIn(first, f)
		if err != nil {
			t.Errorf("%s: %v", why, err)
			continue
		}
		if back := string(must(encodeMocks(got))); back != text || !slices.EqualFunc(got, want, func(a, b *call.Call) bool { return a.Key == b.Key }) {
			t.Errorf("%s: got\n%swant\n%s", why, back, text)
		}
		if files := statementFiles(f); len(files) != c.statements {
			t.Errorf("%s: the statements are %q", why, files)
		}
		for _, part := range c.once {
			if all := fmt.Sprintf("%s", f); strings.Count(all, part) != 1 {
				t.Errorf("%s: %q does not stand once in %s", why, part, all)
			}
		}
	}
}

func TestAnEditedStatementChangesItsOwnFileAlone(t *testing.T) {
	s := openSuite(t)
	const edited, other = `request: {sql: "SELECT name FROM users WHERE id = $1"}`, `request: {sql: "SELECT name FROM users WHERE age = $1"}`
	before := packed(s, mocksOf(s, "Postgres", edited, other), statements{})
	_, known, err := s.mocksIn(first, before)
	must(0, err)
	after := packed(s, mocksOf(s, "Postgres", strings.Replace(edited, "=", ">", 1), other), known)
	changed := slices.DeleteFunc(after.names(), func(name string) bool { return string(before[name]) == string(after[name]) })
	if want := statementFile(known.idOf["mock-0"]); len(after) != len(before) || !slices.Equal(changed, []string{want}) {
		t.Errorf("%q changed, want %s", changed, want)
	}
}

func TestADamagedStatementIsNamed(t *testing.T) {
	for want, change := range map[string]func(string) string{
		"which is missing: restore that from git": nil,
		"it has 1 literals, and statements/":      replace("{}", "{} OR id = {}"),
		"a git conflict marker":                   replace("sql:", "<<<<<<< HEAD\nsql:"),
		"format version":                          replace("/v1", "/v2"),
		`unknown key "sequel"`:                    replace("sql:", "sequel:"),
	} {
		s := openSuite(t)
		f := packed(s, mocksOf(s, "Postgres", `request: {sql: "SELECT name FROM users WHERE id = 7"}`), statements{})
		if name := statementFiles(f)[0]; change == nil {
			delete(f, name)
		} else {
			f[name] = []byte(change(string(f[name])))
		}
		if _, _, err := s.mocksIn(first, f); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnUploadOfTheSameMocksChangesNothing(t *testing.T) {
	s := finished(t)
	before := must(s.MocksHash(first))
	must(0, os.Remove(s.Path(first, MocksFile)))
	if after := must(s.Upload(first)); after != before {
		t.Errorf("the hash went from %s to %s", before, after)
	}
}
