package codec

import (
	"math"
	"math/bits"
	"time"

	"provenflow/internal/model/tree"
)

// The types that every stream knows, by their ids.
const (
	gobBool = 1 + iota
	gobInt
	gobUint
	gobFloat
	gobBytes
	gobString
	gobComplex
	gobInterface
)

// The kinds of defined types, as the fields of gob's wireType number them.
const (
	gobArray = iota
	gobSlice
	gobStruct
	gobMap
	gobEncoder // and two more kinds that marshal themselves
	gobKinds   = gobEncoder + 3
)

type gobType struct {
	kind      int
	key, elem int64
	fields    []gobField
}

type gobField struct {
	name string
	id   int64
}

type gobReader struct {
	*reader
	types map[int64]*gobType
	// message is the innermost one that is open. The value of an interface has its own.
	message prefix
}

// sniffGob wants a length, and then the negative id of a new type or a single value of a basic one.
func sniffGob(text string) bool {
	if len(text) < 4 {
		return false
	}
	at := 1
	if text[0] >= 0x80 {
		at += int(-text[0])
	}
	if at > 5 || at+2 > len(text) {
		return false
	}
	id := text[at]
	return id == 0x7f || id == 0xff || id == 0xfe || id%2 == 0 && id <= 2*gobInterface && id > 0 && text[at+1] == 0
}

func readGob(r *reader) tree.Node {
	g := gobReader{reader: r, types: map[int64]*gobType{}}
	var values []tree.Node
	for !r.done() {
		g.begin()
		values = append(values, g.whole(g.typeID()))
		g.end()
	}
	if len(values) == 1 {
		return values[0]
	}
	return tagged("values", tree.Arr(values...))
}

func (g *gobReader) uint() uint64 {
	first := g.byte()
	if first < 0x80 {
		return uint64(first)
	}
	need(-first <= 8)
	return g.bigEndian(int(-first))
}

func (g *gobReader) int() int64 {
	n := g.uint()
	return int64(n>>1) ^ -int64(n&1)
}

// count reads the number of things that follow, each of a byte or more.
func (g *gobReader) count() int {
	n := g.uint()
	need(n <= uint64(len(g.text)-g.at))
	return int(n)
}

func (g *gobReader) begin() {
	start := g.at
	size := g.count()
	g.message = prefix{start: start, end: g.at, size: size, first: len(g.slots)}
}

func (g *gobReader) end() {
	need(g.at == g.message.end+g.message.size)
	g.length(g.message, func(size int) string { return gobNumber(uint64(size)) })
}

// typeID reads the id of the next value, after any definitions. Each of those
// ends its message, even in the middle of a value, which goes on in the next.
func (g *gobReader) typeID() int64 {
	for {
		id := g.int()
		if id >= 0 {
			return id
		}
		need(-id > gobInterface && g.types[-id] == nil)
		g.types[-id] = g.definition()
		g.end()
		g.begin()
	}
}

// fields calls read with the number of each field that a struct has set.
func (g *gobReader) fields(count int, read func(field int)) {
	for field := -1; ; {
		delta := g.uint()
		if delta == 0 {
			return
		}
		need(delta < uint64(count-field))
		field += int(delta)
		read(field)
	}
}

func (g *gobReader) nameAndID() (f gobField) {
	g.fields(2, func(field int) {
		if field == 0 {
			f.name = g.take(g.count())
		} else {
			f.id = g.int()
		}
	})
	return f
}

func (g *gobReader) definition() (t *gobType) {
	g.fields(gobKinds, func(kind int) {
		need(t == nil)
		t = &gobType{kind: kind}
		g.fields(3, func(field int) {
			switch {
			case field == 0:
				g.nameAndID() // a decoder goes by neither
			case field == 1 && kind == gobStruct:
				for range g.count() {
					t.fields = append(t.fields, g.nameAndID())
				}
			case field == 1 && kind == gobMap:
				t.key = g.int()
			case field == 2 && kind == gobArray:
				g.int() // each value repeats the length
			default:
				t.elem = g.int()
			}
		})
	})
	need(t != nil)
	return t
}

// whole reads a value that fills a message, where all but a struct stand as a field.
func (g *gobReader) whole(id int64) tree.Node {
	if t := g.types[id]; t == nil || t.kind != gobStruct {
		need(g.uint() == 0)
	}
	return g.read(id)
}

func (g *gobReader) read(id int64) tree.Node {
	g.enter()
	defer g.leave()
	start := g.at
	switch id {
	case gobBool:
		return tree.Boolean(g.uint() != 0)
	case gobInt:
		return g.integer(start, g.int(), func(n int64) string { return gobNumber(uint64(n<<1 ^ n>>63)) })
	case gobUint:
		return g.unsigned(start, g.uint(), gobNumber)
	case gobFloat:
		return g.float(start, math.Float64frombits(bits.ReverseBytes64(g.uint())), func(f float64) string {
			return gobNumber(bits.ReverseBytes64(math.Float64bits(f)))
		})
	case gobString:
		return g.string()
	case gobBytes:
		return tagged("bytes", g.string())
	case gobComplex:
		return tagged("complex", tree.Arr(g.read(gobFloat), g.read(gobFloat)))
	case gobInterface:
		return g.dynamic()
	}
	t := g.types[id]
	need(t != nil)
	var kids []tree.Node
	switch t.kind {
	case gobArray, gobSlice:
		for range g.count() {
			kids = append(kids, g.read(t.elem))
		}
		return tree.Arr(kids...)
	case gobMap:
		for range g.count() {
			key := g.key(g.read(t.key))
			kids = append(kids, g.read(t.elem).As(key))
		}
	case gobStruct:
		g.fields(len(t.fields), func(i int) {
			g.spend(len(t.fields[i].name))
			kids = append(kids, g.read(t.fields[i].id).As(t.fields[i].name))
		})
	default:
		return g.marshaled(t.kind)
	}
	return tree.Obj(kids...)
}

func (g *gobReader) string() tree.Node {
	start := g.at
	return g.value(start, tree.Str(g.take(g.count())), func(changed string) (string, bool) { return gobText(changed), true })
}

// dynamic reads the value of an interface, which is tagged with its type unless that is string.
func (g *gobReader) dynamic() tree.Node {
	name := g.take(g.count())
	if name == "" {
		return tree.Nil()
	}
	id := g.typeID()
	outer := g.message
	g.begin()
	n := g.whole(id)
	g.end()
	g.message = outer
	if name == "string" {
		return n
	}
	return tagged(name, n)
}

// marshaled reads a value that encodes itself, as time.Time does.
func (g *gobReader) marshaled(kind int) tree.Node {
	start := g.at
	data := g.take(g.count())
	var at time.Time
	if kind == gobEncoder && at.UnmarshalBinary([]byte(data)) == nil && at.Year() < 1e4 {
		if again, _ := at.MarshalBinary(); string(again) == data {
			return g.time(start, at, func(changed time.Time) string {
				_, offset := at.Zone()
				if at.Location() != time.UTC {
					changed = changed.In(time.FixedZone("", offset))
				}
				data, _ := changed.MarshalBinary()
				return gobText(string(data))
			})
		}
	}
	g.at = start
	return tagged("marshaled", g.string())
}

func gobNumber(n uint64) string {
	if n < 0x80 {
		return bigEndian(n, 1)
	}
	size := (bits.Len64(n) + 7) / 8
	return bigEndian(uint64(-size), 1) + bigEndian(n, size)
}

func gobText(text string) string { return gobNumber(uint64(len(text))) + text }
