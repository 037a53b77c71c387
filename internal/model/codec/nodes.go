package codec

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"provenflow/internal/model/tree"
)

// tagged marks a value with a type that a tree lacks, as in {"(bytes)": "abc"}.
// key keeps the keys of a map from looking like such a tag.
func tagged(tag string, n tree.Node) tree.Node { return tree.Obj(n.As("(" + tag + ")")) }

// optional is a field that is left out if it is empty.
func optional(name, text string) tree.Node { return tree.Str(text).OmitEmpty().As(name) }

// holdsText reports whether a tree has a string or a name that random bytes would hardly spell.
func holdsText(n tree.Node) bool {
	const beyondChance = 4
	isWord := func(text string) bool { return len(text) >= beyondChance && isText(text) }
	named := isWord(n.Key) && unicode.IsLetter(rune(n.Key[0]))
	return named || n.Kind == tree.String && isWord(n.Text) || slices.ContainsFunc(n.Kids, holdsText)
}

// key spells the key of a map. All but plain strings stand in brackets, so that 1 differs from "1".
func (r *reader) key(n tree.Node) string {
	if n.Kind == tree.String && !strings.HasPrefix(n.Text, "(") {
		return n.Text
	}
	tag := "("
	if n.Kind == tree.Object && len(n.Kids) == 1 && strings.HasPrefix(n.Kids[0].Key, "(") {
		tag, n = strings.TrimSuffix(n.Kids[0].Key, ")")+" ", n.Kids[0]
	}
	key := tag + n.String() + ")"
	r.spend(2 * len(key)) // a key within a key is quoted again, which may double it
	return key
}

// ordered makes an object whose order counts, by listing its keys in one more field.
func ordered(fields []tree.Node) tree.Node {
	if len(fields) < 2 {
		return tree.Obj(fields...)
	}
	keys := make([]string, len(fields))
	for i, field := range fields {
		keys[i] = field.Key
	}
	return tree.Obj(append(fields, tree.Strings(keys).As("(order)"))...)
}

// integer is value for a whole number.
func (r *reader) integer(start int, n int64, encode func(int64) string) tree.Node {
	return r.value(start, tree.Int(n), func(changed string) (string, bool) {
		n, err := strconv.ParseInt(changed, 10, 64)
		return encode(n), err == nil
	})
}

// unsigned is value for a whole number that cannot be negative.
func (r *reader) unsigned(start int, n uint64, encode func(uint64) string) tree.Node {
	return r.value(start, tree.Num(strconv.FormatUint(n, 10)), func(changed string) (string, bool) {
		n, err := strconv.ParseUint(changed, 10, 64)
		return encode(n), err == nil
	})
}

// float is value for a floating-point number. One with no fraction is tagged, to differ from an integer.
func (r *reader) float(start int, f float64, encode func(float64) string) tree.Node {
	n := r.value(start, tree.Num(decimal(f)), func(changed string) (string, bool) {
		f, err := strconv.ParseFloat(changed, 64)
		return encode(f), err == nil
	})
	if !strings.Contains(n.Text, ".") {
		return tagged("float", n)
	}
	return n
}

func decimal(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// time is value for a moment.
func (r *reader) time(start int, at time.Time, encode func(time.Time) string) tree.Node {
	return tagged("time", r.value(start, tree.Str(at.Format(tree.TimeLayout)), fromTime(encode)))
}

func fromTime(encode func(time.Time) string) func(string) (string, bool) {
	return func(changed string) (string, bool) {
		at, err := time.Parse(time.RFC3339, changed)
		return encode(at), err == nil
	}
}

func verbatim(changed string) (string, bool) { return changed, true }

func bigEndian(n uint64, size int) string {
	b := make([]byte, size)
	for i := range b {
		b[size-1-i] = byte(n >> (8 * i))
	}
	return string(b)
}

func littleEndian(n uint64, size int) string {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(n >> (8 * i))
	}
	return string(b)
}
