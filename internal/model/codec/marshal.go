package codec

import (
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/tree"
)

const marshalVersion = "\x04\x08"

func sniffMarshal(text string) bool { return strings.HasPrefix(text, marshalVersion) }

// rubyReader reads the format of Ruby's Marshal.
type rubyReader struct {
	*reader
	symbols []string
}

func readMarshal(r *reader) tree.Node {
	r.skip(marshalVersion)
	return (&rubyReader{reader: r}).read()
}

func (m *rubyReader) read() tree.Node {
	m.enter()
	defer m.leave()
	kind := m.byte()
	start := m.at
	switch kind {
	case '0':
		return tree.Nil()
	case 'T', 'F':
		return tree.Boolean(kind == 'T')
	case 'i':
		return m.value(start, tree.Int(int64(m.long())), func(changed string) (string, bool) {
			n, err := strconv.ParseInt(changed, 10, 31) // a larger one is an object, which would shift the links
			return rubyLong(int(n)), err == nil
		})
	case 'l':
		return m.bignum()
	case 'f':
		return m.float(start, must(strconv.ParseFloat(m.take(m.long()), 64)), func(f float64) string { return rubyBytes(decimal(f)) })
	case '"':
		return tagged("bytes", m.bytes())
	case ':', ';':
		m.at--
		return tagged("symbol", tree.Str(m.symbol()))
	case '@': // to the object at a position, which is kept since order is
		return tagged("link", tree.Int(int64(m.long())))
	case 'I':
		return m.withVariables()
	case '[':
		var items []tree.Node
		for range m.long() {
			items = append(items, m.read())
		}
		return tree.Arr(items...)
	case '{':
		return m.hash()
	case '}':
		return m.hash().With(m.read().As("(default)"))
	case 'c', 'm':
		return tagged("class", m.bytes())
	case '/':
		return tagged("regexp", tree.Arr(m.bytes(), tree.Int(int64(m.byte()))))
	case 'o', 'S':
		class := tree.Str(m.symbol()).As("(class)")
		return tree.Obj(append([]tree.Node{class}, m.variables(nil)...)...)
	case 'u':
		return tree.Obj(tree.Str(m.symbol()).As("(class)"), m.bytes().As("(dump)"))
	case 'U', 'C', 'e': // marshal_dump, a subclass of a core class, a module that extends the value
		return tree.Obj(tree.Str(m.symbol()).As("(class)"), m.read().As("(value)"))
	}
	panic(malformed{})
}

func (m *rubyReader) long() int {
	switch first := int(int8(m.byte())); {
	case first > 4:
		return first - 5
	case first < -4:
		return first + 5
	case first < 0:
		return int(m.littleEndian(-first)) - 1<<(8*-first)
	default:
		return int(m.littleEndian(first))
	}
}

func rubyLong(n int) string {
	switch {
	case n > 0 && n < 123:
		return littleEndian(uint64(n+5), 1)
	case n < 0 && n > -124:
		return littleEndian(uint64(n-5), 1)
	case n < 0:
		size := (bits.Len(uint(^n)) + 7) / 8
		return littleEndian(uint64(-size), 1) + littleEndian(uint64(n), size)
	}
	size := (bits.Len(uint(n)) + 7) / 8
	return littleEndian(uint64(size), 1) + littleEndian(uint64(n), size)
}

func rubyBytes(text string) string { return rubyLong(len(text)) + text }

func (m *rubyReader) bytes() tree.Node {
	start := m.at
	return m.value(start, tree.Str(m.take(m.long())), func(changed string) (string, bool) { return rubyBytes(changed), true })
}

func (m *rubyReader) bignum() tree.Node {
	start := m.at
	sign, digits := m.take(1), []byte(m.take(2*m.long()))
	need((sign == "+" || sign == "-") && len(digits) <= maxDigits)
	slices.Reverse(digits)
	text := strings.TrimPrefix(sign, "+") + new(big.Int).SetBytes(digits).String()
	return m.value(start, tree.Num(text), func(changed string) (string, bool) {
		n, ok := new(big.Int).SetString(changed, 10)
		if !ok || (n.Sign() < 0) != (sign == "-") {
			return "", false
		}
		digits := n.FillBytes(make([]byte, (n.BitLen()+15)/16*2))
		slices.Reverse(digits)
		return sign + rubyLong(len(digits)/2) + string(digits), true
	})
}

