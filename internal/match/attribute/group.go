package attribute

import (
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
)

// group is the mocks that are one call, made several times with other generated values, in recorded order.
type group struct {
	members []*call.Call
	first   *call.Call // as the others are compared with it
}

// groups sorts the mocks with one key when the first of them is asked for, as most never are.
type groups struct {
	unsorted map[key][]*call.Call
	of       map[*call.Call]*group
}

type key struct{ protocol, destination, key string }

func keyOf(c *call.Call) key { return key{c.Protocol, c.Destination, c.Key} }

// mostCompared bounds the groups with one label that a mock is held against.
const mostCompared = 50

func (d *decision) group(mock *call.Call) *group {
	if d.groups == nil {
		d.groups = &groups{map[key][]*call.Call{}, map[*call.Call]*group{}}
		for _, t := range d.Tests {
			for _, m := range t.Mocks {
				d.groups.unsorted[keyOf(m)] = append(d.groups.unsorted[keyOf(m)], m)
			}
		}
	}
	exact, labelled := map[string]*group{}, map[string][]*group{}
	for _, m := range d.groups.unsorted[keyOf(mock)] {
		plain := m
		if m.InTransaction() && d.Protocols.Kind(m) == call.Read {
			plain = m.InTransactionOf(nil)
		}
		request, label := plain.Request.String(), d.Protocols.Label(m)
		g, recent := exact[request], labelled[label]
		for i := max(0, len(recent)-mostCompared); g == nil && i < len(recent); i++ {
			if ledger.Alike(d.Protocols, recent[i].first, plain) {
				g = recent[i]
			}
		}
		if g == nil {
			g = &group{first: plain}
			labelled[label] = append(recent, g)
		}
		g.members, exact[request], d.groups.of[m] = append(g.members, m), g, g
	}
	delete(d.groups.unsorted, keyOf(mock))
	return d.groups.of[mock]
}
