package codec

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/tree"
)

// sniffPickle wants a protocol number or, for protocols 0 and 1, a container or a class.
func sniffPickle(text string) bool {
	return len(text) >= 4 && text[len(text)-1] == '.' && (text[0] == 0x80 && text[1] <= 5 || strings.IndexByte("(]}c", text[0]) >= 0)
}

// unpickler follows a pickle's instructions, but only to describe the objects. It imports and calls nothing.
type unpickler struct {
	*reader
	stack []*pyObject
	marks [][]*pyObject // the stacks below each mark
	memo  map[int]*pyObject
	frame prefix
}

func readPickle(r *reader) tree.Node {
	p := unpickler{reader: r, memo: map[int]*pyObject{}}
	for op := r.byte(); op != '.'; op = r.byte() {
		r.enter()
		if value := p.scalar(op); value != nil {
			p.push(value)
		} else if !p.container(op) && !p.instance(op) {
			p.housekeeping(op)
		}
		r.leave()
		p.endFrame()
	}
	p.endFrame()
	need(len(p.stack) == 1 && len(p.marks) == 0 && p.frame.size == 0)
	return p.describe(p.pop())
}

func (p *unpickler) push(o *pyObject) { p.stack = append(p.stack, o) }

func (p *unpickler) top() *pyObject {
	need(len(p.stack) > 0)
	return p.stack[len(p.stack)-1]
}

func (p *unpickler) pop() *pyObject { return p.popSome(1)[0] }

func (p *unpickler) popSome(count int) []*pyObject {
	rest := len(p.stack) - count
	need(rest >= 0)
	popped := slices.Clone(p.stack[rest:])
	p.stack = p.stack[:rest]
	return popped
}

func (p *unpickler) popMarked() (popped []*pyObject) {
	last := len(p.marks) - 1
	need(last >= 0)
	popped, p.stack, p.marks = p.stack, p.marks[last], p.marks[:last]
	return popped
}

func (p *unpickler) size(width int) int { return int(p.littleEndian(width)) }

func (p *unpickler) line() string { return p.until("\n") }

func (p *unpickler) endFrame() {
	if p.frame.size > 0 && p.at == p.frame.end+p.frame.size {
		p.length(p.frame, func(size int) string { return littleEndian(uint64(size), 8) })
		p.frame = prefix{}
	}
}

// housekeeping does what leaves no trace in the tree: the protocol, frames and the memo.
func (p *unpickler) housekeeping(op byte) {
	index := func(textual, short byte) int {
		switch op {
		case textual:
			return must(strconv.Atoi(p.line()))
		case short:
			return p.size(1)
		}
		return p.size(4)
	}
	switch op {
	case 0x80: // PROTO
		p.byte()
	case 0x95: // FRAME
		need(p.frame.size == 0)
		start := p.at
		size := p.size(8)
		p.frame = prefix{start: start, end: p.at, size: size, first: len(p.slots)}
	case '(': // MARK
		p.marks, p.stack = append(p.marks, p.stack), nil
	case 0x94: // MEMOIZE
		p.memo[len(p.memo)] = p.top()
	case 'p', 'q', 'r': // PUT
		p.memo[index('p', 'q')] = p.top()
	case 'g', 'h', 'j': // GET
		known := p.memo[index('g', 'h')]
		need(known != nil)
		p.push(known)
	default:
		need(false)
	}
}

func (p *unpickler) container(op byte) bool {
	switch op {
	case ']': // EMPTY_LIST
		p.push(&pyObject{kind: pyList})
	case '}': // EMPTY_DICT
		p.push(&pyObject{kind: pyDict})
	case 0x8f: // EMPTY_SET
		p.push(&pyObject{kind: pySet})
	case ')': // EMPTY_TUPLE
		p.push(&pyObject{kind: pyTuple})
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		p.push(&pyObject{kind: pyTuple, items: p.popSome(int(op - 0x84))})
	case 't': // TUPLE
		p.push(&pyObject{kind: pyTuple, items: p.popMarked()})
	case 'l': // LIST
		p.push(&pyObject{kind: pyList, items: p.popMarked()})
	case 0x91: // FROZENSET
		p.push(&pyObject{kind: pyFrozenSet, items: p.popMarked()})
	case 'd': // DICT
		pairs := p.popMarked()
		p.push(&pyObject{kind: pyDict})
		p.setItems(pairs)
	case 'a': // APPEND
		p.addItems(p.popSome(1))
	case 'e', 0x90: // APPENDS, ADDITEMS
		p.addItems(p.popMarked())
	case 's': // SETITEM
		p.setItems(p.popSome(2))
	case 'u': // SETITEMS
		p.setItems(p.popMarked())
	default:
		return false
	}
	return true
}

func (p *unpickler) addItems(items []*pyObject) {
	o := p.top()
	need(o.kind == pyList || o.kind == pySet || o.kind == pyInstance)
	o.items = append(o.items, items...)
}

func (p *unpickler) setItems(pairs []*pyObject) {
	o := p.top()
	need((o.kind == pyDict || o.kind == pyInstance) && len(pairs)%2 == 0)
	o.pairs = append(o.pairs, pairs...)
}