func (m *rubyReader) symbol() string {
	m.enter()
	defer m.leave()
	if m.skip(";") {
		i := m.long()
		need(i >= 0 && i < len(m.symbols))
		m.spend(len(m.symbols[i]))
		return m.symbols[i]
	}
	encoded := m.skip("I")
	need(m.skip(":"))
	name := m.bytes().Text
	m.symbols = append(m.symbols, name)
	if encoded {
		need(isUTF8(m.variables(nil)))
	}
	return name
}

func (m *rubyReader) hash() tree.Node {
	var fields []tree.Node
	for range m.long() {
		key := m.key(m.read())
		fields = append(fields, m.read().As(key))
	}
	return ordered(fields)
}

// variables reads named values, and notes in slots where each starts.
func (m *rubyReader) variables(slots map[string]int) (fields []tree.Node) {
	for range m.long() {
		name := m.symbol()
		if slots != nil {
			slots[name] = len(m.slots)
		}
		fields = append(fields, m.read().As(m.key(tree.Str(name))))
	}
	return fields
}

// isUTF8 reports whether a string's variables only say that it is UTF-8 or ASCII.
func isUTF8(variables []tree.Node) bool { return len(variables) == 1 && variables[0].Key == "E" }

// withVariables reads a value and then its instance variables, which hold a string's encoding or the rest of a time.
func (m *rubyReader) withVariables() tree.Node {
	if strings.HasPrefix(m.text[m.at:], ":") {
		m.at--
		return tagged("symbol", tree.Str(m.symbol()))
	}
	n := m.read()
	slots := map[string]int{"(dump)": len(m.slots) - 1}
	variables := m.variables(slots)
	if text := n.Get("(bytes)"); text.Exists() && isUTF8(variables) {
		return text.As("")
	}
	if n.Get("(class)").Text == "Time" && len(n.Get("(dump)").Text) == 8 {
		return m.moment(n.Get("(dump)").Text, tree.Obj(variables...), slots)
	}
	return tree.Obj(n.As("(value)"), tree.Obj(variables...).As("(variables)"))
}

// moment reads a Time: two words with its fields in UTC, and variables for its nanoseconds and its zone.
func (m *rubyReader) moment(dump string, variables tree.Node, slots map[string]int) tree.Node {
	words := reader{text: dump}
	day, clock := int(words.littleEndian(4)), int(words.littleEndian(4))
	at := time.Date(1900+day>>14&0xffff, time.Month(day>>10&15+1), day>>5&31, day&31, clock>>26, clock>>20&63, clock&(1<<20-1)*1000, time.UTC)
	encode := func(at time.Time) string {
		at = at.UTC()
		return littleEndian(uint64(day&(3<<30)|(at.Year()-1900)<<14|int(at.Month()-1)<<10|at.Day()<<5|at.Hour()), 4) +
			littleEndian(uint64(at.Minute()<<26|at.Second()<<20|at.Nanosecond()/1000), 4)
	}
	need(day>>31 == 1 && encode(at) == dump)
	nanos := variables.Get("nano_num")
	folded := variables.Get("nano_den").Equal(tree.Int(1)) && nanos.Kind == tree.Number && len(nanos.Text) <= 3 && nanos.Int() > 0
	if folded {
		at = at.Add(time.Duration(nanos.Int()))
		variables.Kids = slices.DeleteFunc(variables.Kids, func(v tree.Node) bool { return strings.HasPrefix(v.Key, "nano_") || v.Key == "submicro" })
	}
	text := at.Format(tree.TimeLayout)
	m.respell(slots["(dump)"], text, fromTime(encode))
	if folded {
		m.respell(slots["nano_num"], text, fromTime(func(at time.Time) string { return strconv.Itoa(at.Nanosecond() % 1000) }))
	}
	return tagged("time", tree.Str(text)).With(append(variables.Kids, tree.Boolean(day>>30&1 == 1).OmitEmpty().As("(utc)"))...)
}
