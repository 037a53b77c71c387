package learn

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

// Stray is a field in which numbers or words have changed that have no generated form.
type Stray struct {
	Field
	Recorded string // the whole field
	Edits    []Edit
}

// Field is the place of a learned.Rule.
type Field struct{ In, At string }

// Covers reports whether other is the field or lies below it. A field with no path is its whole message.
func (f Field) Covers(other Field) bool {
	rest, below := strings.CutPrefix(other.At, f.At)
	return f.In == other.In && below && (f.At == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Edit is a span of a recorded field, and what a round had in its place.
type Edit struct {
	Start, End int
	Live       string
}

// Sample is one round of a test. A field that has no stray was as recorded, unless it is unseen.
type Sample struct {
	Strays []Stray
	Unseen []Field       // they never came, or differed in another way
	Slow   bool          // time passed faster for the app than on any machine
	Shift  time.Duration // of the wall clock
	// Machine is the Machine.ID of the round. Elsewhere says that it is not the one on which the test was recorded.
	Machine   string
	Elsewhere bool
}

// A value is a variable once it has had this many different values, the recorded one among them,
// and none twice. A short one needs more than a die has faces.
const longValues, shortValues = 4, 7

// longestVariable bounds what is freed on no other evidence than that it changes.
const longestVariable = 100

// Variables judges a test's strays by all its samples. A value that follows the time is a measurement, one
// that is different in every round is a variable, and any other is left to fail the test. known are the
// test's rules so far, codes has the values that any test has made codes of, and isNew reports whether
// a recorded value can be followed wherever it occurs. pending says that more samples may give more rules.
func Variables(samples []Sample, known []learned.Rule, codes map[string]bool, isNew func(value string) bool) (rules []learned.Rule, pending bool) {
	places := variedPlaces(samples)
	if len(places) == 0 {
		return nil, false
	}
	ruled, same := map[learned.Rule][]learned.Rule{}, 0
	for _, rule := range known {
		place := learned.Rule{In: rule.In, At: rule.At, Value: rule.Value, After: rule.After}
		ruled[place], same = append(ruled[place], rule), max(same, rule.Same)
	}
	var varying, undecided []variedPlace
	for _, v := range places {
		has := ruled[v.rule]
		isAboutRule, onlyElsewhere := func(r learned.Rule) bool { return r.Form == learned.About }, func(r learned.Rule) bool { return r.ExceptOn != "" }
		// With any other rule it has no strays since, which is no evidence.
		if codes[v.rule.Value] || slices.ContainsFunc(has, func(r learned.Rule) bool { return !isAboutRule(r) && !onlyElsewhere(r) }) {
			continue
		}
		about := slices.ContainsFunc(has, isAboutRule)
		if rule := v.rule; !about && v.staysAbout() {
			rule.Form, about = learned.About, true
			rules = append(rules, rule)
		}
		if slices.ContainsFunc(has, onlyElsewhere) || about && v.steadyOn() == "" {
			continue
		}
		var waits bool
		switch v.rule, waits = v.judge(isNew); {
		case waits:
			undecided = append(undecided, v)
		case v.rule.Form == learned.Varying:
			varying = append(varying, v)
		case v.rule.Form == "":
		case !v.rule.Followed() || !slices.ContainsFunc(rules, func(r learned.Rule) bool { return r.Followed() && r.Value == v.rule.Value }):
			rules = append(rules, v.rule)
		}
	}
	for len(varying) > 0 {
		first, tied := varying[0], len(rules)
		join := func(v variedPlace) bool {
			equal := first.alwaysEquals(v)
			if v.rule.Form, v.rule.Size, v.rule.ExceptOn = first.rule.Form, first.rule.Size, first.rule.ExceptOn; equal {
				rules = append(rules, v.rule)
			}
			return equal
		}
		rules = append(rules, first.rule)
		// A place that some rounds did not show has the evidence of those that it always equalled.
		varying, undecided = slices.DeleteFunc(varying[1:], join), slices.DeleteFunc(undecided, join)
		if len(rules) > tied+1 {
			for same++; tied < len(rules); tied++ {
				rules[tied].Same = same
			}
		}
	}
	return rules, len(undecided) > 0
}

// judge returns the place's rule, which has no form if it is to fail the test, or if more samples are to be waited for.
func (v variedPlace) judge(isNew func(value string) bool) (rule learned.Rule, waits bool) {
	rule, needed := v.rule, shortValues
	if len(rule.Value) >= learned.MinVariable {
		needed = longValues
	}
	all := append([]string{rule.Value}, v.values...)
	slices.Sort(all)
	switch measured, steadyOn := v.measured(), v.steadyOn(); {
	case measured != "":
		rule.Form = measured
	case len(rule.Value) > longestVariable || !oneType(all):
	case v.isSerial():
		rule.Form, rule.Size = learned.Varying, longest(all)
	case steadyOn != "":
		rule.Form, rule.Size, rule.ExceptOn = learned.Varying, longest(all), steadyOn
	case len(slices.Compact(slices.Clone(all))) < len(all):
	case len(all) < needed:
		waits = true
	case len(rule.Value) >= learned.MinVariable && !strings.Contains(rule.Value, ".") && isNew(rule.Value):
		rule.Form, rule.After, rule.Size = learned.Code, 0, longest(all)
	default:
		rule.Form, rule.Size = learned.Varying, longest(all)
	}
	return rule, waits
}

// isSerial reports whether a call's path has changed in a number padded with zeros, as the segments of an index or a log are named.
func (v variedPlace) isSerial() bool {
	padded := func(value string) bool {
		return len(value) == len(v.rule.Value) && strings.HasPrefix(value, "000") && allIn(value, isDigit)
	}
	return v.rule.In != "" && v.rule.At == "path" && padded(v.rule.Value) && !slices.ContainsFunc(v.values, func(value string) bool { return !padded(value) })
}

// alwaysEquals reports whether two places had the same value when recorded, and in each round that showed both.
func (v variedPlace) alwaysEquals(other variedPlace) bool {
	if v.rule.Value != other.rule.Value {
		return false
	}
	shown := false
	for i, sample := range v.samples {
		if at := slices.Index(other.samples, sample); at >= 0 {
			if shown = true; other.values[at] != v.values[i] {
				return false
			}
		}
	}
	return shown
}

// oneType reports whether the values are all numbers, or all words.
func oneType(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return numeric(v) != numeric(values[0]) })
}

