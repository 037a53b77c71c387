package codec

import (
	"math"
	"time"
	"unicode/utf8"

	"provenflow/internal/model/tree"
)

// sniffMsgpack wants a map or an array. Nearly any bytes are a row of smaller values.
func sniffMsgpack(text string) bool {
	return text != "" && (text[0]&0xe0 == 0x80 || text[0]&0xfc == 0xdc && !isText(text))
}

func readMsgpack(r *reader) tree.Node {
	var values []tree.Node
	for !r.done() {
		need(sniffMsgpack(r.text[r.at:])) // or any text would do as a run of small numbers
		values = append(values, r.msgpack())
	}
	if len(values) == 1 {
		return values[0]
	}
	need(holdsText(tree.Arr(values...)))
	return tagged("values", tree.Arr(values...))
}

func (r *reader) msgpack() tree.Node {
	r.enter()
	defer r.leave()
	start := r.at
	c := r.byte()
	size := func(width int) int { return int(r.bigEndian(width)) }
	switch {
	case c < 0x80 || c >= 0xe0:
		return r.integer(start, int64(int8(c)), packInt)
	case c < 0x90:
		return r.msgpackMap(int(c & 0x0f))
	case c < 0xa0:
		return r.msgpackArray(int(c & 0x0f))
	case c < 0xc0:
		return r.msgpackString(start, int(c&0x1f))
	case c == 0xc0:
		return tree.Nil()
	case c == 0xc2 || c == 0xc3:
		return tree.Boolean(c == 0xc3)
	case c >= 0xc4 && c <= 0xc6:
		return tagged("bytes", r.value(start, tree.Str(r.take(size(1<<(c-0xc4)))), func(changed string) (string, bool) {
			return packSize(0xc4, len(changed)) + changed, true
		}))
	case c >= 0xc7 && c <= 0xc9:
		return r.msgpackExtension(start, size(1<<(c-0xc7)))
	case c == 0xca:
		return r.float(start, float64(math.Float32frombits(uint32(r.bigEndian(4)))), packFloat)
	case c == 0xcb:
		return r.float(start, math.Float64frombits(r.bigEndian(8)), packFloat)
	case c >= 0xcc && c <= 0xcf:
		return r.unsigned(start, r.bigEndian(1<<(c-0xcc)), packUint)
	case c >= 0xd0 && c <= 0xd3:
		width := 1 << (c - 0xd0)
		return r.integer(start, int64(r.bigEndian(width))<<(64-8*width)>>(64-8*width), packInt)
	case c >= 0xd4 && c <= 0xd8:
		return r.msgpackExtension(start, 1<<(c-0xd4))
	case c >= 0xd9 && c <= 0xdb:
		return r.msgpackString(start, size(1<<(c-0xd9)))
	case c == 0xdc || c == 0xdd:
		return r.msgpackArray(size(2 << (c - 0xdc)))
	case c == 0xde || c == 0xdf:
		return r.msgpackMap(size(2 << (c - 0xde)))
	}
	panic(malformed{})
}

func (r *reader) msgpackArray(count int) tree.Node {
	var items []tree.Node
	for range count {
		items = append(items, r.msgpack())
	}
	return tree.Arr(items...)
}

func (r *reader) msgpackMap(count int) tree.Node {
	var fields []tree.Node
	for range count {
		key := r.key(r.msgpack())
		fields = append(fields, r.msgpack().As(key))
	}
	return tree.Obj(fields...)
}

func (r *reader) msgpackString(start, size int) tree.Node {
	text := r.take(size)
	need(utf8.ValidString(text))
	return r.value(start, tree.Str(text), func(changed string) (string, bool) {
		if len(changed) < 32 {
			return string([]byte{0xa0 | byte(len(changed))}) + changed, true
		}
		return packSize(0xd9, len(changed)) + changed, true
	})
}

func (r *reader) msgpackExtension(start, size int) tree.Node {
	const timestamp = 0xff
	kind := r.byte()
	if kind != timestamp {
		data := r.value(start, tree.Str(r.take(size)), func(changed string) (string, bool) {
			return packSize(0xc7, len(changed)) + string([]byte{kind}) + changed, true
		})
		return tagged("extension "+tree.Int(int64(int8(kind))).Text, data)
	}
	var seconds, nanos uint64
	switch size {
	case 4, 8:
		both := r.bigEndian(size)
		seconds, nanos = both&(1<<34-1), both>>34
	case 12:
		nanos, seconds = r.bigEndian(4), r.bigEndian(8)
	default:
		need(false)
	}
	need(nanos < 1e9 && seconds+1<<40 < 1<<41)
	return r.time(start, time.Unix(int64(seconds), int64(nanos)).UTC(), packTime)
}

// packSize writes a size after the first of three markers that it fits: those for 1, 2 and 4 bytes.
func packSize(marker byte, size int) string { return packWidth(marker, uint64(size), uint64(size)) }

// packWidth writes n in as many bytes as magnitude needs.
func packWidth(marker byte, n, magnitude uint64) string {
	width := 1
	for ; width < 8 && magnitude>>(8*width) != 0; width *= 2 {
		marker++
	}
	return string([]byte{marker}) + bigEndian(n, width)
}

func packUint(n uint64) string {
	if n < 0x80 {
		return bigEndian(n, 1)
	}
	return packWidth(0xcc, n, n)
}

func packInt(n int64) string {
	if n >= 0 {
		return packUint(uint64(n))
	} else if n >= -32 {
		return bigEndian(uint64(n), 1)
	}
	return packWidth(0xd0, uint64(n), uint64(^n)<<1)
}

func packFloat(f float64) string { return "\xcb" + bigEndian(math.Float64bits(f), 8) }

func packTime(at time.Time) string {
	seconds, nanos := uint64(at.Unix()), uint64(at.Nanosecond())
	if seconds>>34 == 0 {
		return "\xd7\xff" + bigEndian(nanos<<34|seconds, 8)
	}
	return "\xc7\x0c\xff" + bigEndian(nanos, 4) + bigEndian(seconds, 8)
}
