package ops

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/plain"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// maxChanges is how many fields of one test are printed.
const maxChanges = 50

// incidental are the fields that differ in a new recording of an unchanged app. PostgreSQL's origins are table numbers.
var incidental = map[string]bool{"header.Date": true, "header.Content-Length": true, "origins": true}

// reader flattens the tests of one set. A generated value reads as its form and
// origin, so that a new recording differs only in what is really new.
type reader struct {
	variables *learn.Session
	names     map[string]string // of the variables, by recorded value
	censor    *secret.Censor
}

func (p *Project) readerOf(set *suite.Set) reader {
	r := reader{learn.NewSession(), map[string]string{}, p.censorOf(set)}
	r.declare("start-up", set.StartupLearned)
	for _, t := range set.Tests {
		r.declare(t.Name, t.Learned)
	}
	return r
}

func (r reader) declare(origin string, rules []learned.Rule) {
	r.variables.Declare(rules)
	counts := map[learned.Form]int{}
	for _, rule := range rules {
		if _, inOnePlace := learn.Placeholder(rule, time.Time{}); !inOnePlace && r.names[rule.Value] == "" {
			counts[rule.Form]++
			r.names[rule.Value] = fmt.Sprintf("{%s %d of %s}", rule.Form, counts[rule.Form], origin)
		}
	}
}

// printEdits lists how tests of a set differ from what they were before an edit.
func (p *Project) printEdits(label string, set *suite.Set, edited []*suite.Test, before map[string]*suite.Test) {
	r := p.readerOf(set)
	for _, t := range edited {
		p.Out.Printf("%s  %s/%s", label, set.Name, t.Name)
		p.Out.Print(changedFields(r.fields(before[t.Name]), r.fields(t))...)
	}
}

func changedFields(before, after map[string]string) (lines []string) {
	for _, path := range keysOf(before, after) {
		// A call that came or went is one line.
		if call, _, inside := strings.Cut(path, inCall); before[path] == after[path] || inside && before[call] != after[call] {
			continue
		}
		was, is := before[path], after[path]
		path = plain.Cut(path, maxValue)
		if was == "" {
			lines = append(lines, fmt.Sprintf("  + %s: %s", path, plain.Cut(is, maxValue)))
		} else if is == "" {
			lines = append(lines, fmt.Sprintf("  - %s: %s", path, plain.Cut(was, maxValue)))
		} else {
			was, is = aroundDifference(was, is)
			lines = append(lines, fmt.Sprintf("  ~ %s: %s → %s", path, was, is))
		}
	}
	if len(lines) > maxChanges {
		lines = append(lines[:maxChanges], fmt.Sprintf("  and %d more fields", len(lines)-maxChanges))
	}
	return lines
}

// keysOf sorts the keys that are in either map.
func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// fields gives each value of a test by path. A call goes by its label, since mocks are renumbered.
func (r reader) fields(t *suite.Test) map[string]string {
	fields, rules := map[string]string{}, map[[2]string][]learned.Rule{}
	for _, rule := range t.Learned {
		place := [2]string{rule.In, rule.At}
		rules[place] = append(rules[place], rule)
	}
	add := func(prefix, in string, n tree.Node) {
		for path, leaf := range shape.Leaves("", n) {
			if !incidental[path] && (path != "header" || leaf.Text != "") {
				fields[prefix+r.censor.Text(r.variables.Blank(path))] = r.value(path, leaf, rules[[2]string{in, path}], t.Start())
			}
		}
	}
	if t.Name != "" {
		add("", "", t.Trigger.Response())
		add("request ", "request", t.Trigger.Driver.Request(t.Trigger))
	}
	for path, patterns := range t.Noise {
		fields["noise "+path] = strings.TrimSpace("not compared " + strings.Join(patterns, " "))
	}
	made := map[string]int{}
	for _, mock := range t.Mocks {
		blanked := *mock
		blanked.Request = mock.Request.Rewrite(r.variables.Blank)
		name := "call " + r.censor.Text(describe(replay.Call{Protocol: mock.Protocol, Label: protocols.All.Label(&blanked)}))
		made[name]++
		if made[name] > 1 {
			name += fmt.Sprint(" #", made[name])
		}
		fields[name] = wholeCall
		add(name+inCall, mock.Name, r.censor.Request(mock.Protocol, mock.Request))
		add(name+inCall+"reply ", "reply", mock.Reply)
	}
	return fields
}

const (
	wholeCall = "recorded"
	inCall    = " › "
)

func (r reader) value(path string, leaf tree.Node, rules []learned.Rule, start time.Time) string {
	for _, rule := range rules {
		if placeholder, ok := learn.Placeholder(rule, start); ok {
			leaf.Text = strings.Replace(leaf.Text, rule.Value, placeholder, 1)
		}
	}
	leaf.Text = r.variables.Name(leaf.Text, r.names)
	return r.censor.Field(path, leaf).String()
}
