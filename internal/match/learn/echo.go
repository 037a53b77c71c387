package learn

import (
	"regexp"
	"strconv"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
)

// Some clients number their requests, and expect each number back in the reply, as those of JSON-RPC do.
// Any call that comes or goes changes all the later numbers.

// Counted returns a rule for each of the mocks that numbers itself in the field where one has strayed.
// That is so if the numbers rise on each connection, and the replies repeat them in the same field.
func Counted(stray Field, mocks []*call.Call) (rules []learned.Rule) {
	last := map[int]int{} // by connection
	for _, mock := range mocks {
		id := shape.Leaves("", mock.Request)[stray.At]
		if !id.Exists() {
			continue
		}
		number, err := strconv.Atoi(id.Text)
		if before, seen := last[mock.Connection]; err != nil || seen && number <= before || shape.Leaves("", mock.Reply)[stray.At].Text != id.Text {
			return nil
		}
		last[mock.Connection] = number
		rules = append(rules, learned.Rule{In: mock.Name, At: stray.At, Form: learned.Echoed, Value: id.Text})
	}
	if len(rules) < 2 {
		return nil
	}
	return rules
}

// Echo returns a mock's reply with the number that the live call had.
func (sc *Scope) Echo(mock string, reply tree.Node) tree.Node {
	if len(sc.locals) == 0 {
		return reply
	}
	for _, rule := range sc.recorded.Rules {
		if live, bound := sc.locals[local{place: place{mock, rule.At}}]; bound && rule.In == mock && rule.Form == learned.Echoed {
			reply = withLeaf("", reply, rule, live)
		}
	}
	return reply
}

// withLeaf replaces the value at a rule's path. In JSON it changes nothing else of the text.
func withLeaf(path string, n tree.Node, rule learned.Rule, live string) tree.Node {
	switch {
	case path == rule.At:
		n.Text = live
	case !strings.HasPrefix(rule.At, path):
	case n.Kind == tree.String:
		key := regexp.QuoteMeta(rule.At[strings.LastIndexByte(rule.At, '.')+1:])
		for _, at := range regexp.MustCompile(`"`+key+`"\s*:\s*"?(`+regexp.QuoteMeta(rule.Value)+`)\b`).FindAllStringSubmatchIndex(n.Text, -1) {
			if text := n.Text[:at[2]] + live + n.Text[at[3]:]; shape.Leaves(path, tree.Str(text))[rule.At].Text == live {
				return tree.Str(text)
			}
		}
	case len(n.Kids) > 0:
		return n.Map(func(i int, kid tree.Node) tree.Node {
			if n.Kind == tree.List {
				return withLeaf(path+"["+strconv.Itoa(i)+"]", kid, rule, live)
			}
			return withLeaf(strings.TrimPrefix(path+"."+kid.Key, "."), kid, rule, live)
		})
	}
	return n
}
