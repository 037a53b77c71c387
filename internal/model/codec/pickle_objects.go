package codec

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"

	"provenflow/internal/model/tree"
)

type pyKind uint8

const (
	pyValue pyKind = iota
	pyBytes
	pyClass // or function
	pyList
	pyTuple
	pySet
	pyFrozenSet
	pyDict
	pyInstance
)

// pyObject is what a pickle would build. The memo lets several places share one, or it hold itself.
type pyObject struct {
	kind  pyKind
	value tree.Node // of a value or bytes; the name of a class
	slot  int       // that holds the value
	items []*pyObject
	pairs []*pyObject // keys and values in turn

	how   string      // an instance is made: "(call)" or "(new)"
	made  []*pyObject // its class and arguments
	state *pyObject

	depth int // at which it is being described
}

// pyGlobal names a class as Python 3 does. Protocols 0 to 2 use the modules of Python 2.
func pyGlobal(module, name string) *pyObject {
	switch module {
	case "__builtin__":
		module = "builtins"
	case "copy_reg":
		module = "copyreg"
	}
	return &pyObject{kind: pyClass, value: tree.Str(module + "." + name)}
}

func (o *pyObject) is(class string) bool { return o.kind == pyClass && o.value.Text == class }

func (o *pyObject) isString() bool { return o.kind == pyValue && o.value.Kind == tree.String }

// called describes a call. Some are only how a protocol spells a plain value.
func (p *unpickler) called(class, arguments *pyObject) *pyObject {
	need(arguments.kind == pyTuple)
	args := arguments.items
	switch {
	case class.is("_codecs.encode") && len(args) == 2 && args[0].isString() && args[1].value.Text == "latin1":
		p.spend(len(args[0].value.Text))
		data := must(charmap.ISO8859_1.NewEncoder().String(args[0].value.Text))
		p.respell(args[0].slot, data, func(changed string) (string, bool) {
			text, err := charmap.ISO8859_1.NewDecoder().String(changed)
			return text, err == nil
		})
		return &pyObject{kind: pyBytes, value: tree.Str(data), slot: args[0].slot}
	case class.is("builtins.set") && len(args) == 1 && args[0].kind == pyList:
		return &pyObject{kind: pySet, items: slices.Clip(args[0].items)}
	case class.is("builtins.frozenset") && len(args) == 1 && args[0].kind == pyList:
		return &pyObject{kind: pyFrozenSet, items: slices.Clip(args[0].items)}
	case class.is("copyreg._reconstructor") && len(args) == 3 && args[1].is("builtins.object") && args[2].value.Kind == tree.Null:
		return &pyObject{kind: pyInstance, how: "(new)", made: []*pyObject{args[0], {kind: pyTuple}}}
	case class.is("datetime.datetime") && len(args) > 0 && args[0].kind == pyBytes:
		if at, ok := pyTime(args[0].value.Text); ok {
			text := at.Format(tree.TimeLayout)
			p.respell(args[0].slot, text, fromTime(pyTimeBytes))
			args[0].kind, args[0].value = pyValue, tagged("time", tree.Str(text))
		}
	}
	return &pyObject{kind: pyInstance, how: "(call)", made: []*pyObject{class, arguments}}
}

// pyTime reads the state of a datetime as if it were in UTC. Any zone is the next argument.
func pyTime(state string) (time.Time, bool) {
	if len(state) != 10 {
		return time.Time{}, false
	}
	in := reader{text: state}
	next := func(size int) int { return int(in.bigEndian(size)) }
	at := time.Date(next(2), time.Month(next(1)), next(1), next(1), next(1), next(1), next(3)*1000, time.UTC)
	return at, pyTimeBytes(at) == state
}

func pyTimeBytes(at time.Time) string {
	return bigEndian(uint64(at.Year()), 2) +
		string([]byte{byte(at.Month()), byte(at.Day()), byte(at.Hour()), byte(at.Minute()), byte(at.Second())}) +
		bigEndian(uint64(at.Nanosecond()/1000), 3)
}

// build sets an instance's state. That of a UUID holds it as one number, which becomes its text.
func (p *unpickler) build(o, state *pyObject) {
	need(o.kind == pyInstance && o.state == nil)
	o.state = state
	if !o.made[0].is("uuid.UUID") || len(state.pairs) == 0 || state.pairs[0].value.Text != "int" || state.pairs[1].value.Kind != tree.Number {
		return
	}
	number := state.pairs[1]
	n, ok := new(big.Int).SetString(number.value.Text, 10)
	need(ok && n.Sign() >= 0 && n.BitLen() <= 8*idSize)
	id := n.FillBytes(make([]byte, idSize))
	text := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	number.value = tagged("uuid", tree.Str(text))
	p.respell(number.slot, text, func(changed string) (string, bool) {
		n, ok := new(big.Int).SetString(strings.ReplaceAll(changed, "-", ""), 16)
		return n.String(), ok
	})
}

func (p *unpickler) describe(o *pyObject) tree.Node {
	p.enter()
	defer p.leave()
	if o.depth > 0 {
		return tagged("cycle", tree.Int(int64(p.depth-o.depth)))
	}
	o.depth = p.depth
	defer func() { o.depth = 0 }()
	for text := range o.value.Texts() {
		p.spend(len(text)) // the memo can repeat it without end
	}
	switch o.kind {
	case pyValue:
		return o.value
	case pyBytes:
		return tagged("bytes", o.value)
	case pyClass:
		return tagged("class", o.value)
	case pyList:
		return p.describeAll(o.items)
	case pyTuple:
		return tagged("tuple", p.describeAll(o.items))
	case pySet:
		return tagged("set", p.describeSet(o.items))
	case pyFrozenSet:
		return tagged("frozenset", p.describeSet(o.items))
	case pyDict:
		return tree.Obj(p.describePairs(o.pairs)...)
	}
	class := p.describe(o.made[0])
	if o.made[0].kind == pyClass {
		class = o.made[0].value
	}
	need(o.made[1].kind == pyTuple)
	fields := []tree.Node{class.As(o.how), p.describeAll(o.made[1].items).OmitEmpty().As("(args)")}
	if len(o.made) > 2 {
		fields = append(fields, p.describe(o.made[2]).As("(keywords)"))
	}
	if o.state != nil {
		fields = append(fields, p.describe(o.state).As("(state)"))
	}
	// Of a subclass of dict, order may be the point: OrderedDict.
	return tree.Obj(append(fields, p.describeAll(o.items).OmitEmpty().As("(items)"), ordered(p.describePairs(o.pairs)).OmitEmpty().As("(entries)"))...)
}

func (p *unpickler) describeAll(objects []*pyObject) tree.Node {
	items := make([]tree.Node, len(objects))
	for i, o := range objects {
		items[i] = p.describe(o)
	}
	return tree.Arr(items...)
}

// describeSet gives the members as keys, since their order changes with each start of Python.
func (p *unpickler) describeSet(objects []*pyObject) tree.Node {
	members := p.describeAll(objects).Kids
	for i, member := range members {
		members[i] = tree.Nil().As(p.key(member))
	}
	slices.SortFunc(members, func(a, b tree.Node) int { return strings.Compare(a.Key, b.Key) })
	return tree.Obj(members...)
}

func (p *unpickler) describePairs(pairs []*pyObject) (fields []tree.Node) {
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, p.describe(pair[1]).As(p.key(p.describe(pair[0]))))
	}
	return fields
}
