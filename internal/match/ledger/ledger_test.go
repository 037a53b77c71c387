package ledger

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/protocols"
)

var recorded = time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)

func request(key, value string) call.Call {
	return call.Call{Protocol: "Test", Destination: "db:1", Key: key, Request: tree.Obj(tree.Str(key).As("op"), tree.Str(value).As("value"))}
}

func mock(key, value, reply string, after time.Duration) *call.Call {
	c := request(key, value)
	c.Name, c.Reply, c.At = "mock-"+reply, tree.Str(reply), recorded.Add(after)
	return &c
}

type fixture struct {
	*Ledger
	session *learn.Session
}

func newFixture(learning bool, background ...*call.Call) fixture {
	session := learn.NewSession()
	mode := Checking
	if learning {
		mode = Learning
	}
	return fixture{New(protocols.All, session, Shared{Background: background}, mode), session}
}

// add prepares a test whose response was recorded at the start, so that later mocks are late.
func (f fixture) add(mocks ...*call.Call) *Account {
	return f.Add(f.session.Scope(learn.Recorded{Start: recorded, Content: func() learn.Content { return learn.Content{} }}, 0), mocks, recorded, recorded)
}

func (f fixture) start(mocks ...*call.Call) *Account {
	a := f.add(mocks...)
	f.Open(a, 0)
	return a
}

