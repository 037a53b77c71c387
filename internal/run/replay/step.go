package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/match/compare"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/match/order"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
)

// defaultTimeout is how much longer than twice its recorded time a response may take.
const defaultTimeout = 10 * time.Second

// step is one test in one round. Start-up is a step too, whose response is the app listening.
type step struct {
	*suite.Test
	account  *ledger.Account
	stopping *ledger.Account // for the files that the app writes when it is told to stop; nil if there are none
	recorded learn.Recorded
	second   string // see secondRules
	real     []string
	lost     []*call.Call
	pushes   bool

	holding holding
	held    atomic.Int32  // replies so far
	timeout time.Duration // 0 for the usual one

	sent, got  tree.Node // the live request and response, if its account keeps its calls
	heard      []string  // the destinations that the app talked to
	broken     []learned.Check
	unverified []learned.Check // their keys or inputs were not at hand
	doubted    []learned.Check // they could not be tried, or broke, when it was sent again
	proposed   []learned.Check
	freed      []learned.Rule // that those need
	leaked     string         // the destination to which it keeps opening connections
	sequences  [][]order.Call // that were out of order when it was sent again

	flake       *TestResult // how it failed now and then, when it was sent again
	passedAgain bool
	reordered   []learned.Rule // what that showed of its lists

	shift     time.Duration   // of the wall clock
	waiting   context.Context // for the response; no reply is held back past that
	responded context.CancelFunc

	failure  string
	hung     bool
	response *trigger.Trigger // with the live reply, if that differs
	diffs    []compare.Diff
	changes  []change
}

// startupOf is a set's start-up as a test that lasts until the app listens.
func startupOf(set *suite.Set) *suite.Test {
	t, started, ready := set.StartupTest(), set.Config.Started, set.Config.Ready
	if ready.IsZero() && len(set.Tests) > 0 {
		ready = set.Tests[0].Start()
	}
	t.Trigger.At = cmp.Or(started, ready)
	t.Trigger.Took = max(0, ready.Sub(t.Trigger.At))
	return t
}

// late reports whether mock was recorded after its owner's response.
func late(owner *suite.Test, mock *call.Call) bool {
	return mock.Role == call.Owned && mock.At.After(owner.End())
}

func (r *round) prepare(t *suite.Test, globalNoise compare.Noise) *step {
	s := &step{Test: t, second: secondRuleOf(t)}
	if len(r.set.Config.Listened) == 0 { // it was not judged with any other
		s.second = learned.Running
	}
	noise, _ := compare.ParseNoise(t.Noise) // checked when it was read
	recorded := learn.Recorded{Rules: t.Learned, Noise: slices.Concat(noise, globalNoise), Start: t.Start(), Took: t.Trigger.Took, Content: s.content}
	var answerable, onStopping []*call.Call
	for _, mock := range t.Mocks {
		switch {
		case r.unchecked(mock):
		case files.IsOnStopping(mock):
			onStopping = append(onStopping, mock)
		case r.real.Has(mock.Destination):
			if !slices.Contains(s.real, mock.Destination) {
				s.real = append(s.real, mock.Destination)
			}
		case r.site != nil && r.site.Ignore.Covers(mock):
		case mock.Role == call.Lost:
			s.lost = append(s.lost, mock)
		case mock.Role != call.Real:
			answerable, s.pushes = append(answerable, mock), s.pushes || mock.Role == call.Pushed
			recorded.Took = max(recorded.Took, min(mock.At.Sub(t.Start()), t.Trigger.Took+ledger.LateBound))
		}
	}
	s.recorded = recorded
	s.account = r.ledger.Add(r.session.Scope(recorded, r.shift), answerable, t.Start(), t.End())
	s.account.KeepsCalls = r.proposes(t.Name) || slices.ContainsFunc(t.Checks, isValueCheck)
	r.stepOf[s.account] = s
	if len(onStopping) > 0 {
		s.stopping = r.ledger.Add(s.account.Scope, onStopping, t.Start(), endOfTime)
	}
	return s
}

func (s *step) want() tree.Node { return s.Trigger.Response() }

func (s *step) content() learn.Content {
	c := learn.Content{Request: tree.Strings(trigger.Values(s.Trigger.Request)), Made: []tree.Node{s.want()}}
	for _, mock := range s.Mocks {
		c.Made, c.Replies = append(c.Made, mock.Request), append(c.Replies, mock.Reply)
	}
	return c
}

// send makes the request of an open step, and compares the response.
func (r *round) send(ctx context.Context, s *step, sender trigger.Sender) {
	reply, err := r.exchange(ctx, s, sender)
	s.responded()
	r.effects.offer()
	if err != nil {
		s.failure = err.Error()
		r.ledger.End(s.account, tree.Node{}, tree.Node{})
		return
	}
	response := s.Trigger.With(reply)
	got := response.Response()
	if s.account.KeepsCalls {
		s.got = got
	}
	s.diffs = r.check(s, got, r.ledger.End(s.account, s.want(), got))
	if len(s.diffs) > 0 {
		s.response = &response
	}
}

func (r *round) exchange(ctx context.Context, s *step, sender trigger.Sender) (tree.Node, error) {
	if s.Trigger.Lost != "" {
		return tree.Node{}, errors.New("it cannot be replayed: " + s.Trigger.Lost)
	}
	timeout := cmp.Or(s.timeout, r.opts.APITimeout, defaultTimeout+2*s.Trigger.Took.Round(time.Second))
	if s.holding == holdAll {
		timeout += time.Duration(len(s.Mocks)) * holdLimits[holdEffects].most
	}
	live := s.Trigger
	live.Request = trigger.RewriteNamed(live.Request, r.ledger.Send)
	if s.account.KeepsCalls {
		s.sent = live.Driver.Request(live)
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := sender.Send(timed, live)
	switch {
	case err != nil && ctx.Err() != nil:
		err = errors.New("the run stopped before the response came")
	case err != nil && timed.Err() != nil:
		s.hung, err = true, fmt.Errorf("no response within %v (--api-timeout)", timeout)
	}
	return reply, err
}

func (s *step) responseRight() bool { return s.failure == "" && len(s.diffs) == 0 }

func (s *step) sameStatus() bool {
	return s.failure == "" && (s.response == nil || s.response.Summary().Status == s.Trigger.Summary().Status)
}

// check applies the test config, if there is one, instead of comparing values.
func (r *round) check(s *step, got tree.Node, diffs []compare.Diff) []compare.Diff {
	if r.opts.Config == nil {
		return diffs
	}
	return r.opts.Config.Check(s.want(), got, s.recorded.Noise, func(part string, more compare.Noise) []compare.Diff {
		return r.ledger.Recompare(s.account, part, s.want().Get(part), got.Get(part), more)
	})
}
