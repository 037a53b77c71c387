// Package replay runs a set's tests against a fresh app, with mocks in place of
// its dependencies and its clock at each test's recorded moment.
//
// A round is one start of the app. It sends each test's trigger through its driver, has a ledger
// answer the app's calls from the test's mocks, and compares the response. Run is one round that
// changes nothing: the gate. Learn plays the rounds of plan.go, which differ on purpose, to find what
// varies and which test each call belongs to. Confirm is the gate, but goes on learning.
package replay

import (
	"context"
	"io"
	"slices"
	"time"

	"provenflow/internal/match/secret"
	"provenflow/internal/match/testconfig"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/store/suite"
)

// Options say how to run the app and which tests to send.
type Options struct {
	Launch     launch.Launcher
	Elsewhere  launch.Launcher // starts the app as CI would meet it; nil if that cannot be had
	Output     io.Writer       // takes the app's own output
	Delay      time.Duration
	HealthURL  string              // polled for a 2xx before the first test
	APITimeout time.Duration       // 0 for one that suits each test's recording
	Noise      map[string][]string // for every test, by paths such as body.id and header.Date
	Skip       map[string]bool     // by test name; it is sent all the same if a later test counts, as that may build on it
	Settings   []string            // what the app may take its keys from, as NAME=value
	Censor     *secret.Censor      // leaves no secret in the result
	AnyOrder   bool                // no list in the body of a response has to keep its order
	Config     *testconfig.Config  // nil compares responses by value

	// StandInsOnly keeps Learn from trying the real values of secrets.
	StandInsOnly bool
	// NoDrain stops the app as soon as all that was recorded has happened, and so
	// misses a new late call. It is for rounds that repeat one which drained.
	NoDrain bool
	// Spare leaves out the tests that use a mock.real destination, and lets no call through to one.
	Spare bool
	// Announce, if set, is told before the app starts what the round will send to mock.real destinations.
	Announce func(Live)
	// Starting, if set, is told how each start of the app in a full round differs from the gate.
	Starting func(how string)
	// Progress, if set, is told of each test that is sent.
	Progress func(sent, total int)
}

// Run is one run of the gate. It changes nothing in the set.
func Run(ctx context.Context, set *suite.Set, opts Options) *Result {
	r := &round{set: set, opts: opts, window: windowOf(set)}
	return r.play(ctx).counted(set, opts)
}

// counted is the result as it is shown.
func (r *Result) counted(set *suite.Set, opts Options) *Result {
	r.Tests = slices.DeleteFunc(r.Tests, func(t TestResult) bool { return opts.Skip[t.Name] })
	return r.censor(set, opts.Censor)
}