func (p *unpickler) instance(op byte) bool {
	switch op {
	case 'c': // GLOBAL
		p.push(pyGlobal(p.line(), p.line()))
	case 0x93: // STACK_GLOBAL
		names := p.popSome(2)
		need(names[0].value.Kind == tree.String && names[1].value.Kind == tree.String)
		p.spend(len(names[0].value.Text) + len(names[1].value.Text))
		p.push(pyGlobal(names[0].value.Text, names[1].value.Text))
	case 'R': // REDUCE
		call := p.popSome(2)
		p.push(p.called(call[0], call[1]))
	case 0x81: // NEWOBJ
		p.push(&pyObject{kind: pyInstance, how: "(new)", made: p.popSome(2)})
	case 0x92: // NEWOBJ_EX
		p.push(&pyObject{kind: pyInstance, how: "(new)", made: p.popSome(3)})
	case 'b': // BUILD
		state := p.pop()
		p.build(p.top(), state)
	default:
		return false
	}
	return true
}

// scalar returns nil if op is of another sort.
func (p *unpickler) scalar(op byte) *pyObject {
	start, slot := p.at-1, len(p.slots)
	var n tree.Node
	kind := pyValue
	switch op {
	case 'N':
		n = tree.Nil()
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		n = tree.Boolean(op == 0x88)
	case 'I', 'L', 'J', 'K', 'M', 0x8a:
		n = p.whole(op)
	case 'F':
		n = p.float(start, must(strconv.ParseFloat(p.line(), 64)), func(f float64) string { return "F" + decimal(f) + "\n" })
	case 'G':
		n = p.float(start, math.Float64frombits(p.bigEndian(8)), func(f float64) string { return "G" + bigEndian(math.Float64bits(f), 8) })
	case 'V':
		n = p.value(start, tree.Str(unescapeRaw(p.line())), escapeRaw)
	case 0x8c, 'X': // SHORT_BINUNICODE, BINUNICODE
		n = p.counted(op, 0x8c, 'X')
	case 'C', 'B': // SHORT_BINBYTES, BINBYTES
		n, kind = p.counted(op, 'C', 'B'), pyBytes
	case 'U', 'T': // the strings of Python 2
		n, kind = p.counted(op, 'U', 'T'), pyBytes
	case 0x96: // BYTEARRAY8
		n = tagged("bytearray", p.value(start, tree.Str(p.take(p.size(8))), func(changed string) (string, bool) {
			return "\x96" + littleEndian(uint64(len(changed)), 8) + changed, true
		}))
	default:
		return nil
	}
	return &pyObject{kind: kind, value: n, slot: slot}
}

// counted reads a string after a length of one byte or four.
func (p *unpickler) counted(op, short, long byte) tree.Node {
	start, width := p.at-1, 4
	if op == short {
		width = 1
	}
	return p.value(start, tree.Str(p.take(p.size(width))), func(changed string) (string, bool) {
		size := uint64(len(changed))
		if op == short && size < 256 {
			return string([]byte{short, byte(size)}) + changed, true
		}
		return string([]byte{long}) + littleEndian(size, 4) + changed, true
	})
}

// maxDigits bounds an integer, whose conversion takes quadratic time.
const maxDigits = 600

func (p *unpickler) whole(op byte) tree.Node {
	start, n := p.at-1, new(big.Int)
	switch op {
	case 'K':
		n.SetUint64(p.littleEndian(1))
	case 'M':
		n.SetUint64(p.littleEndian(2))
	case 'J':
		n.SetInt64(int64(int32(p.littleEndian(4))))
	case 0x8a: // LONG1, in two's complement
		b := []byte(p.take(p.size(1)))
		slices.Reverse(b)
		if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	default:
		digits := strings.TrimSuffix(p.line(), "L")
		if op == 'I' && (digits == "00" || digits == "01") {
			return tree.Boolean(digits == "01")
		}
		need(len(digits) <= maxDigits)
		_, ok := n.SetString(digits, 10)
		need(ok)
	}
	return p.value(start, tree.Num(n.String()), func(changed string) (string, bool) {
		n, ok := new(big.Int).SetString(changed, 10)
		switch {
		case !ok || len(changed) > maxDigits:
			return "", false
		case op == 'I':
			return "I" + n.String() + "\n", true
		case op == 'L':
			return "L" + n.String() + "L\n", true
		}
		return pickleInt(n), true
	})
}

func pickleInt(n *big.Int) string {
	switch bits := n.BitLen(); {
	case n.Sign() >= 0 && bits <= 8:
		return "K" + littleEndian(n.Uint64(), 1)
	case n.Sign() >= 0 && bits <= 16:
		return "M" + littleEndian(n.Uint64(), 2)
	case bits <= 31:
		return "J" + littleEndian(uint64(n.Int64()), 4)
	}
	b := make([]byte, n.BitLen()/8+1)
	n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b)))).FillBytes(b)
	slices.Reverse(b)
	return string([]byte{0x8a, byte(len(b))}) + string(b)
}

// unescapeRaw reads Python's raw-unicode-escape: Latin-1, with \u and \U.
func unescapeRaw(line string) string {
	var text []rune
	for in := (reader{text: line}); !in.done(); {
		digits := 4
		if in.skip(`\U`) {
			digits = 8
		} else if !in.skip(`\u`) {
			text = append(text, rune(in.byte()))
			continue
		}
		c := rune(must(strconv.ParseUint(in.take(digits), 16, 31)))
		need(utf8.ValidRune(c))
		text = append(text, c)
	}
	return string(text)
}

func escapeRaw(text string) (string, bool) {
	line := []byte{'V'}
	for _, c := range text {
		switch {
		case c > 0xffff:
			line = fmt.Appendf(line, `\U%08x`, c)
		case c > 0xff || strings.ContainsRune("\\\x00\n\r\x1a", c):
			line = fmt.Appendf(line, `\u%04x`, c)
		default:
			line = append(line, byte(c))
		}
	}
	return string(line) + "\n", utf8.ValidString(text)
}
