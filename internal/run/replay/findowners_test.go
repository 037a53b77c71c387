package replay

import (
	"testing"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/suite"
)

// missing returns n steps that each made another call than the recorded one.
func missing(n int) []*step {
	query := func(id int) call.Call {
		return call.Call{Protocol: "Postgres", Key: "SELECT $1", Request: tree.Obj(tree.Int(int64(id)).As("id"))}
	}
	steps := make([]*step, n)
	for i := range steps {
		steps[i] = &step{Test: &suite.Test{Mocks: []*call.Call{new(query(i))}}, account: &ledger.Account{Misses: []ledger.Miss{{Call: query(n + i)}}}}
	}
	return steps
}

func TestAStrayIsSeenAmongOtherMisses(t *testing.T) {
	for _, c := range []struct{ owner, during int }{{190, 3}, {150, 152}, {152, 150}} {
		steps := missing(200)
		if missesLikeAMock(steps, nil) {
			t.Fatal("a twin was found among distinct calls")
		}
		steps[c.during].account.Misses[0].Call = *steps[c.owner].Mocks[0]
		if !missesLikeAMock(steps, nil) {
			t.Errorf("the call of test %d came during test %d, and was not seen", c.owner, c.during)
		}
	}
}

func TestLookingForStraysIsLinear(t *testing.T) {
	work := func(n int) float64 {
		steps := missing(n)
		return testing.AllocsPerRun(1, func() { missesLikeAMock(steps, nil) })
	}
	if small, large := work(100), work(400); large > 6*small {
		t.Errorf("four times the failing tests took %.1f times the allocations", large/small)
	}
}