func (f fixture) ask(key string, values ...string) (replies []string) {
	for _, value := range values {
		reply, ok := f.Answer(request(key, value))
		if !ok {
			reply.Text = "miss"
		}
		replies = append(replies, reply.Text)
	}
	return replies
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestATestLeavesToLateWorkWhatThatHasTaken(t *testing.T) {
	session := learn.NewSession()
	f := fixture{New(protocols.All, session, Shared{}, Observing), session}
	first, mocks := f.add(), []*call.Call{mock("get", "x", "1", 2*time.Second), mock("get", "x", "2", 3*time.Second)}
	second := f.Add(session.Scope(learn.Recorded{}, 0), mocks, recorded.Add(time.Second), recorded.Add(time.Minute))
	f.Open(first, 0)
	f.End(first, tree.Node{}, tree.Node{})
	expect(t, f.ask("get", "x"), "[1]")
	f.Open(second, 0)
	expect(t, f.ask("get", "x", "x"), "[2 1]")
}

func TestAChangedCallIsHeldAgainstTheMockWithItsSubject(t *testing.T) {
	set := func(args ...string) *call.Call {
		c := &call.Call{Name: args[0], Protocol: "Redis", At: recorded, Request: tree.Obj(tree.Str("SET").As("command"), tree.Strings(args).As("args"))}
		c.Key = protocols.All.Key(c)
		return c
	}
	f := newFixture(false)
	a := f.start(set("lock", "[3, 4]"), set("page", "[1, 2]"))
	f.Answer(*set("page", "[3, 4]"))
	expect(t, a.Misses[0].Nearest.Name, "page")
}

func TestBesideLateWorkEqualReadsStandForEachOther(t *testing.T) {
	for late, unmade := range map[time.Duration]string{time.Second: "1", time.Minute: "2"} {
		read := func(after time.Duration) *call.Call {
			c, _ := statement("a")
			c.At = recorded.Add(after)
			return &c
		}
		f := newFixture(false)
		f.start(read(0))
		f.add(mock("audit", "x", "1", late))
		f.Answer(*read(0))
		f.Answer(*read(0))
		next := f.Add(f.session.Scope(learn.Recorded{}, 0), []*call.Call{read(time.Second), read(time.Second)}, recorded, recorded.Add(time.Second))
		expect(t, len(f.Unmade(next)), unmade)
	}
}

func TestEqualCallsAreAnsweredOnceInOrderAndOthersInAny(t *testing.T) {
	f := newFixture(false)
	a := f.start(mock("get", "x", "1", 0), mock("get", "x", "2", 0), mock("get", "y", "3", 0), mock("get", "z", "4", 0))
	expect(t, f.ask("get", "y", "x", "x", "x"), "[3 1 2 2]")
	if m := a.Misses[0]; len(a.Misses) != 1 || !m.Repeats {
		t.Errorf("one call too many reads as %+v", m)
	}
	expect(t, f.Unmade(a)[0].Name, "mock-4")
}

func TestAChangedCallFailsAndIsAnsweredAllTheSame(t *testing.T) {
	for _, learning := range []bool{false, true} {
		f := newFixture(learning)
		a := f.start(mock("put", "x", "0", 0), mock("get", "EUR", "1", 0))
		expect(t, f.ask("get", "SEK"), "[1]")
		if len(a.Misses) != 1 || !a.Misses[0].Changed() || a.Misses[0].Diffs[0].Path != "value" || len(f.Unmade(a)) != 1 {
			t.Errorf("misses %+v, unmade %v", a.Misses, f.Unmade(a))
		}
	}
}

func TestAnotherDestinationIsAMiss(t *testing.T) {
	f := newFixture(true)
	a := f.start(mock("get", "x", "1", 0))
	elsewhere := request("get", "x")
	elsewhere.Destination = "other:1"
	if _, ok := f.Answer(elsewhere); ok || a.Misses[0].Diffs[0].Path != "destination" {
		t.Errorf("answered %v, misses %+v", ok, a.Misses)
	}
}

func TestAGeneratedValueComesBackInTheReply(t *testing.T) {
	const was, is = "0b0e7c1e-6f0f-4f6b-9a51-3d2c1f0a9b11", "7d9c2a44-1b3e-4c55-8e02-aa41f6c7d822"
	f := newFixture(true)
	f.start(mock("put", was, "row "+was, 0))
	expect(t, f.ask("put", is), "[row "+is+"]")
}

func TestBackgroundCallsRepeatAndAnOfferIsNoMiss(t *testing.T) {
	f := newFixture(false, mock("poll", "at 10:20:30", "1", 0), mock("poll", "at 10:20:31", "2", 0))
	a := f.start()
	expect(t, f.ask("poll", "at 18:00:00", "at 18:00:01"), "[1 1]")
	f.Offer(request("connect", ""))
	f.Idle()
	f.ask("new", "x")
	expect(t, []int{len(a.Misses), len(f.Unowned())}, "[0 1]")
}

func TestABackgroundNumberIsFreeOnlyIfItCounts(t *testing.T) {
	f := newFixture(false, mock("beat", "n=1", "1", 0), mock("beat", "n=2", "2", 0), mock("get", "id=1", "3", 0), mock("get", "id=1", "4", 0))
	f.start()
	expect(t, slices.Concat(f.ask("beat", "n=2", "n=9"), f.ask("get", "id=9")), "[2 1 miss]")
}

func TestACallThatIsGivenUpOnIsOneFault(t *testing.T) {
	f := newFixture(false)
	a := f.start(mock("audit", "x", "1", time.Second), mock("audit", "y", "2", 2*time.Second))
	f.End(a, tree.Node{}, tree.Node{})
	pending := func(within time.Duration) string {
		if next, ok := f.Pending(recorded.Add(within)); ok {
			return next.Mock.Name
		}
		return "none"
	}
	expect(t, pending(time.Millisecond)+" "+pending(time.Hour), "none mock-1")
	f.ask("audit", "x")
	expect(t, pending(time.Hour), "mock-2")
	f.GiveUp(a, recorded.Add(time.Hour))
	next := f.start()
	expect(t, pending(time.Hour), "none")
	expect(t, f.ask("audit", "y"), "[2]")
	expect(t, []int{len(f.Unmade(a)), len(next.Misses)}, "[1 0]")
}

func TestANewCallIsNotPutDownToAnEarlierTestsOtherCall(t *testing.T) {
	post := func(path string, after time.Duration) *call.Call {
		return &call.Call{Protocol: "Http", Key: "POST", At: recorded.Add(after), Request: tree.Obj(tree.Str("POST").As("method"), tree.Str(path).As("path"))}
	}
	f := newFixture(false)
	earlier := f.start(post("/audit/1", time.Second))
	f.End(earlier, tree.Node{}, tree.Node{})
	running := f.start()
	f.Answer(*post("/charges", 0))
	f.Answer(*post("/audit/2", 0))
	expect(t, []int{len(running.Misses), len(earlier.Misses)}, "[1 1]")
}

func TestOnlyALateCallMayComeBeforeItsTest(t *testing.T) {
	f := newFixture(false)
	a := f.start()
	f.add(mock("get", "x", "1", 0), mock("audit", "x", "2", time.Second))
	for _, c := range []struct {
		key    string
		misses int
	}{{"audit", 0}, {"audit", 1}, {"get", 2}} {
		f.ask(c.key, "x")
		expect(t, len(a.Misses), fmt.Sprint(c.misses))
	}
}

func TestAPushedMessageWaitsForTheCallsBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(false)
		message := mock("channel", "news", "hello", -time.Millisecond)
		message.Role = call.Pushed
		delivered := make(chan tree.Node, 1)
		defer f.Subscribe(request("channel", "news"), func(n tree.Node) { delivered <- n })()
		f.start(mock("publish", "x", "1", -time.Second), message)
		synctest.Wait()
		expect(t, len(delivered), "0")
		f.ask("publish", "x")
		expect(t, (<-delivered).Text, "hello")
	})
}

func TestTokensOfAWorkerOrOfRacingCallsAreInterchangeable(t *testing.T) {
	bearing := func(token string) call.Call {
		header := tree.Obj(tree.Str("Bearer " + token).As("Authorization")).As("header")
		return call.Call{Protocol: "Http", Key: "GET", Request: tree.Obj(tree.Str("GET").As("method"), header), At: recorded}
	}
	answers := func(f fixture, token string) bool {
		live := bearing("[masked]")
		live.Withheld = []tree.Node{tree.Str("Bearer " + token).As("Authorization")}
		_, ok := f.Offer(live)
		return ok
	}
	f := newFixture(false, mock("grant", "", "first-token", 0), mock("grant", "", "second-token", 0))
	f.start(new(bearing("second-token")))
	expect(t, []bool{answers(f, "its-own-key"), answers(f, "first-token")}, "[false true]")
	expect(t, answers(newFixture(false, new(bearing("second-token"))), "first-token"), "true")

	for connection, want := range []string{"false", "true"} {
		first, second := mock("grant", "", "first-token", 0), mock("grant", "", "second-token", 0)
		second.Connection = connection
		f = newFixture(false)
		f.start(first, second, new(bearing("second-token")))
		expect(t, answers(f, "first-token"), want)
	}
}
