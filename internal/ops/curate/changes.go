package curate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// incidental are the fields of any message that say nothing about a change. A protocol may name more.
var incidental = []string{"header.Date", "header.Content-Length"}

// flattener turns the tests of one set into paths and values. A generated value reads as its form and
// origin, so that a new recording differs only in what is really new.
type flattener struct {
	variables *learn.Session
	names     map[string]string // of the variables, by recorded value
	censor    *secret.Censor
}

func flattenerOf(p *ops.Project, set *suite.Set) flattener {
	r := flattener{learn.NewSession(), map[string]string{}, p.Censor(set)}
	r.declare("start-up", set.StartupLearned)
	for _, t := range set.Tests {
		r.declare(t.Name, t.Learned)
	}
	return r
}

func (r flattener) declare(origin string, rules []learned.Rule) {
	r.variables.Declare(rules)
	counts := map[learned.Form]int{}
	for _, rule := range rules {
		if rule.Followed() && r.names[rule.Value] == "" {
			counts[rule.Form]++
			r.names[rule.Value] = fmt.Sprintf("{%s %d of %s}", rule.Form, counts[rule.Form], origin)
		}
	}
}

// emitEdits says how tests of a set differ from what they were before an edit.
func emitEdits(p *ops.Project, change event.Change, set *suite.Set, edited []*suite.Test, before map[string]*suite.Test) {
	r := flattenerOf(p, set)
	for _, t := range edited {
		p.Emit(event.TestChanged{Set: set.Name, Test: t.Name, Change: change, Fields: changedFields(r.fields(before[t.Name]), r.fields(t))})
	}
}

// changedFields lists a call that came or went as one field.
func changedFields(before, after map[string]string) (changed []event.Field) {
	for _, path := range keysOf(before, after) {
		if call, _, inside := strings.Cut(path, inCall); before[path] != after[path] && (!inside || before[call] == after[call]) {
			changed = append(changed, event.Field{Path: path, Before: before[path], After: after[path]})
		}
	}
	return changed
}

// keysOf sorts the keys that are in either map.
func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// fields gives each value of a test by path. A call goes by its label, since mocks are renumbered.
func (r flattener) fields(t *suite.Test) map[string]string {
	fields, rules := map[string]string{}, map[[2]string][]learned.Rule{}
	for _, rule := range t.Learned {
		place := [2]string{rule.In, rule.At}
		rules[place] = append(rules[place], rule)
	}
	add := func(prefix, in string, n tree.Node, leftOut ...string) {
		leaves := shape.Leaves("", n)
		for _, path := range slices.Sorted(maps.Keys(leaves)) { // the censor remembers what it finds, so the order counts
			leaf := leaves[path]
			if !slices.Contains(incidental, path) && !slices.Contains(leftOut, path) && (path != "header" || leaf.Text != "") {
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
		name := "call " + r.censor.Text(replay.Title(mock.Protocol, protocols.All.Label(&blanked), ""))
		made[name]++
		if made[name] > 1 {
			name += fmt.Sprint(" #", made[name])
		}
		fields[name] = wholeCall
		add(name+inCall, mock.Name, r.censor.Request(mock.Protocol, mock.Request))
		add(name+inCall+"reply ", "reply", mock.Reply, protocols.All.Of(mock).Incidental...)
	}
	return fields
}

const (
	wholeCall = "recorded"
	inCall    = " › "
)

func (r flattener) value(path string, leaf tree.Node, rules []learned.Rule, start time.Time) string {
	for _, rule := range rules {
		if placeholder, ok := learn.Placeholder(rule, start); ok {
			leaf.Text = strings.Replace(leaf.Text, rule.Value, placeholder, 1)
		}
	}
	leaf.Text = r.variables.Name(leaf.Text, r.names)
	return r.censor.Field(path, leaf).String()
}