// longest is the size of the longest value. That of a number is its digits before the point.
func longest(values []string) (size int) {
	for _, value := range values {
		if numeric(value) {
			value = runOf(strings.TrimPrefix(value, "-"), isDigit)
		}
		size = max(size, len(value))
	}
	return size
}

// variedPlace is a span of a field, with its value in each sample.
type variedPlace struct {
	rule    learned.Rule
	values  []string
	samples []*Sample // of each value
}

// variedPlaces joins the edits of all samples that overlap, or that only one character divides, as in brave-otter-512.
func variedPlaces(samples []Sample) (places []variedPlace) {
	type field struct {
		Field
		text string
	}
	var fields []field
	edits := map[field][][]Edit{} // of each sample
	for i, sample := range samples {
		for _, stray := range sample.Strays {
			f := field{stray.Field, stray.Recorded}
			if edits[f] == nil {
				fields, edits[f] = append(fields, f), make([][]Edit, len(samples))
			}
			edits[f][i] = stray.Edits
		}
	}
	for _, f := range fields {
		all := slices.SortedFunc(slices.Values(slices.Concat(edits[f]...)), func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) })
		for len(all) > 0 {
			start, end := all[0].Start, all[0].End
			for ; len(all) > 0 && (all[0].Start <= end || all[0].Start == end+1 && strings.IndexByte("-_ .", f.text[end]) >= 0); all = all[1:] {
				end = max(end, all[0].End)
			}
			p := variedPlace{rule: ruleFor(f.In, f.At, f.text, span{at: start, recorded: f.text[start:end]})}
			for i, sample := range samples {
				if len(edits[f][i]) == 0 && slices.ContainsFunc(sample.Unseen, func(unseen Field) bool { return unseen.Covers(f.Field) }) {
					continue
				}
				value, done := "", start
				for ; len(edits[f][i]) > 0 && edits[f][i][0].Start < end; edits[f][i] = edits[f][i][1:] {
					e := edits[f][i][0]
					value, done = value+f.text[done:max(done, e.Start)]+e.Live, e.End
				}
				p.values, p.samples = append(p.values, value+f.text[done:end]), append(p.samples, &samples[i])
			}
			places = append(places, p)
		}
	}
	return places
}

