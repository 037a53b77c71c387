package replay

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/host/files"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/match/rebase"
	"provenflow/internal/model/call"
	"provenflow/internal/model/codec"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/plain"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/report"
	"provenflow/internal/wire/protocols"
)

// This file says what has changed in a failed test, leaving out what only follows from that. The gate
// groups its failures by these changes, and revise.go writes them into the set.

// change has at most one of miss, dropped, amended, misplaced and broken.
type change struct {
	report.Change
	miss      *ledger.Miss
	old       *call.Call // the mock in whose place the miss came
	dropped   *call.Call
	amended   *call.Call
	misplaced bool
	broken    *learned.Check
}

func named(remedy report.Remedy, what string, id ...string) report.Change {
	const digits = 16
	sum := sha256.Sum256([]byte(strings.Join(append(id, what), "\x00")))
	return report.Change{ID: hex.EncodeToString(sum[:])[:digits], What: what, Remedy: remedy}
}

// changesOf ends with the first change that needs a real reply, as the app has gone another way from there.
func (r *round) changesOf(s *step, misses []ledger.Miss, t *TestResult) (changes []change) {
	if len(t.Missing)+len(t.Unreached) > 0 {
		return []change{{Change: named("", "a mock is missing, or a mock.real destination was not reached")}}
	}
	replaced := map[*call.Call]bool{}
	for i := range misses {
		c := r.changeOfMiss(s, &misses[i], replaced)
		if changes = append(changes, c); c.Remedy != report.Accept {
			return r.joined(s, changes)
		}
	}
	if t.Error != "" {
		return append(changes, change{Change: named("", "no response came")})
	}
	if s == nil || s.account.Ended.IsZero() {
		return changes
	}
	for _, a := range r.ledger.Arrivals(s.account) {
		if a.Amended != nil && len(changes) > 0 {
			changes = append(changes, change{amended: a.Amended})
		}
	}
	dropped := r.ledger.Dropped(s.account)
	if s.stopping != nil && !s.stopping.Opened.IsZero() {
		dropped = append(dropped, r.ledger.Dropped(s.stopping)...)
	}
	for _, mock := range dropped {
		if !replaced[mock] {
			changes = append(changes, change{Change: r.aboutCall(report.Accept, "a call is no longer made", mock), dropped: mock})
		}
	}
	changes = r.joined(s, changes)
	if misplaced := r.outOfOrder(s); len(misplaced) > 0 {
		changes = append(changes, change{Change: named(report.Accept, "the order of calls changed at "+misplaced[0].Label), misplaced: true})
	}
	for _, c := range s.broken {
		changes = append(changes, change{Change: named(report.Accept, "the check "+strings.TrimSuffix(string(c.Is)+" of "+c.At, " of ")+" fails"), broken: &c})
	}
	if s.leaked != "" {
		changes = append(changes, change{Change: named("", "a connection to "+s.leaked+" is never given back")})
	}
	if len(s.diffs) > 0 {
		changes = append(changes, change{Change: r.changeOfResponse(s)})
	}
	return changes
}

func (r *round) aboutCall(remedy report.Remedy, what string, c *call.Call, id ...string) report.Change {
	about := r.describe(c)
	if sql := protocols.All.SQL(c); sql != "" {
		dialect := protocols.All.Of(c).SQL
		change := named(remedy, what+": "+dialect.Title(sql), append(id, dialect.Normal(sql))...)
		change.SQL, change.Complete = plain.Cut(dialect.Shape(sql), longestSQL), true
		return change
	}
	return named(remedy, what+": "+Title(about.Protocol, about.Label, about.Destination), id...)
}

const longestSQL = 4000

