package suite

import (
	"errors"
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
)

// Masking is how a suite exchanges secrets and their stand-ins. Package masking provides it.
type Masking interface {
	Revealing([]sensitive.Secret) Swap
	Hiding([]sensitive.Secret) Swap
	// HidingAgain is for text that was masked before, where a short value in a named field is a stand-in already.
	HidingAgain([]sensitive.Secret) Swap
	// MaskMovedIn gives the secrets in mocks that Keploy recorded stand-ins, and returns those that it hid.
	MaskMovedIn(tests []*Test, mocks []*call.Call, known []sensitive.Secret) []sensitive.Secret
}

// Swap replaces known values by others of the same length.
type Swap interface {
	Text(string) string
	Message(tree.Node) tree.Node // a trigger's request or reply
	Trigger(trigger.Trigger) trigger.Trigger
	Call(call.Call) call.Call
	// Used lists the values that were replaced for the first time since the last call.
	Used() []string
}

func (set *Set) loadSecrets() error {
	known, needed, err := set.suite.Secrets(set.Name, set.Config)
	if err != nil && len(set.Config.Secrets) == 0 && !set.Config.Recording {
		set.Warnings, err = append(set.Warnings, err.Error()), nil
	}
	set.Secrets = known
	set.reveal(needed)
	return err
}

func (set *Set) reveal(secrets []sensitive.Secret) {
	if len(secrets) > 0 {
		set.revealed, set.restored = append(set.revealed, secrets...), nil
		set.swap(set.suite.Masking.Revealing(secrets))
	}
}

// WithRealValues loads the set again, with the real value of every secret that
// the app does not supply itself. It returns nil if that changes nothing.
func (set *Set) WithRealValues() (*Set, error) {
	if len(set.Secrets) == len(set.revealed) {
		return nil, nil
	}
	again, err := set.suite.Load(set.Name)
	if err != nil {
		return nil, err
	}
	given := again.givenStandIns()
	if len(given) == 0 {
		return nil, nil
	}
	again.reveal(slices.DeleteFunc(slices.Clone(again.Secrets), func(s sensitive.Secret) bool { return !given[s.StandIn] }))
	return again, nil
}

// WithShapedStandIns lists those of the tests in which a PIN, a card's number or the like is not the real one.
func (set *Set) WithShapedStandIns(tests []*Test) []*Test {
	shaped := slices.DeleteFunc(without(set.Secrets, set.revealed), func(s sensitive.Secret) bool { return !s.HasShape() })
	if len(shaped) == 0 {
		return nil
	}
	revealing := set.suite.Masking.Revealing(shaped)
	return slices.DeleteFunc(slices.Clone(tests), func(t *Test) bool {
		return sameText(revealing.Trigger(t.Trigger).Call, t.Trigger.Call) &&
			!slices.ContainsFunc(t.Mocks, func(mock *call.Call) bool { return !revealing.Call(*mock).Reply.Equal(mock.Reply) })
	})
}

// givenStandIns are all but the keys that the app is the first to send to a dependency, and no
// client sees. Those are generated or configured, and a replay follows them as variables.
func (set *Set) givenStandIns() map[string]bool {
	revealing, given := set.suite.Masking.Revealing(set.Secrets), map[string]bool{}
	for _, s := range set.Secrets {
		given[s.StandIn] = !s.MayBeOwn()
	}
	note := func(sent bool) {
		for _, standIn := range revealing.Used() {
			if !sent || len(standIn) < learned.MinVariable {
				given[standIn] = true
			}
		}
	}
	for _, t := range set.Tests {
		revealing.Trigger(t.Trigger)
	}
	for _, mock := range slices.Concat(set.Background, set.Plumbing) { // nothing is learned of these
		revealing.Call(*mock)
	}
	_, _ = set.revealFiles(revealing) // a replay says what is wrong with one
	note(false)
	for _, mock := range set.Mocks() {
		revealing.Call(call.Call{Protocol: mock.Protocol, Request: mock.Request})
		note(true)
		revealing.Call(*mock)
		note(false)
	}
	return given
}

// Learning is what a full round has found out about a set, besides who owns each mock.
type Learning struct {
	Changed []*Test // their rules or their pace
	Passed  []*Test
}

// SaveLearning writes the changed tests, which then have new hashes, the mappings, and which real
// values the app needs: those that the set holds, less what the tests that passed generate.
func (set *Set) SaveLearning(l Learning) error {
	if err := errors.Join(set.SaveTests(l.Changed), set.SaveMappings()); err != nil || len(set.revealed) == 0 {
		return err
	}
	hiding := set.hiding()
	for _, t := range l.Passed {
		for _, rule := range t.Learned {
			hiding.Text(rule.Value)
		}
	}
	generated := setOf(hiding.Used())
	return set.SetNeeds(slices.DeleteFunc(slices.Clone(set.revealed), func(s sensitive.Secret) bool { return generated[s.Value] }))
}

