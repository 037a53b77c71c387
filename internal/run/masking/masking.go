// Package masking keeps secrets out of a set's files.
//
// Package secret finds and swaps them in one message, and package suite stores what it is given. This
// package joins the two: it masks a recording as it is written, goes on with that after a crash,
// and gives a suite the swaps by which a replay has the real values that its app needs.
package masking

import (
	"slices"

	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// Rules are what counts as a secret in a project. They implement suite.Masking.
type Rules struct {
	Fields *sensitive.Fields // the names that keploy.yml adds to the usual ones, or takes from them
	Vars   []string          // of the operation, whose credentials may stand in what Keploy recorded
}

// Revealing implements suite.Masking.
func (r Rules) Revealing(secrets []sensitive.Secret) suite.Swap {
	return secret.Revealing(protocols.All, secrets, r.Fields)
}

// Hiding implements suite.Masking.
func (r Rules) Hiding(secrets []sensitive.Secret) suite.Swap {
	return secret.Hiding(protocols.All, secrets, r.Fields)
}

// HidingAgain implements suite.Masking.
func (r Rules) HidingAgain(secrets []sensitive.Secret) suite.Swap {
	return secret.Hiding(protocols.All, secrets, r.Fields).OnlyUnnamed()
}

func (r Rules) finder(known []sensitive.Secret) *secret.Finder {
	finder := secret.NewFinder(protocols.All, r.Fields)
	finder.Recall(known)
	return finder
}

// MaskMovedIn implements suite.Masking.
func (r Rules) MaskMovedIn(tests []*suite.Test, mocks []*call.Call, known []sensitive.Secret) []sensitive.Secret {
	finder, revealing := r.finder(known), r.Revealing(known)
	finder.Environment(r.Vars)
	for _, t := range tests {
		finder.InTrigger(revealing.Trigger(t.Trigger))
	}
	for _, mock := range mocks {
		*mock = revealing.Call(*mock)
		finder.InCall(*mock)
	}
	for _, mock := range mocks {
		*mock = finder.Call(*mock)
	}
	hidden, _ := finder.Found()
	return hidden
}

// Masked says what recordings that are over masked, as far as their files show. A set that cannot be read adds nothing.
func (r Rules) Masked(s *suite.Suite, sets []string) secret.Account {
	finder := r.finder(nil)
	for _, name := range sets {
		set, err := s.LoadHidden(name)
		if err != nil {
			continue
		}
		for _, t := range set.Tests { // a stand-in is found as its secret was
			finder.InTrigger(t.Trigger)
			finder.Trigger(t.Trigger)
		}
		for _, mock := range set.Mocks() {
			finder.InCall(*mock)
			finder.Call(*mock)
		}
	}
	finder.Found()
	return finder.Account()
}

// MaskNew hides the secrets in calls of a replay that are to join a set, and returns those that the set did not have.
func (r Rules) MaskNew(set *suite.Set, environment []string, calls []*call.Call) []sensitive.Secret {
	if len(calls) == 0 {
		return nil
	}
	finder := r.finder(set.Secrets)
	finder.Keeping(func() {
		for _, t := range set.Tests {
			finder.InTrigger(t.Trigger)
		}
		for _, mock := range set.Mocks() {
			finder.InCall(*mock)
		}
	})
	finder.Environment(environment)
	for _, c := range calls {
		finder.InCall(call.Call{Protocol: c.Protocol, Request: c.Request, Withheld: c.Withheld})
	}
	for _, c := range calls {
		c.Request, c.Withheld = set.CallAsLoaded(finder.Call(*c)).Request, nil
	}
	hidden, _ := finder.Found()
	return slices.DeleteFunc(hidden, func(s sensitive.Secret) bool {
		return s.Value == s.StandIn || slices.ContainsFunc(set.Secrets, func(known sensitive.Secret) bool { return known.StandIn == s.StandIn })
	})
}
