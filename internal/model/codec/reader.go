package codec

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
)

// reader is one codec's pass over one value. Its methods panic with malformed
// on input that does not fit, which job.read recovers. Where that is common, a
// codec declines more cheaply by leaving input unread.
type reader struct {
	job   // of the layer below
	codec *codec
	text  string
	at    int
	depth int
	tree  tree.Node

	slots []slot
	// pack, if set, writes the whole value anew, once a member has changed.
	pack func() (string, error)
	// textual says that what lies between the slots is text, to be changed as it stands.
	textual bool
}

type malformed struct{}

// slot is a part of the input that Rewrite may replace: a value, or a length.
type slot struct {
	start, end int

	value  string
	encode func(changed string) (string, bool) // false if the format cannot hold that here

	first, last int // the slots that a length covers
	resize      func(grown int) string
}

// read returns nil unless all of text is in the codec's format.
func (j job) read(c *codec, text string) (r *reader) {
	if j.layer >= MaxLayers || len(text) > maxBytes {
		return nil
	}
	defer func() {
		if p := recover(); p == (malformed{}) {
			r = nil
		} else if p != nil {
			panic(p)
		}
	}()
	if j.layer++; j.used == nil {
		j.used = &usage{}
	}
	r = &reader{job: j, codec: c, text: text}
	if r.tree = c.read(r); !r.done() {
		return nil
	}
	return r
}

func need(ok bool) {
	if !ok {
		panic(malformed{})
	}
}

func must[T any](value T, err error) T {
	need(err == nil)
	return value
}

func (r *reader) done() bool { return r.at == len(r.text) }

func (r *reader) take(n int) string {
	need(n >= 0 && n <= len(r.text)-r.at)
	r.at += n
	return r.text[r.at-n : r.at]
}

func (r *reader) rest() string { return r.take(len(r.text) - r.at) }

func (r *reader) byte() byte { return r.take(1)[0] }

// skip takes prefix, if that comes next.
func (r *reader) skip(prefix string) bool {
	found := strings.HasPrefix(r.text[r.at:], prefix)
	if found {
		r.at += len(prefix)
	}
	return found
}

// until takes all up to and including end, and returns what came before it.
func (r *reader) until(end string) string {
	before := r.take(strings.Index(r.text[r.at:], end))
	r.at += len(end)
	return before
}

func (r *reader) bigEndian(size int) (n uint64) {
	for _, b := range []byte(r.take(size)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) littleEndian(size int) (n uint64) {
	for i, b := range []byte(r.take(size)) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// enter counts a node and its nesting, until leave.
func (r *reader) enter() {
	r.depth++
	r.used.nodes++
	need(r.depth <= maxDepth && r.used.nodes <= maxNodes)
}

func (r *reader) leave() { r.depth-- }

// spend counts bytes that the value expands to.
func (r *reader) spend(size int) {
	r.used.bytes += size
	need(r.used.bytes <= maxBytes)
}

// expand reads what a decompressor yields.
func (r *reader) expand(from io.Reader) string {
	var all strings.Builder
	_, err := io.Copy(&all, io.LimitReader(from, int64(maxBytes-r.used.bytes)+1))
	r.spend(all.Len())
	need(err == nil)
	return all.String()
}

// value notes that the input from start up to here spells a string or a number, and returns it.
func (r *reader) value(start int, n tree.Node, encode func(string) (string, bool)) tree.Node {
	r.valueAt(start, r.at, n.Text, encode)
	return n
}

func (r *reader) valueAt(start, end int, value string, encode func(string) (string, bool)) {
	if r.change != nil {
		r.slots = append(r.slots, slot{start: start, end: end, value: value, encode: encode})
	}
}

// member notes a value that pack will write, and which is changed where it lies.
func (r *reader) member(value *string) {
	r.value(r.at, tree.Str(*value), func(changed string) (string, bool) {
		*value = changed
		return "", true
	})
}

// respell gives a slot's value another spelling, such as a time's, which back turns into the former.
func (r *reader) respell(index int, value string, back func(string) (string, bool)) {
	if r.change == nil {
		return
	}
	s := &r.slots[index]
	encode := s.encode
	s.value, s.encode = value, func(changed string) (string, bool) {
		if former, ok := back(changed); ok {
			return encode(former)
		}
		return "", false
	}
}

// prefix is where the input states the size of what follows.
type prefix struct {
	start, end int
	size       int
	first      int // the first slot that it covers
}

// length notes a size, once all that it covers has been read.
func (r *reader) length(p prefix, encode func(size int) string) {
	r.lengthUpTo(p, len(r.slots), encode)
}

func (r *reader) lengthUpTo(p prefix, last int, encode func(size int) string) {
	if r.change != nil {
		resize := func(grown int) string { return encode(p.size + grown) }
		r.slots = append(r.slots, slot{start: p.start, end: p.end, first: p.first, last: last, resize: resize})
	}
}

// close returns the input with its values changed, and its lengths to match.
func (r *reader) close() string {
	var edits []slot
	grown := make([]int, len(r.slots)+1) // by the slots before each
	for i, s := range r.slots {
		grown[i+1] = grown[i]
		spelled, changed := "", false
		if s.resize != nil {
			if by := grown[s.last] - grown[s.first]; by != 0 {
				spelled, changed = s.resize(by), true
			}
		} else if value := r.rewrite(s.value); value != s.value {
			spelled, changed = s.encode(value)
		}
		if changed {
			s.value = spelled
			grown[i+1] += len(spelled) - (s.end - s.start)
		} else {
			s.value = r.text[s.start:s.end]
		}
		if changed || r.textual {
			edits = append(edits, s)
		}
	}
	if r.pack == nil {
		return r.splice(edits)
	}
	if len(edits) > 0 {
		if packed, err := r.pack(); err == nil {
			return packed
		}
	}
	return r.text
}

func (r *reader) splice(edits []slot) string {
	between := func(text string) string {
		if r.textual {
			return r.change(text)
		}
		return text
	}
	if len(edits) == 0 {
		return r.text
	}
	slices.SortStableFunc(edits, func(a, b slot) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		out.WriteString(between(r.text[at:e.start]))
		out.WriteString(e.value)
		at = e.end
	}
	return out.String() + between(r.text[at:])
}
