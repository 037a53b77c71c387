package ledger

import (
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

const grace = 200 * time.Millisecond

// play runs a test of one route, whose call comes so long after its response, or never.
func (f fixture) play(t *testing.T, route string, after time.Duration) *Account {
	a := f.add(mock("put", "x", "1", 0))
	a.Group = func(*call.Call) string { return route }
	f.Open(a, 0)
	f.End(a, tree.Node{}, tree.Node{})
	if after != never {
		time.AfterFunc(after, func() { f.ask("put", "x") })
	}
	f.Await(t.Context(), recorded.Add(time.Hour), grace, true)
	return a
}

const never = -1

func TestManyDroppedCallsFailSoon(t *testing.T) {
	for routes, within := range map[int]time.Duration{1: 3 * time.Second, 2000: 13 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			f, began := newFixture(false), time.Now()
			for i := range 2000 {
				if len(f.play(t, fmt.Sprint(i%routes), never).Unmade()) != 1 {
					t.Fatalf("test %d passes", i)
				}
			}
			if took := time.Since(began); took > within {
				t.Errorf("%d routes took %v", routes, took)
			}
		})
	}
}

func TestASoundTestAmongThemIsNotBlamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(false)
		drop := func(n int) {
			for range n {
				f.play(t, "broken", never)
			}
		}
		drop(100)
		otherRoute := f.play(t, "sound", 150*time.Millisecond)
		drop(100)
		sameRoute := f.play(t, "broken", 50*time.Millisecond)
		time.Sleep(time.Until(f.AnsweredUntil()))
		// Its lateness is allowed for from now on, so the next test's equal call cannot take its place.
		again := f.play(t, "broken", 80*time.Millisecond)
		drop(3)
		for i, a := range []*Account{otherRoute, sameRoute, again} {
			if len(a.Unmade())+len(a.Misses) > 0 {
				t.Errorf("sound test %d fails", i)
			}
		}
	})
}

func TestWatchingClosesTestsWhoseNumberChanged(t *testing.T) {
	var mocks []*call.Call
	for i := range 500 {
		mocks = append(mocks, mock("get", strconv.Itoa(1000+i), strconv.Itoa(i), 0))
	}
	session := learn.NewSession()
	f := fixture{New(protocols.All, session, Shared{Watching: true, Background: mocks[:2], ExactOnly: mocks[2:]}, true), session}
	for _, m := range mocks {
		a := f.start(m)
		expect(t, f.ask("get", "7"), "[0]")
		f.End(a, tree.Node{}, tree.Node{})
		f.Await(t.Context(), time.Time{}, 0, true)
	}
	expect(t, len(f.open), "1")
	expect(t, f.ask("get", "1300"), "[300]")
}

func TestWatchingHearsAChangedCallBeforeItsTest(t *testing.T) {
	mocks := []*call.Call{mock("get", "1000", "1", time.Second), mock("get", "1001", "2", time.Second)}
	session := learn.NewSession()
	f := fixture{New(protocols.All, session, Shared{Watching: true, Background: mocks}, true), session}
	a := f.add(mocks...)
	f.ask("get", "7", "8")
	expect(t, len(a.Unmade()), "0")
}