// steadyOn returns the machine on which a value was as recorded, or about that, if it had another elsewhere that it never had there.
func (v variedPlace) steadyOn() (machine string) {
	var here, there []string
	for i, value := range v.values {
		if v.samples[i].Elsewhere {
			there = append(there, value)
		} else if here = append(here, value); value == v.rule.Value || isAbout(v.rule.Value, value, 1) {
			machine = v.samples[i].Machine
		}
	}
	if len(there) == 0 || slices.ContainsFunc(there, func(value string) bool {
		return value != there[0] && !isAbout(there[0], value, 1) || slices.Contains(here, value) || isAbout(v.rule.Value, value, 1)
	}) {
		return ""
	}
	return machine
}

// A number is about another if it is off by at most mostOff, and by one part in aboutParts. The gate allows aboutRoom times as much.
const mostOff, aboutParts, aboutRoom = 8, 1000, 2

func isAbout(recorded, live string, room int) bool {
	was, err := strconv.Atoi(recorded)
	is, liveErr := strconv.Atoi(live)
	return err == nil && liveErr == nil && was >= aboutParts && is > 0 && max(was-is, is-was) <= room*min(mostOff, was/aboutParts)
}

// staysAbout reports whether a number has changed, but only by a little. Elsewhere it may have changed by more.
// It waits for a round with the recorded clock, by which a number that follows the time is known.
func (v variedPlace) staysAbout() bool {
	changed, exact := false, false
	for i, value := range v.values {
		near := isAbout(v.rule.Value, value, 1)
		if !near && !v.samples[i].Elsewhere {
			return false
		}
		changed, exact = changed || near && value != v.rule.Value, exact || v.samples[i].Shift == 0
	}
	return changed && exact
}

// A number follows the time if the slow round moved it by this many of its last digit,
// and this many times as far as any other round did. A coin or a die cannot.
const leastMove, leastRatio = 6, 4

// measured returns the form of a number that follows the time, or "".
func (v variedPlace) measured() learned.Form {
	recorded, err := strconv.ParseFloat(v.rule.Value, 64)
	var slow, usual float64
	others, decimals := 0, 0
	var shift time.Duration
	for i, value := range v.values {
		number, valueErr := strconv.ParseFloat(value, 64)
		if err != nil || valueErr != nil || !numeric(value) || number < 0 {
			return ""
		}
		if _, fraction, _ := strings.Cut(value, "."); !v.samples[i].Slow {
			usual, others = max(usual, math.Abs(number-recorded)), others+1
		} else if math.Abs(number-recorded) > math.Abs(slow) {
			slow, decimals, shift = number-recorded, len(fraction), v.samples[i].Shift
		}
	}
	switch {
	case others < 2 || math.Abs(slow) < leastRatio*usual || math.Abs(slow) < leastMove && (decimals < 2 || slow == 0):
		return ""
	case shift > 0 && math.Abs(slow-shift.Seconds()) <= leap: // the age of something that was stored
		return learned.Seconds
	case shift > 0 && math.Abs(slow/1000-shift.Seconds()) <= leap:
		return learned.Milliseconds
	case slow > 0:
		return learned.Duration
	case slow < -longestCountdown:
		return learned.Milliseconds
	}
	return learned.Seconds
}

// In seconds: more than the slow round can take off a time left, and how far its clocks may leap within a test.
const longestCountdown, leap = 1000, 7

// StrayedInBoth reports whether a field that strayed elsewhere did so on the recording's machine too, which is then not the cause.
func StrayedInBoth(samples []Sample) bool {
	seen := map[bool]map[Field]bool{false: {}, true: {}}
	for _, sample := range samples {
		for _, stray := range sample.Strays {
			if seen[sample.Elsewhere][stray.Field] = true; seen[!sample.Elsewhere][stray.Field] {
				return true
			}
		}
	}
	return false
}
