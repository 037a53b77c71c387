// Package attribute decides who owns each call, from when a replay saw it come.
//
// A recording gives a call to the test that was running, or had last run. That is wrong for an
// earlier test's late work and for a poller, and too strict for a cached read. Decide takes what one
// round of the unchanged app did, and says which calls move to another test or to the background,
// and which float. It is a pure function, and loosens nothing that the round did not show to vary.
package attribute

import (
	"slices"
	"time"

	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
)

// Round is what one start of the app has shown.
type Round struct {
	Protocols  call.Protocols
	Tests      []Test // in the order sent, with start-up first
	Background []*call.Call
	Sightings  []Sighting // in the order in which they came
	// Apart says that time was skipped after each test, until its late work was done and its caches had
	// expired. A call that such a round lacks shows nothing, as the app may well behave otherwise.
	Apart bool
	// CameBefore reports whether an earlier round saw a mock. For an effect, only one that was not apart counts.
	CameBefore func(*call.Call) bool
}

// Test is one test in the round.
type Test struct {
	Start, End time.Time // as recorded
	Mocks      []*call.Call
	Floats     func(mock string) bool
	Outcome    Outcome
}

// Outcome is how far a test can serve as evidence.
type Outcome int

const (
	Otherwise  Outcome = iota // it was not sent, or went another way
	SameStatus                // it went the same way, but its response or a call differs
	Right                     // nothing is wrong but which of the set's calls came
)

// Sighting is one call that came, as the mock that it was taken for.
type Sighting struct {
	Mock  *call.Call
	Test  int  // the latest that had been sent; len(Tests) once they and their late work were over
	Idle  bool // its response had come
	Spent bool // it used the mock up, and did not repeat it
	// OffTime says that it came seconds away from when it was recorded.
	OffTime    bool
	OtherTimes bool // and that the times in it were off too, so no test could make it for another
}

// Background is the owner of the calls that no test owns.
const Background = -1

// Changes is what follows from a round.
type Changes struct {
	Owners map[*call.Call]int // by index in Tests, or Background
	Shared []*call.Call       // they stay their owners', and the background may make them too
	Floats map[*call.Call]bool
	Timed  []*call.Call // those of the background's that a timer sets off at no steady moment
}

// Decide returns the changes for which the round is evidence.
func Decide(r Round) Changes {
	d := decision{Round: r, Changes: Changes{Owners: map[*call.Call]int{}, Floats: map[*call.Call]bool{}}, owner: map[*call.Call]int{}, spent: map[*call.Call]int{}}
	for i, t := range r.Tests {
		for _, mock := range t.Mocks {
			d.owner[mock] = i
		}
	}
	for i, s := range r.Sightings {
		if s.Spent {
			d.spent[s.Mock] = i
		}
	}
	d.workedAhead = len(r.Sightings)
	d.findPollers()
	if !r.Apart {
		d.findTimed()
	}
	d.moveEarly()
	d.floatExtra()
	if !r.Apart {
		d.floatAbsent()
	}
	d.followTransactions()
	return d.Changes
}

type decision struct {
	Round
	Changes
	owner  map[*call.Call]int
	spent  map[*call.Call]int // the sighting that used each up. An earlier one was a repeat after all
	polled map[*call.Call]bool
	// workedAhead is the sighting at which a poller first got its news before it was due. What it then did came early for no test's sake.
	workedAhead int
	groups      *groups
}

func (d *decision) isLate(mock *call.Call) bool { return mock.At.After(d.Tests[d.owner[mock]].End) }

// came returns the sighting that used a mock up.
func (d *decision) came(mock *call.Call) (Sighting, bool) {
	if at, ok := d.spent[mock]; ok {
		return d.Sightings[at], true
	}
	return Sighting{}, false
}

func (d *decision) floats(mock *call.Call) bool {
	return d.Floats[mock] || d.Tests[d.owner[mock]].Floats(mock.Name)
}

func (d *decision) settled(mock *call.Call) bool {
	_, moved := d.Owners[mock]
	return moved || d.polled[mock] || d.floats(mock)
}

// mayOwn reports whether a test can have set off a call that was recorded after it began.
func (d *decision) mayOwn(test int, mock *call.Call) bool {
	return test < d.owner[mock] && mock.At.Sub(d.Tests[test].End) <= ledger.LateBound
}

// findTimed sends to the background the calls that came at another time, and without which their tests went as usual.
func (d *decision) findTimed() {
	for i, s := range d.Sightings {
		owner, owned := d.owner[s.Mock]
		if _, came := d.came(s.Mock); !s.OffTime || !owned || d.settled(s.Mock) || came && !d.usedUp(i) || d.Protocols.Settles(s.Mock) {
			continue
		}
		// A request may make a cached read or a throttled write for another, but not an effect that is the only one of its kind.
		single := d.Protocols.Kind(s.Mock) == call.Effect && len(d.group(s.Mock).members) == 1
		if d.Tests[owner].Outcome != Otherwise && (s.Idle || s.Test != owner && (d.isLate(s.Mock) || single || s.OtherTimes)) {
			d.Owners[s.Mock], d.Timed = Background, append(d.Timed, s.Mock)
		}
	}
}

