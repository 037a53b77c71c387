package replay

import (
	"slices"
	"testing"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/inbound"
)

// The recording was busy, and the order's call came 11 ms after its response. In the replay it
// comes at once, which puts it at its recorded distance from the test before the order.
func TestACallIsNotOwnedByATestBeforeTheOneThatMadeItsID(t *testing.T) {
	const id = "9eccd938-7c51-455c-9369-35793e4b6bbd"
	at := func(ms time.Duration) time.Time { return time.Unix(1e9, 0).Add(ms * time.Millisecond) }
	newStep := func(name string, recorded, replayed time.Duration) *step {
		s := &step{Test: &suite.Test{Name: name}, account: &ledger.Account{Opened: at(replayed), Ended: at(replayed + 1)}}
		s.Trigger, s.account.Scope = inbound.Exchange{Start: at(recorded), End: at(recorded + 1)}.Trigger(), learn.NewSession().Scope(learn.Recorded{}, 0)
		return s
	}
	steps := []*step{newStep("rates", 0, 0), newStep("order", 2, 13), newStep("next", 13, 30)}
	steps[1].Learned, steps[1].Trigger.Reply = []learned.Rule{{At: "body", Form: learned.UUID, Value: id}}, inbound.Response{Body: id}.Node()
	for subject, want := range map[string]string{id: "order", "no id": "rates"} {
		arrival := ledger.Arrival{Mock: &call.Call{At: at(14), Request: tree.Str(subject)}, At: at(14)}
		if got := likeliestOwner(steps, arrival).Name; got != want {
			t.Errorf("a call about %q went to %s, want %s", subject, got, want)
		}
	}
}

func TestTicksInsideARequest(t *testing.T) {
	at := func(ms int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(ms) * time.Millisecond) }
	polls := func(times ...int) (mocks []*call.Call) {
		for _, ms := range times {
			mocks = append(mocks, &call.Call{At: at(ms), Request: tree.Str("jobs")})
		}
		return mocks
	}
	for name, c := range map[string]struct{ inside, want []int }{
		"on the beat":               {[]int{80, 120}, []int{80, 120}},
		"one that came late":        {[]int{105, 120}, []int{105, 120}},
		"the test's own among them": {[]int{80, 95, 120}, []int{80, 120}},
	} {
		request := &suite.Test{Mocks: polls(append(c.inside, 160, 200, 240)...)}
		request.Trigger.At, request.Trigger.Took = at(50), 100*time.Millisecond
		got := ticks([]*step{{Test: &suite.Test{Mocks: polls(0, 40)}}, {Test: request}}, polls(0)[0])
		if !slices.EqualFunc(got, c.want, func(mock *call.Call, ms int) bool { return mock.At.Equal(at(ms)) }) {
			t.Errorf("%s: %d ticks were found, want those at %v", name, len(got), c.want)
		}
	}
}
