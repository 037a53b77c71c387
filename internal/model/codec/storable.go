package codec

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/tree"
)

// The types of Perl's Storable. Tied values, code and regular expressions are not read.
const (
	sxObject, sxLargeScalar, sxArray, sxHash, sxRef, sxUndef   = 0, 1, 2, 3, 4, 5
	sxInteger, sxDouble, sxByte, sxNetInt, sxScalar            = 6, 7, 8, 9, 10
	sxSVUndef, sxYes, sxNo, sxBless, sxIndexedBless, sxHook    = 14, 15, 16, 17, 18, 19
	sxOverload, sxUTF8, sxLargeUTF8, sxFlagHash                = 20, 23, 24, 25
	sxWeakRef, sxWeakOverload, sxUndefElement, sxTrue, sxFalse = 27, 28, 31, 34, 35
)

const (
	storableFile   = "pst0"
	storableNative = "\x0812345678\x04\x08\x08\x08" // the byte order and the sizes of amd64 and arm64
)

// sniffStorable looks for the major version 2, whose lowest bit says that numbers are in network order.
func sniffStorable(text string) bool {
	text = strings.TrimPrefix(text, storableFile)
	const oldest, newest = 6, 15
	return len(text) > 2 && text[1] >= oldest && text[1] <= newest && (text[0] == 5 || text[0] == 4 && strings.HasPrefix(text[2:], storableNative))
}

// perlValue is what thawing would build. Several places may share one.
type perlValue struct {
	kind  byte      // sxScalar, sxArray, sxHash, sxRef, sxWeakRef or sxHook
	value tree.Node // of a scalar; what a hook wrote
	keys  []string
	items []*perlValue
	class string
	seen  int // its number among those that have been described
}

type storableReader struct {
	*reader
	network   bool
	values    []*perlValue
	classes   []string
	described int
}

func readStorable(r *reader) tree.Node {
	r.skip(storableFile)
	s := &storableReader{reader: r, network: r.byte() == 5}
	r.byte()
	need(s.network || r.skip(storableNative))
	return s.describe(s.read())
}

func (s *storableReader) size() int {
	if s.network {
		return int(s.bigEndian(4))
	}
	return int(s.littleEndian(4))
}

// sizeIf reads a size of four bytes if large, or else of one.
func (s *storableReader) sizeIf(large bool) int {
	if large {
		return s.size()
	}
	return int(s.byte())
}

func (s *storableReader) sized(text string, large bool) string {
	switch {
	case !large:
		return littleEndian(uint64(len(text)), 1) + text
	case s.network:
		return bigEndian(uint64(len(text)), 4) + text
	}
	return littleEndian(uint64(len(text)), 4) + text
}

func (s *storableReader) shared() *perlValue {
	tag := int(s.bigEndian(4))
	need(tag < len(s.values))
	return s.values[tag]
}

func (s *storableReader) read() *perlValue {
	s.enter()
	defer s.leave()
	kind := s.byte()
	switch kind {
	case sxObject:
		return s.shared()
	case sxBless, sxIndexedBless:
		n := int(s.byte())
		if n >= 0x80 {
			n = s.size()
		}
		class, v := s.class(n, kind == sxIndexedBless), s.read()
		v.class = class
		return v
	}
	v := &perlValue{kind: kind}
	s.values = append(s.values, v)
	switch kind {
	case sxRef, sxOverload:
		v.kind, v.items = sxRef, []*perlValue{s.read()}
	case sxWeakRef, sxWeakOverload:
		v.kind, v.items = sxWeakRef, []*perlValue{s.read()}
	case sxArray:
		for range s.size() {
			v.items = append(v.items, s.read())
		}
	case sxHash, sxFlagHash:
		s.hash(v, kind == sxFlagHash)
	case sxHook:
		s.hook(v)
	default:
		v.kind, v.value = sxScalar, s.scalar(kind)
	}
	return v
}

// class reads a name of size n, or returns the nth that was read.
func (s *storableReader) class(n int, indexed bool) string {
	if !indexed {
		s.classes = append(s.classes, s.take(n))
		n = len(s.classes) - 1
	}
	need(n < len(s.classes))
	s.spend(len(s.classes[n]))
	return s.classes[n]
}

