// Package replay runs a set's tests against a fresh app, with mocks in place of
// its dependencies and its clock at each test's recorded moment.
//
// A round is one start of the app. It sends each test's trigger through its driver, has a ledger
// answer the app's calls from the test's mocks, and compares the response. Run is one round that
// changes nothing: the gate, or a confirming round. Learn plays a few rounds at other clocks and paces,
// to find what the app generates and which test each call belongs to.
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
	Skip       map[string]bool     // by test name; one that changes files is sent all the same, and not counted
	Censor     *secret.Censor      // leaves no secret in the result
	Config     *testconfig.Config  // nil compares responses by value

	// ListenedUntil, if known, is when the recording stopped listening for calls. It can spare Learn a wait.
	ListenedUntil time.Time
	// StandInsOnly keeps Learn from trying the real values of secrets.
	StandInsOnly bool
	// NoDrain stops the app as soon as all that was recorded has happened, and so
	// misses a new late call. It is for rounds that repeat one which drained.
	NoDrain bool
	// Spare leaves out the tests that use a mock.real destination, and lets no call through to one.
	Spare bool
	// Announce, if set, is told before the app starts what the round will send to mock.real destinations.
	Announce func(Live)
	// Progress, if set, is told of each test that is sent.
	Progress func(sent, total int)
}

// drain is how long the app is left running after the last test, to see a new late call.
const drain = 200 * time.Millisecond

// Run is one run of the gate, or one confirming round. It changes nothing in the set.
func Run(ctx context.Context, set *suite.Set, opts Options) *Result {
	r := &round{set: set, opts: opts, grace: fullGrace}
	if !opts.NoDrain {
		r.afterLast = func(ctx context.Context) {
			r.ledger.Idle()
			sleep(ctx, drain)
		}
	}
	result := r.play(ctx)
	result.Tests = slices.DeleteFunc(result.Tests, func(t TestResult) bool { return opts.Skip[t.Name] })
	return result.censor(set, opts.Censor)
}

func sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
