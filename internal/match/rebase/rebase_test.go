package rebase

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

// recordingOf has a start-up and one test. Each call is written as SQL|PARAMETER|CELL|TYPE.
func recordingOf(start time.Time, calls ...string) Recording {
	test := Test{Start: start.Add(time.Minute), End: start.Add(time.Minute + time.Second)}
	for i, text := range calls {
		parts := strings.Split(text, "|")
		list := func(name string, item tree.Node) tree.Node { return tree.Arr(item).As(name) }
		c := &call.Call{
			Name: fmt.Sprint("mock-", i), Protocol: "Postgres", At: test.Start.Add(time.Duration(i) * time.Millisecond),
			Request: tree.Obj(tree.Str(parts[0]).As("sql"), list("params", tree.Str(parts[1]))),
			Reply:   tree.Obj(list("columns", tree.Str("a")), list("types", tree.Str(parts[3])), list("rows", tree.Arr(tree.Str(parts[2])))),
		}
		c.Key = protocols.All.Key(c)
		test.Mocks = append(test.Mocks, c)
	}
	return Recording{Tests: []Test{{Start: start, End: start}, test}}
}

func TestRebase(t *testing.T) {
	const (
		read, edited, other = "SELECT a FROM t WHERE b = $1", "SELECT a FROM t WHERE b = $1 LIMIT 9", "SELECT a FROM u WHERE b = $1"
		oldID, newID        = "0b0e7c1e-6f0f-4f6b-9a51-3d2c1f0a9b11", "7d1c55a0-93be-4c02-8e77-a41f6b2d90c3"
	)
	for _, c := range []struct {
		name             string
		old, fresh, want []string
	}{
		{"an id that each run made", []string{read + "|1|" + oldID + "|text"}, []string{read + "|1|" + newID + "|text"}, []string{read + "|1|" + oldID + "|text"}},
		{"a time that moved with its test", []string{read + "|1|2020-03-04 10:01:00|text"}, []string{read + "|1|2020-03-05 10:01:00|text"}, []string{read + "|1|2020-03-04 10:01:00|text"}},
		{"a time that moved further", []string{read + "|1|2020-03-04 10:01:00|text"}, []string{read + "|1|2020-03-09 10:01:00|text"}, []string{read + "|1|2020-03-09 10:01:00|text"}},
		{"another reply", []string{read + "|1|tea|text"}, []string{read + "|1|milk|text"}, []string{read + "|1|milk|text"}},
		{"an edited statement", []string{read + "|1|tea|text"}, []string{edited + "|1|tea|text"}, []string{edited + "|1|tea|text"}},
		{
			"a new call has the recorded id and type number",
			[]string{read + "|1|" + oldID + "|16400/-1/4"},
			[]string{read + "|1|" + newID + "|17900/-1/4", other + "|" + newID + "|tea|17900/-1/4"},
			[]string{read + "|1|" + oldID + "|16400/-1/4", other + "|" + oldID + "|tea|16400/-1/4"},
		},
	} {
		start := time.Date(2020, 3, 4, 10, 0, 0, 0, time.UTC)
		got := Rebase(Input{
			Protocols: protocols.All, Old: recordingOf(start, c.old...), Fresh: recordingOf(start.AddDate(0, 0, 1), c.fresh...),
			Skips: func(*call.Call) bool { return false }, Name: func(*call.Call) string { return "mock-1" },
		})
		spell := func(rec Recording) (text string) {
			for _, mock := range rec.Tests[1].Mocks {
				text += fmt.Sprintln(mock.Name, mock.Request, mock.Reply)
			}
			return text
		}
		if got, want := spell(got.Recording), spell(recordingOf(start, c.want...)); got != want {
			t.Errorf("%s: got\n%swant\n%s", c.name, got, want)
		}
	}
}