// moveEarly gives each call that came before its test to the one after which it came.
func (d *decision) moveEarly() {
	for i, s := range d.Sightings {
		if i >= d.workedAhead || s.Test == len(d.Tests) || !d.Apart && !s.Idle {
			continue
		}
		if _, owned := d.owner[s.Mock]; !owned || d.settled(s.Mock) {
			continue
		}
		mock := s.Mock
		if !d.usedUp(i) { // it may be a later call that looks the same, and then never came
			members := d.group(mock).members
			at := slices.IndexFunc(members, func(m *call.Call) bool {
				_, came := d.came(m)
				return !came && !d.settled(m) && d.mayOwn(s.Test, m) && d.Tests[d.owner[m]].Outcome != Otherwise
			})
			if at < 0 || !s.Idle && d.Protocols.Kind(mock) != call.Effect {
				continue
			}
			mock = members[at]
			d.spent[mock], d.Sightings[i] = i, Sighting{Mock: mock, Test: s.Test, Idle: s.Idle, Spent: true}
		}
		// However much later it was recorded, its own test went as usual without it.
		if owner := d.owner[mock]; d.mayOwn(s.Test, mock) || s.Test < owner && d.Tests[owner].Outcome != Otherwise {
			d.Owners[mock] = s.Test
		}
	}
}

func (d *decision) usedUp(sighting int) bool {
	at, spent := d.spent[d.Sightings[sighting].Mock]
	return spent && at == sighting
}

// floatExtra frees the calls that came once more, as a cached read does when the cache has expired.
func (d *decision) floatExtra() {
	for i, s := range d.Sightings {
		if _, owned := d.owner[s.Mock]; !owned || d.usedUp(i) || s.Test == len(d.Tests) || d.settled(s.Mock) {
			continue
		}
		if outcome := d.Tests[s.Test].Outcome; outcome == Otherwise || outcome == SameStatus && !d.Apart || d.Protocols.Settles(s.Mock) {
			continue
		}
		// An effect that was recorded once may be one that must not be repeated, as a charge is.
		if members := d.group(s.Mock).members; len(members) > 1 || d.Protocols.Kind(s.Mock) != call.Effect {
			d.float(members)
		}
	}
}

// floatAbsent frees the calls that did not come, although nothing else was wrong.
func (d *decision) floatAbsent() {
	cameNow := func(m *call.Call) bool { _, came := d.came(m); return came }
	for i, t := range d.Tests {
		for _, mock := range t.Mocks {
			if cameNow(mock) || t.Outcome != Right || d.settled(mock) || d.Protocols.Settles(mock) {
				continue
			}
			members, isEffect := d.group(mock).members, d.Protocols.Kind(mock) == call.Effect
			switch {
			case slices.ContainsFunc(d.Background, func(poll *call.Call) bool { return ledger.Counts(d.Protocols, poll, mock) }):
				d.Owners[mock] = Background
			case isEffect && slices.ContainsFunc(members, cameNow): // with none, it is a flake
				d.Floats[mock] = true
			case !isEffect && (slices.ContainsFunc(members, cameNow) || slices.ContainsFunc(members, d.CameBefore)):
				d.float(members)
			case i == 0 || d.isLate(mock) && !d.CameBefore(mock): // a poller too slow for any round to see
				d.Owners[mock] = Background
			}
		}
	}
}

func (d *decision) float(mocks []*call.Call) {
	for _, mock := range mocks {
		if !d.settled(mock) {
			d.Floats[mock] = true
		}
	}
}

// followTransactions lets a COMMIT float, or go to the background, if all that it commits has.
// Nothing else frees one, since all look alike.
func (d *decision) followTransactions() {
	if len(d.Floats)+len(d.Owners) == 0 {
		return
	}
	open := map[int][]*call.Call{} // by connection
	var mocks []*call.Call
	for _, t := range d.Tests {
		mocks = append(mocks, t.Mocks...)
	}
	slices.SortStableFunc(mocks, call.ByTime)
	for _, mock := range mocks {
		if !mock.InTransaction() {
			continue
		}
		open[mock.Connection] = append(open[mock.Connection], mock)
		if d.Protocols.Finishes(mock) {
			d.followTransaction(open[mock.Connection])
			delete(open, mock.Connection)
		}
	}
}

func (d *decision) followTransaction(calls []*call.Call) {
	work := slices.DeleteFunc(slices.Clone(calls), d.Protocols.Settles)
	inBackground := func(mock *call.Call) bool { owner, moved := d.Owners[mock]; return moved && owner == Background }
	if len(work) == 0 || slices.ContainsFunc(work, func(mock *call.Call) bool { return !d.floats(mock) && !inBackground(mock) }) {
		return
	}
	for _, mock := range calls {
		switch {
		case slices.Contains(work, mock):
		case slices.ContainsFunc(work, d.floats):
			if !d.floats(mock) {
				d.Floats[mock] = true
			}
		default:
			d.Owners[mock] = Background
		}
	}
}