func (s *storableReader) scalar(kind byte) tree.Node {
	start := s.at - 1
	switch kind {
	case sxUndef, sxSVUndef, sxUndefElement:
		return tree.Nil()
	case sxYes, sxNo, sxTrue, sxFalse:
		return tree.Boolean(kind == sxYes || kind == sxTrue)
	case sxByte:
		return s.integer(start, int64(s.byte())-128, s.encodeInteger)
	case sxNetInt:
		return s.integer(start, int64(int32(s.bigEndian(4))), s.encodeInteger)
	case sxInteger:
		return s.integer(start, int64(s.littleEndian(8)), s.encodeInteger)
	case sxDouble:
		return s.float(start+1, math.Float64frombits(s.littleEndian(8)), func(f float64) string { return littleEndian(math.Float64bits(f), 8) })
	}
	small, large := byte(sxScalar), byte(sxLargeScalar)
	if kind == sxUTF8 || kind == sxLargeUTF8 {
		small, large = sxUTF8, sxLargeUTF8
	}
	need(kind == small || kind == large)
	return s.value(start, tree.Str(s.take(s.sizeIf(kind == large))), func(changed string) (string, bool) {
		if len(changed) > math.MaxUint8 {
			return string(large) + s.sized(changed, true), true
		}
		return string(small) + s.sized(changed, false), true
	})
}

func (s *storableReader) encodeInteger(n int64) string {
	switch {
	case n == int64(int8(n)):
		return string([]byte{sxByte, byte(n + 128)})
	case !s.network:
		return string(byte(sxInteger)) + littleEndian(uint64(n), 8)
	case n == int64(int32(n)):
		return string(byte(sxNetInt)) + bigEndian(uint64(n), 4)
	}
	return string(byte(sxScalar)) + s.sized(strconv.FormatInt(n, 10), false)
}

func (s *storableReader) hash(v *perlValue, flagged bool) {
	const keyIsValue = 8
	if v.kind = sxHash; flagged {
		s.byte()
	}
	for range s.size() {
		v.items = append(v.items, s.read())
		need(!flagged || s.byte()&keyIsValue == 0)
		start := s.at
		key := s.value(start, tree.Str(s.take(s.size())), func(changed string) (string, bool) { return s.sized(changed, true), true })
		v.keys = append(v.keys, s.key(key))
	}
}

// hook reads an object that its class has frozen: the values that it refers to, a string, and then their tags.
func (s *storableReader) hook(v *perlValue) {
	const tied, largeClass, largeString, largeList, indexedClass, recurses, hasList = 3, 4, 8, 0x10, 0x20, 0x40, 0x80
	flags := s.byte()
	need(flags&tied != tied)
	for ; flags&recurses != 0; flags = s.byte() {
		s.read()
	}
	v.class = s.class(s.sizeIf(flags&largeClass != 0), flags&indexedClass != 0)
	start, large := s.at, flags&largeString != 0
	v.value = s.value(start, tree.Str(s.take(s.sizeIf(large))), func(changed string) (string, bool) {
		return s.sized(changed, large), large || len(changed) <= math.MaxUint8
	})
	if flags&hasList != 0 {
		for range s.sizeIf(flags&largeList != 0) {
			v.items = append(v.items, s.shared())
		}
	}
}

// describe goes through each hash in the order of its keys. The order in which it was written changes
// with each start of Perl, and so does the place where a shared value is spelled out.
func (s *storableReader) describe(v *perlValue) tree.Node {
	s.enter()
	defer s.leave()
	s.spend(len(v.value.Text))
	if v.seen > 0 && v.kind != sxScalar {
		return tagged("link", tree.Int(int64(v.seen)))
	} else if v.kind != sxScalar {
		s.described++
		v.seen = s.described
	}
	order := make([]int, len(v.items))
	for i := range order {
		order[i] = i
	}
	if v.kind == sxHash {
		slices.SortFunc(order, func(a, b int) int { return strings.Compare(v.keys[a], v.keys[b]) })
	}
	var kids []tree.Node
	for _, i := range order {
		kid := s.describe(v.items[i])
		if v.kind == sxHash {
			kid = kid.As(v.keys[i])
		}
		kids = append(kids, kid)
	}
	n := v.value
	switch v.kind {
	case sxArray:
		n = tree.Arr(kids...)
	case sxHash:
		n = tree.Obj(kids...)
	case sxHook:
		n = tagged("frozen", tree.Arr(append([]tree.Node{n}, kids...)...))
	case sxWeakRef:
		n = tagged("weak", kids[0])
	case sxRef:
		if n = kids[0]; slices.Contains([]byte{sxScalar, sxRef, sxWeakRef}, v.items[0].kind) {
			n = tagged("ref", n)
		}
	}
	if v.class == "" {
		return n
	} else if v.kind != sxHash && v.kind != sxHook {
		n = tagged("value", n)
	}
	return n.With(tree.Str(v.class).As("(class)"))
}