func (r *round) changeOfMiss(s *step, m *ledger.Miss, replaced map[*call.Call]bool) change {
	live, c := &m.Call, change{miss: m}
	describes := isPlumbing(m)
	guessed := m.Guessed != nil || files.IsEffect(live.Protocol)
	if m.Instead() && !replaced[m.Nearest] && protocols.All.SameTopic(m.Nearest, live) {
		c.old, replaced[m.Nearest] = m.Nearest, !describes
	} else if c.old = r.awaitedTwin(s, live, replaced); c.old != nil {
		replaced[c.old] = !describes
	} else if c.old = r.polledBefore(m); c.old != nil && live.Guess != nil {
		m.Guessed = live.Guess(c.old)
		guessed = m.Guessed != nil
	}
	dialect, remedy := protocols.All.Of(live).SQL, report.Refresh
	sameKey := c.old != nil && c.old.Key == live.Key
	if guessed || sameKey && (r.backed[c.old] || isWrite(live)) {
		remedy = report.Accept
	}
	var paths []string
	for _, d := range r.describeDiffs(m.Diffs) {
		paths = append(paths, listIndex.ReplaceAllString(d.Field, "[]"))
	}
	switch sql := protocols.All.SQL(live); {
	case c.old == nil && sql != "":
		c.Change = r.aboutCall(remedy, "1 new statement", live)
	case c.old == nil:
		c.Change = r.aboutCall(remedy, "1 new call", live)
	case sql != "" && dialect.Normal(sql) != dialect.Normal(protocols.All.SQL(c.old)):
		c.Change = r.aboutCall(remedy, "1 statement changed", live, c.old.Key)
		c.SQL = plain.Cut(dialect.Diff(dialect.Shape(protocols.All.SQL(c.old)), dialect.Shape(sql)), longestSQL)
		if columns := r.otherValues(s, c.old, live); columns != "" { // the edit must not hide them
			c.What, c.Variant, c.Complete = c.What+" (and has other values for "+columns+")", columns, false
		}
	default:
		c.Change = r.aboutCall(remedy, "other values in 1 call", live, slices.Compact(paths)...)
		c.Complete = false
	}
	if remedy == report.Refresh && !protocols.All.Of(live).Stores {
		c.Live = live.Destination
	}
	return c
}

// otherValues names the columns whose values have changed along with their statement.
func (r *round) otherValues(s *step, old, live *call.Call) string {
	if s == nil {
		return ""
	}
	recorded, edited := r.session.Recorded(), *live
	edited.Request = live.Request.Rewrite(func(text string) string { return codec.Rewrite(text, recorded) })
	restorer := rebase.Restorer{Protocols: protocols.All, Same: func(g learn.Generated) bool { return wasLearned(s, g) }}
	return strings.Join(rebase.OtherValues(protocols.All.Of(live).SQL, old.Request, restorer.Request(old, &edited)), ", ")
}

// isWrite reports whether the recorded reply will do for a call with other values.
func isWrite(c *call.Call) bool {
	if dialect := protocols.All.Of(c).SQL; dialect != nil {
		_, known := dialect.Returns(protocols.All.SQL(c))
		return known
	}
	return protocols.All.Kind(c) == call.Effect
}

func isPlumbing(m *ledger.Miss) bool { return m.Guessed != nil && m.Guessed.Role == call.Plumbing }

// awaitedTwin finds the mock that a new recording has added for a call which a test now makes once more.
// Nothing is learned of it yet, so the call looks more like the first.
func (r *round) awaitedTwin(s *step, live *call.Call, replaced map[*call.Call]bool) *call.Call {
	if s == nil || r.backed == nil {
		return nil
	}
	for _, mock := range r.ledger.Dropped(s.account) {
		if r.backed[mock] && !replaced[mock] && ledger.Alike(protocols.All, mock, live) {
			return mock
		}
	}
	return nil
}

// polledBefore finds the background mock that a miss is an edit of.
func (r *round) polledBefore(m *ledger.Miss) *call.Call {
	if m.Idle {
		r.polls[m.Call.Key] = true
	}
	at := slices.IndexFunc(r.set.Background, func(mock *call.Call) bool { return r.polls[m.Call.Key] && protocols.All.SameTopic(mock, &m.Call) })
	if at < 0 || m.Repeats || protocols.All.Settles(&m.Call) {
		return nil
	}
	return r.set.Background[at]
}

