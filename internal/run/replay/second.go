package replay

import (
	"slices"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/store/suite"
)

// A recording shows between which two calls a test passed into a new second, but not whether the app read the clock
// before or after that. Left to run, the clock would decide it by the machine's speed. So it enters the second
// at the later call, the same on any machine. If the test fails so, judging tries the earlier call, and then lets it run.

// secondRules are in the order in which they are tried.
var secondRules = []string{"", learned.Early, learned.Running}

func secondRuleOf(test *suite.Test) string {
	if at := slices.IndexFunc(test.Learned, isSecondRule); at >= 0 {
		return test.Learned[at].Value
	}
	return ""
}

func isSecondRule(rule learned.Rule) bool { return rule.Form == learned.Second }

func passesASecond(test *suite.Test) bool { return test.End().Unix() > test.Start().Unix() }

// clockFrom returns what the wall clock is to read at a moment of a test, which is its start
// or the reply to one of its calls, and how far it may then run by itself.
func clockFrom(test *suite.Test, moment time.Time, rule string) (at, limit time.Time) {
	const margin = 2 * time.Millisecond // is crept over in longestCreep
	second, next := moment.Truncate(time.Second).Add(time.Second), test.End()
	if next.Before(second) {
		return moment, earliest(next, second.Add(-margin))
	}
	// The calls around the new second.
	last := test.Start()
	for _, mock := range test.Mocks {
		switch replied := mock.At.Add(mock.Took); {
		case !isAwaitedCall(mock):
		case replied.Before(second):
			last = latest(last, replied)
		default:
			next = earliest(next, mock.At)
		}
	}
	switch {
	case next.Before(second): // the app waits for a reply meanwhile
	case rule == learned.Running || next.Sub(last) >= time.Second:
		return moment, test.End()
	case rule == learned.Early && !moment.Before(last):
		return clockFrom(test, second, rule)
	}
	return moment, second.Add(-margin)
}

// isAwaitedCall leaves out what is seen only afterwards, as a changed file is.
func isAwaitedCall(mock *call.Call) bool {
	return mock.Role == call.Owned && !files.IsEffect(mock.Protocol)
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// tryNextSecondRule gives a failing test the next rule, if the machine's speed may matter to it, and reports whether it did.
// After the last it takes the rule away again.
func (l *learner) tryNextSecondRule(s *step) bool {
	if !passesASecond(s.Test) || len(s.real) > 0 || s.failure != "" || l.secondsTried[s.Name] >= len(secondRules) {
		return false
	}
	l.secondsTried[s.Name]++
	s.Learned = slices.DeleteFunc(slices.Clone(s.Learned), isSecondRule)
	l.markChanged(s)
	if tried := l.secondsTried[s.Name]; tried < len(secondRules) {
		return l.add(s, learned.Rule{Form: learned.Second, Value: secondRules[tried]})
	}
	return false
}
