package ledger

import (
	"slices"
	"strings"

	"provenflow/internal/match/compare"
	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// A live call's credentials are masked, and so are most of a mock's. One that a
// mock spells out, as a stand-in, was handed to the app and must be passed on.

// manner is how a call is compared with a mock.
type manner int

const (
	strictly  manner = iota
	learning         // with new rules, if they make it fit
	paired           // it differs, but is taken to stand in the mock's place
	repeating        // it comes once more, or outside the mock's test
)

// compare returns how c differs from the entry's mock. No live credential is in the differences.
func (l *Ledger) compare(e *entry, c *call.Call, how manner) (diffs []compare.Diff, undo func()) {
	if how == repeating && c.InTransaction() != e.mock.InTransaction() && l.kind(e) == call.Read {
		c = c.InTransactionOf(e.mock)
	}
	aligned, _ := l.protocols.Align(e.mock, c, l.session.Live)
	diffs, undo = l.compareAs(e, c, aligned, how)
	if len(diffs) == 0 || aligned.Equal(c.Request) {
		return diffs, undo
	}
	// Values that are not bound yet may have misled the pairing of a list's items.
	undo()
	if diffs, undo = l.compareAs(e, c, c.Request, how); len(diffs) == 0 {
		return nil, undo
	}
	undo()
	return l.compareAs(e, c, aligned, how)
}

func (l *Ledger) compareAs(e *entry, c *call.Call, live tree.Node, how manner) (diffs []compare.Diff, undo func()) {
	want := e.mock.Request
	if credentials := l.protocols.Of(c).Credentials; credentials != nil && len(c.Withheld) > 0 {
		live = credentials.Substitute(want, credentials.MaskLike(want, c), l.issuers.interchangeable)
	}
	want, live = withClients(l.session.Machine, e.mock, c, live)
	message := learn.Message{Mock: e.mock.Name, Want: want, Paired: how == paired}
	if l.inJob(e) {
		message.Slack = LateBound
	}
	if how == repeating {
		diffs, undo = e.account.Scope.CompareAgain(message, live, l.clock().Sub(e.mock.At))
	} else {
		diffs, undo = e.account.Scope.Compare(message, live, how != strictly && l.mode != Checking)
	}
	for i, d := range diffs {
		for _, credential := range c.Withheld {
			if d.Got.Text == credential.Text && strings.HasSuffix(d.Path, "."+credential.Key) {
				diffs[i].Got.Text = sensitive.Mask(credential.Text)
			}
		}
	}
	return diffs, undo
}

// withAnyCredential is c's request with the credentials that mock spells out, if they are of one kind.
// The background scope gives its first answer each time, so a worker may hold an earlier token than it did.
func withAnyCredential(protocols call.Protocols, mock, c *call.Call) tree.Node {
	if credentials := protocols.Of(c).Credentials; credentials != nil {
		return credentials.Substitute(mock.Request, c.Request, func(_, _ string) bool { return true })
	}
	return c.Request
}

// issuers tells which tokens an unchanged app may hold in place of each other.
type issuers struct {
	groups   [][]*call.Call // calls whose replies a replay may deal out differently: the background scope, and equal calls made at once
	unsorted [][]*call.Call // the mocks of each account that has not been searched for such calls
	groupOf  map[string]int // by token; -1 for none
}

func (s *issuers) interchangeable(a, b string) bool {
	group := s.find(a)
	return group >= 0 && group == s.find(b)
}

func (s *issuers) find(token string) int {
	if len(token) < learned.MinVariable {
		return -1
	}
	if group, known := s.groupOf[token]; known {
		return group
	}
	for _, mocks := range s.unsorted {
		s.groups = append(s.groups, concurrentRepeats(mocks)...)
	}
	s.unsorted = nil
	issued := func(mock *call.Call) bool { return tree.Holds(token, mock.Reply) }
	s.groupOf[token] = slices.IndexFunc(s.groups, func(group []*call.Call) bool { return slices.ContainsFunc(group, issued) })
	return s.groupOf[token]
}

// concurrentRepeats groups the equal calls that were not made one after the other on one connection.
func concurrentRepeats(mocks []*call.Call) (groups [][]*call.Call) {
	equal := map[requestID][]*call.Call{}
	for _, mock := range mocks {
		t := requestIDOf(mock)
		equal[t] = append(equal[t], mock)
	}
	for _, same := range equal {
		for i, later := range same[1:] {
			if earlier := same[i]; later.Connection != earlier.Connection || later.At.Before(earlier.At.Add(earlier.Took)) {
				groups = append(groups, same)
				break
			}
		}
	}
	return groups
}