// SetNeeds writes which real values the app needs, and loads the set again with those.
func (set *Set) SetNeeds(secrets []sensitive.Secret) error {
	if err := set.suite.UpdateConfig(set.Name, func(c *Config) { c.Secrets = standInsOf(secrets) }); err != nil {
		return err
	}
	again, err := set.suite.Load(set.Name)
	if err == nil {
		*set = *again
	}
	return err
}

// standInsOf is secrets as a config lists them.
func standInsOf(secrets []sensitive.Secret) map[string]text {
	byName := map[string]text{}
	for _, s := range secrets {
		byName[s.Name] = text(s.StandIn)
	}
	return byName
}

// AsLoaded gives a response that holds stand-ins the real values that the set's tests hold.
func (set *Set) AsLoaded(reply tree.Node) tree.Node {
	return set.suite.Masking.Revealing(set.revealed).Message(reply)
}

// CallAsLoaded is AsLoaded for a call.
func (set *Set) CallAsLoaded(c call.Call) call.Call {
	return set.suite.Masking.Revealing(set.revealed).Call(c)
}

// RevealLike gives a later recording, whose stand-ins are the same, the real values that another set's tests hold.
func (set *Set) RevealLike(other *Set) { set.reveal(without(other.revealed, set.revealed)) }

func (set *Set) hiding() Swap {
	return set.suite.Masking.Hiding(set.revealed)
}

// hidden returns tests as their files hold them.
func (set *Set) hidden(tests []*Test) []*Test {
	if len(set.revealed) == 0 {
		return tests
	}
	hiding, copies := set.hiding(), make([]*Test, len(tests))
	for i, t := range tests {
		hidden := *t
		hidden.Trigger, hidden.Learned = hiding.Trigger(t.Trigger), swapRules(hiding, t)
		copies[i] = &hidden
	}
	return copies
}

func (set *Set) hiddenStartupRules() []learned.Rule {
	return set.hidden([]*Test{set.StartupTest()})[0].Learned
}

// swap changes the set in memory, and says what changed.
func (set *Set) swap(s Swap) (tests []*Test, mocks bool) {
	set.StartupLearned = swapRules(s, set.StartupTest())
	for _, t := range set.Tests {
		swapped := s.Trigger(t.Trigger)
		if !sameText(swapped.Call, t.Trigger.Call) {
			tests = append(tests, t)
		}
		t.Learned = swapRules(s, t)
		t.Trigger = swapped
	}
	for _, mock := range set.Mocks() {
		if swapped := s.Call(*mock); !sameText(swapped, *mock) {
			if *mock, mocks = swapped, true; mock.Role == call.Owned {
				mock.Key = set.suite.Protocols.Key(mock)
			}
		}
	}
	return tests, mocks
}

func sameText(a, b call.Call) bool {
	return a.Request.Equal(b.Request) && a.Reply.Equal(b.Reply) && a.Client.Equal(b.Client)
}

// swapRules returns a test's rules for its swapped text. A rule may name a part of a secret,
// so its value is taken from the same place in the swapped field, which is as long.
func swapRules(s Swap, t *Test) []learned.Rule {
	if len(t.Learned) == 0 {
		return nil
	}
	before := []tree.Node{t.Trigger.Response()}
	after := []tree.Node{t.Trigger.With(s.Message(t.Trigger.Reply)).Response()}
	for _, mock := range t.Mocks {
		before, after = append(before, mock.Request), append(after, s.Call(call.Call{Protocol: mock.Protocol, Request: mock.Request}).Request)
	}
	var changed [][2]string
	was, is := slices.Collect(tree.Arr(before...).Texts()), slices.Collect(tree.Arr(after...).Texts())
	for i := range min(len(was), len(is)) {
		if was[i] != is[i] && len(was[i]) == len(is[i]) {
			changed = append(changed, [2]string{was[i], is[i]})
		}
	}
	rules := slices.Clone(t.Learned)
	for i, rule := range rules {
		rules[i].At, rules[i].Value = s.Text(rule.At), s.Text(rule.Value)
		for _, texts := range changed {
			// A shorter value, such as a duration, may be inside a secret by chance.
			if at := strings.Index(texts[0], rule.Value); at >= 0 && len(rule.Value) >= learned.MinVariable {
				rules[i].Value = texts[1][at : at+len(rule.Value)]
				break
			}
		}
	}
	return rules
}

// RevealAll puts in every real value that is at hand, for requests that go to an app with live dependencies.
func (set *Set) RevealAll() {
	set.reveal(without(set.Secrets, set.revealed))
}

func without(secrets, others []sensitive.Secret) []sensitive.Secret {
	left := setOf(others)
	return slices.DeleteFunc(slices.Clone(secrets), func(s sensitive.Secret) bool { return left[s] })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
