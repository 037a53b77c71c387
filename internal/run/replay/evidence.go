package replay

import (
	"maps"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/match/attribute"
	"provenflow/internal/match/learn"
	"provenflow/internal/match/ledger"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// This file turns a round into the plain values that packages learn and attribute decide on, and writes their decisions into the set.

// takeEvidence changes the set by what a round has shown. It returns the index among the round's steps
// of the first whose failure that may mend, now or after more rounds. Start-up has the index 0.
func (l *learner) takeEvidence(r *round, result *Result) (firstMended int) {
	steps := r.withStartup()
	firstMended = len(steps)
	for i, s := range steps {
		if s.holding == holdAll && r.exact() && !s.sameStatus() {
			l.unprobed[s.Name], firstMended = true, min(firstMended, i)
		}
		if s.account.Ended.IsZero() || !r.counts(s) || !s.sameStatus() {
			continue
		}
		passed := i == 0 && !result.SetFailed() || i > 0 && result.Tests[i-1].Passed()
		// What differs for want of a live test is not generated.
		if before := l.outcomes[s.Name]; r.opts.Spare && r.live.Any() && !passed && before.Passed() {
			continue
		}
		l.hasPassed[s.Name] = l.hasPassed[s.Name] || passed || s.passedAgain && !s.responseRight()
		sample := sampleOf(r, s)
		l.add(s, trusted(r, s, sample)...)
		l.add(s, s.reordered...)
		rules, pending := l.variables(steps[:i], s, sample)
		if i > 0 && r.exact() && (s.holding == holdNone || len(r.conflicting(s)) > 0) {
			rules = append(rules, overtaken(result.Tests[i-1])...)
		}
		counted := l.addCounted(steps, s)
		mends := l.add(s, rules...) || counted || pending && l.patient && !passed
		// Replies in the reverse order may lead the app another way. It is then left with the order that needs no discovery.
		if s.holding == holdAll && r.exact() && !passed && !mends {
			l.unprobed[s.Name], mends = true, true
		}
		if loosened, dropped := l.learnOrder(r, s), l.learnChecks(r, s); mends || loosened || dropped {
			firstMended = min(firstMended, i)
		}
	}
	if r.conditions == slow {
		l.proposeFresh(r)
	}
	l.learnBaseline(r)
	firstMended = min(firstMended, l.spreadDurations(steps))
	if !l.patient && result.Passed() { // nothing has to move, and each change costs rounds
		return firstMended
	}
	return min(firstMended, l.attribute(r, steps))
}

// spreadDurations frees in every page the durations that were seen in one with the same template, and returns the first step that changes.
func (l *learner) spreadDurations(steps []*step) (first int) {
	const page, mostFrames = "body", 100
	var frames []learn.Frame
	for _, s := range steps {
		for _, rule := range s.Learned {
			if rule.Form != learned.Duration || rule.In != "" || rule.At != page {
				continue
			}
			if frame, ok := learn.FrameOf(rule, s.want().Get(page).Text); ok && !l.frames[frame] && len(l.frames) < mostFrames {
				l.frames[frame], frames = true, append(frames, frame)
			}
		}
	}
	first = len(steps)
	for i := 1; i < len(steps) && len(frames) > 0; i++ {
		text := steps[i].want().Get(page).Text
		for _, frame := range frames {
			if rule, ok := frame.Rule(page, text); ok && l.add(steps[i], rule) {
				first = min(first, i)
			}
		}
	}
	return first
}

// variables adds a sample to a step's, and returns what they all come to.
func (l *learner) variables(earlier []*step, s *step, sample learn.Sample) (rules []learned.Rule, pending bool) {
	l.samples[s.Name] = append(l.samples[s.Name], sample)
	return learn.Variables(l.samples[s.Name], s.Learned, l.codes, func(value string) bool { return isNew(earlier, s, value) })
}

// add gives a step the rules that it lacks, and reports whether there were any.
func (l *learner) add(s *step, rules ...learned.Rule) (added bool) {
	if len(rules) == 0 {
		return false
	}
	known := map[learned.Rule]bool{}
	for _, rule := range s.Learned {
		known[rule] = true
	}
	for _, rule := range rules {
		if !known[rule] {
			s.Learned, known[rule], added = append(slices.Clip(s.Learned), rule), true, true
			l.codes[rule.Value] = l.codes[rule.Value] || rule.Form == learned.Code
		}
	}
	if added {
		l.markChanged(s)
	}
	return added
}

func (l *learner) markChanged(s *step) {
	if l.changes++; s.Name == "" {
		l.set.Startup, l.set.StartupLearned, l.set.StartupChecks = s.Mocks, s.Learned, s.Checks
	} else {
		l.changed[s.Test] = true
		delete(l.failedElsewhere, s.Name)
	}
}

// trusted returns the rules that a step's comparisons found. In a round that is not exact, a field
// that differs anyway may do so for that reason, so only its times are taken.
func trusted(r *round, s *step, sample learn.Sample) []learned.Rule {
	return slices.DeleteFunc(slices.Clone(s.account.Scope.Learned()), func(rule learned.Rule) bool {
		return !r.exact() && rule.Form != learned.Time && slices.Contains(sample.Unseen, learn.Field{In: rule.In, At: rule.At})
	})
}

// sampleOf lists a step's strays, and the fields of which the round shows nothing.
func sampleOf(r *round, s *step) learn.Sample {
	sample := learn.Sample{Strays: s.account.Scope.Strays(), Slow: r.slow(), Shift: s.shift, Machine: r.session.Machine.ID, Elsewhere: r.elsewhere}
	strayed := map[learn.Field]bool{}
	for _, stray := range sample.Strays {
		strayed[stray.Field] = true
	}
	unseen := func(field learn.Field) {
		if !strayed[field] && !slices.ContainsFunc(sample.Strays, func(stray learn.Stray) bool { return field.At != "" && field.Covers(stray.Field) }) {
			sample.Unseen = append(sample.Unseen, field)
		}
	}
	for _, d := range s.diffs {
		unseen(learn.Field{At: d.Path})
	}
	replaced := map[*call.Call]bool{}
	for _, m := range s.account.Misses {
		for _, d := range m.Diffs {
			if m.Changed() && !m.Repeats {
				replaced[m.Nearest] = true
				unseen(learn.Field{In: m.Nearest.Name, At: d.Path})
			}
		}
	}
	for _, arrival := range r.ledger.Arrivals(s.account) {
		if arrival.At.IsZero() && !replaced[arrival.Mock] {
			unseen(learn.Field{In: arrival.Mock.Name})
		}
	}
	return sample
}

// isNew reports whether a value first appears in s, and not in what that is given.
func isNew(earlier []*step, s *step, value string) bool {
	return !tree.Holds(value, s.Trigger.Request) && !slices.ContainsFunc(earlier, func(s *step) bool {
		c := s.content()
		return tree.Holds(value, c.Request) || tree.Holds(value, c.Made...) || tree.Holds(value, c.Replies...)
	})
}

// overtaken frees a call whose place among the others is all that differed.
func overtaken(t TestResult) (rules []learned.Rule) {
	for _, m := range t.Misses {
		if len(m.Diffs) == 1 && m.Diffs[0].Path == learned.Order && m.Diffs[0].Reordered && t.ResponseRight() {
			rules = append(rules, anyOrder(m.Nearest.Mock))
		}
	}
	return rules
}

// addCounted frees the ids of a client that numbers its requests, if one of a step's has strayed.
func (l *learner) addCounted(steps []*step, s *step) (added bool) {
	for _, stray := range s.account.Scope.Strays() {
		at := slices.IndexFunc(s.Mocks, func(mock *call.Call) bool { return mock.Name == stray.In })
		if at < 0 {
			continue
		}
		client := [3]string{s.Mocks[at].Destination, s.Mocks[at].Key, stray.At}
		if l.counted[client] {
			continue
		}
		l.counted[client] = true
		var mocks []*call.Call
		owners := map[string]*step{}
		for _, other := range steps {
			for _, mock := range other.Mocks {
				if mock.Destination == client[0] && mock.Key == client[1] {
					mocks, owners[mock.Name] = append(mocks, mock), other
				}
			}
		}
		for _, rule := range learn.Counted(stray.Field, mocks) {
			added = l.add(owners[rule.In], rule) || added
		}
	}
	return added
}

// outcomeOf says how far a step's calls can serve as evidence.
func outcomeOf(r *round, s *step) attribute.Outcome {
	if s.account.Ended.IsZero() || !r.counts(s) || !s.sameStatus() {
		return attribute.Otherwise
	}
	if slices.ContainsFunc(sampleOf(r, s).Unseen, func(f learn.Field) bool { return f.At != "" }) ||
		slices.ContainsFunc(s.account.Misses, func(m ledger.Miss) bool { return !m.Repeats && !m.Changed() }) {
		return attribute.SameStatus
	}
	return attribute.Right
}

// attribute moves and floats calls, and returns the index of the first step that changes.
func (l *learner) attribute(r *round, steps []*step) (first int) {
	round := attribute.Round{Protocols: protocols.All, Background: l.set.Background, Apart: !r.exact(), CameBefore: l.cameBefore}
	index := map[*ledger.Account]int{nil: len(steps)}
	for i, s := range steps {
		test := attribute.Test{Start: s.Start(), End: s.End(), Floats: s.account.Scope.Floats, Outcome: outcomeOf(r, s)}
		for _, arrival := range r.ledger.Arrivals(s.account) {
			test.Mocks = append(test.Mocks, arrival.Mock)
		}
		round.Tests, index[s.account] = append(round.Tests, test), i
	}
	for _, s := range r.sightings {
		round.Sightings = append(round.Sightings, attribute.Sighting{Mock: s.Mock, Test: index[s.During], Idle: s.Idle, Spent: s.Spent, OffTime: s.OffTime && !files.IsEffect(s.Mock.Protocol), OtherTimes: s.OtherTimes})
	}
	if r.sightings == nil || r.slow() {
		return len(steps)
	}
	changes := attribute.Decide(round)
	for _, s := range r.sightings {
		l.came[s.Mock] = l.came[s.Mock] || r.exact() || protocols.All.Kind(s.Mock) != call.Effect
	}
	first = len(steps)
	for i, s := range steps {
		for _, mock := range s.Mocks {
			owner, moves := changes.Owners[mock]
			if changes.Floats[mock] && l.add(s, learned.Rule{In: mock.Name, Form: learned.Floating}) || moves {
				first = min(first, i)
			}
			if moves && owner != attribute.Background {
				first = min(first, owner)
			}
		}
	}
	if len(changes.Floats)+len(changes.Shared)+len(changes.Timed) > 0 { // the test in which one of them came may be any
		first = 0
	}
	if b := l.set.Baseline; b != nil { // each stays required, until a round lacks it
		for _, mock := range changes.Timed {
			b.Calls = append(b.Calls, learned.Habit{Mock: mock.Name, Comes: learned.Once})
		}
	}
	l.move(r, steps, changes)
	return first
}

func (l *learner) cameBefore(mock *call.Call) bool { return l.came[mock] || !l.patient }

// move gives mocks to their new owners, with their rules.
func (l *learner) move(r *round, steps []*step, changes attribute.Changes) {
	for _, mock := range changes.Shared {
		l.toBackground(r, mock)
	}
	for _, s := range steps {
		for _, mock := range slices.Clone(s.Mocks) {
			owner, moves := changes.Owners[mock]
			if !moves || owner != attribute.Background && steps[owner] == s {
				continue
			}
			// A variable may be in other calls too, so it stays declared.
			goes := func(rule learned.Rule) bool {
				return rule.In == mock.Name && (owner != attribute.Background || !rule.Followed())
			}
			rules := slices.DeleteFunc(slices.Clone(s.Learned), func(rule learned.Rule) bool { return !goes(rule) })
			s.Learned = slices.DeleteFunc(slices.Clone(s.Learned), goes)
			s.Mocks = slices.DeleteFunc(slices.Clone(s.Mocks), func(other *call.Call) bool { return other == mock })
			s.Checks = slices.DeleteFunc(slices.Clone(s.Checks), func(c learned.Check) bool { return c.Names(mock.Name) })
			l.markChanged(s)
			l.samples[s.Name] = withoutStraysOf(mock, l.samples[s.Name])
			if owner == attribute.Background {
				l.toBackground(r, mock)
				continue
			}
			to := steps[owner]
			if delete(l.searched, to.Name); isOrdered(to.Test) && !slices.Contains(rules, anyOrder(mock.Name)) {
				rules = append(rules, anyOrder(mock.Name))
			}
			to.Mocks, to.Learned = inserted(to.Mocks, mock), append(slices.Clip(to.Learned), rules...)
			l.markChanged(to)
			for i := range l.samples[to.Name] {
				sample := &l.samples[to.Name][i]
				sample.Unseen = append(sample.Unseen, learn.Field{In: mock.Name})
			}
		}
	}
}

func withoutStraysOf(mock *call.Call, samples []learn.Sample) []learn.Sample {
	for i := range samples {
		samples[i].Strays = slices.DeleteFunc(samples[i].Strays, func(s learn.Stray) bool { return s.In == mock.Name })
	}
	return samples
}

func inserted(mocks []*call.Call, mock *call.Call) []*call.Call {
	at, _ := slices.BinarySearchFunc(mocks, mock, call.ByTime)
	return slices.Insert(slices.Clip(mocks), at, mock)
}

func (l *learner) toBackground(r *round, mock *call.Call) {
	if slices.Contains(l.set.Background, mock) {
		return
	}
	l.set.Background = inserted(l.set.Background, mock)
	l.changes++
	c := r.describe(mock)
	for i, baked := range l.baked {
		if baked.Protocol == c.Protocol && baked.Destination == c.Destination && baked.Label == c.Label {
			l.baked[i].Mocks = append(baked.Mocks, mock.Name)
			return
		}
	}
	l.baked = append(l.baked, Baked{c, []string{mock.Name}})
}

func (l *learner) learning() suite.Learning {
	return suite.Learning{Changed: slices.Collect(maps.Keys(l.changed)), Passed: l.passed()}
}