// joined makes one change of a migration, and counts a COMMIT that came or went with the call before it.
func (r *round) joined(s *step, changes []change) []change {
	var migration []string
	remedy, defines := report.Accept, false
	for i := range changes {
		c := &changes[i]
		about := c.dropped
		if c.miss != nil {
			about = &c.miss.Call
		}
		if i > 0 && (about == nil || protocols.All.Settles(about) && c.Remedy == report.Accept) {
			c.Change = changes[i-1].Change
		}
		if c.Remedy != report.Accept {
			remedy = c.Remedy
		}
		if sql := protocols.All.SQL(cmp.Or(about, new(call.Call))); s == r.startup && c.miss != nil && sql != "" && !protocols.All.Settles(about) {
			dialect := protocols.All.Of(about).SQL
			if defines = defines || dialect.Defines(sql); dialect.Defines(sql) || protocols.All.Kind(about) == call.Effect && !isPlumbing(c.miss) {
				migration = append(migration, cmp.Or(c.SQL, dialect.Shape(sql)))
			}
		}
	}
	for i := 0; i < len(changes) && defines; i++ {
		sql := strings.Join(slices.Compact(slices.Clone(migration)), "; ")
		changes[i].Change = named(remedy, "1 new migration", sql)
		changes[i].SQL = plain.Cut(sql, longestSQL)
	}
	return changes
}

var (
	listIndex = regexp.MustCompile(`\[\d+\]`)
	letters   = regexp.MustCompile(`\pL{3,}`)
)

// changeOfResponse goes by the names of the fields alone, as a new one shows at another depth in each response.
func (r *round) changeOfResponse(s *step) report.Change {
	var fields []string
	variant, complete := "", s.sameStatus()
	for _, d := range r.describeDiffs(s.diffs) {
		name := listIndex.ReplaceAllString(d.Field, "")
		name = name[strings.LastIndexByte(name, '.')+1:]
		switch {
		case !d.Want.Exists():
			name += " added"
		case !d.Got.Exists():
			name += " removed"
		default:
			name, complete = name+" changed", false
		}
		if d.Path == "body" {
			same := 0
			for same < min(len(d.Want.Text), len(d.Got.Text)) && d.Want.Text[same] == d.Got.Text[same] {
				same++
			}
			variant = letters.FindString(d.Got.Text[same:])
		}
		fields = append(fields, name)
	}
	fields = slices.Compact(slices.Sorted(slices.Values(fields)))
	if !s.sameStatus() { // the rest follows from that
		fields = []string{fmt.Sprint("status ", s.response.Summary().Status, " in place of ", s.Trigger.Summary().Status)}
		variant = ""
	}
	const mostNamed = 5
	change := named(report.Accept, "the response: "+gate.Few(fields, mostNamed), fields...)
	if change.Variant, change.Complete, change.Response = variant, complete, true; s.response.Summary().Outcome == trigger.Unanswered {
		change.Remedy = ""
	}
	return change
}

// distinct lists each of the changes once.
func distinct(changes []change) (list []report.Change) {
	for _, c := range changes {
		if at := slices.IndexFunc(list, func(other report.Change) bool { return other.ID == c.ID }); at < 0 {
			list = append(list, c.Change)
		} else if list[at].Variant == "" && c.Variant != "" { // a statement is prepared before it has its values
			list[at] = c.Change
		}
	}
	return list
}

// describeChanges adds them to the result of a gate.
func (r *round) describeChanges(result *Result) {
	if r.mode != ledger.Checking || result.Passed() {
		return
	}
	r.polls = map[string]bool{}
	outside := slices.Concat(r.ledger.Unowned(), r.outside)
	for _, m := range outside {
		r.polls[m.Call.Key] = true
	}
	for i, s := range r.steps {
		if t := &result.Tests[i]; t.Ran && !t.Passed() {
			s.changes = r.changesOf(s, slices.Concat(s.account.Misses, cmp.Or(s.stopping, new(ledger.Account)).Misses), t)
			t.Changes = distinct(s.changes)
		}
	}
	unowned := result.Unowned()
	if result.SetFailed() {
		r.startup.changes = r.changesOf(r.startup, r.startup.account.Misses, &unowned)
		for _, c := range r.changesOf(nil, outside, new(TestResult)) {
			if c.old == nil {
				c.Change = named("", "a new call after the last test")
			}
			r.startup.changes = append(r.startup.changes, c)
		}
		if result.Changes = distinct(r.startup.changes); len(result.Changes) == 0 {
			result.Changes = []report.Change{named("", "a background call is no longer made")}
		}
	}
}
