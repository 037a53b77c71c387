package baseline

import (
	"testing"

	"provenflow/internal/model/learned"
)

func TestRoundsAgainstABaseline(t *testing.T) {
	poll, mail := learned.Habit{Mock: "mock-1"}, learned.Habit{Kind: "Http", Label: "POST /mail", Digest: "aa"}
	otherMail, stale, rare := mail, poll, learned.Habit{Mock: "mock-2"}
	otherMail.Digest, stale.Times = "bb", learned.AnyTimes
	round := func(tests int, calls ...learned.Habit) Round { return Round{calls, tests} }
	b := Learn(Learn(nil, round(3, poll, poll, mail, rare)), round(3, poll, mail, poll))

	for _, c := range []struct {
		name              string
		round             Round
		missing, mistimed int
	}{
		{"the same", round(3, poll, mail), 0, 0},
		{"no poller", round(3, mail), 1, 0},
		{"no mail", round(3, poll), 1, 0},
		{"another mail", round(3, poll, otherMail), 1, 0},
		{"no mail after fewer tests", round(2, poll), 0, 0},
		{"no poller after fewer tests", round(2), 1, 0},
		{"one poll with an old clock", round(3, mail, poll, stale, poll), 0, 0},
		{"another retention", round(3, mail, stale, stale), 0, 1},
	} {
		if missing, mistimed := Missing(b, c.round), Mistimed(b, c.round); len(missing) != c.missing || len(mistimed) != c.mistimed {
			t.Errorf("%s: missing %v, mistimed %v", c.name, missing, mistimed)
		}
	}
	if !Allows(b, mail) || Allows(b, otherMail) || Allows(nil, mail) {
		t.Errorf("%v allows the wrong mails", b)
	}
	if varying := Learn(b, round(3, poll, poll, otherMail)); !Allows(varying, mail) || len(Missing(varying, round(3, poll))) != 1 {
		t.Errorf("a mail that varies must be free, and still required: %v", varying)
	}
	if joined := Join(Learn(nil, round(3, poll)), b); !Allows(joined, mail) || len(Missing(joined, round(3, poll))) > 0 {
		t.Errorf("a later recording's call must be allowed, and not required: %v", joined)
	}
}
