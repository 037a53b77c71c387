package postgres

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"provenflow/internal/model/plain"

	"github.com/jackc/pgx/v5/pgtype"
)

func appendAsIs(b []byte, text string) ([]byte, bool) { return append(b, text...), true }

var (
	textCodec     = codec{func(v []byte) (string, bool) { return string(v), true }, appendAsIs}
	readableCodec = codec{func(v []byte) (string, bool) { return string(v), plain.IsText(v) }, appendAsIs}

	jsonbCodec = codec{
		func(v []byte) (string, bool) { return strings.CutPrefix(string(v), "\x01") },
		func(b []byte, text string) ([]byte, bool) { return append(append(b, 1), text...), true },
	}
	boolCodec = codec{
		func(v []byte) (string, bool) { return [...]string{"f", "t"}[min(v[0], 1)], true },
		func(b []byte, text string) ([]byte, bool) {
			truth, err := strconv.ParseBool(text)
			if truth {
				return append(b, 1), true
			}
			return append(b, 0), err == nil
		},
	}
	byteaCodec = codec{
		func(v []byte) (string, bool) { return `\x` + hex.EncodeToString(v), true },
		func(b []byte, text string) ([]byte, bool) {
			digits, isHex := strings.CutPrefix(text, `\x`)
			b, err := hex.AppendDecode(b, []byte(digits))
			return b, isHex && err == nil
		},
	}
	uuidCodec = codec{
		func(v []byte) (string, bool) {
			h := hex.EncodeToString(v)
			return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:], true
		},
		func(b []byte, text string) ([]byte, bool) {
			digits := strings.ReplaceAll(text, "-", "")
			b, err := hex.AppendDecode(b, []byte(digits))
			return b, err == nil && len(digits) == 32
		},
	}
)

// signed reads a big-endian integer of one to eight bytes.
func signed(v []byte) int64 {
	n := int64(int8(v[0]))
	for _, c := range v[1:] {
		n = n<<8 | int64(c)
	}
	return n
}

func appendSigned(b []byte, n int64, size int) []byte {
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		b = append(b, byte(n>>shift))
	}
	return b
}

func intCodec(size int) codec {
	return codec{
		func(v []byte) (string, bool) { return strconv.FormatInt(signed(v), 10), true },
		func(b []byte, text string) ([]byte, bool) {
			n, err := strconv.ParseInt(text, 10, 8*size)
			return appendSigned(b, n, size), err == nil
		},
	}
}

func floatCodec(bits int) codec {
	const quietNaN = 0x7ff8 << 48 // C's, which differs from Go's
	return codec{
		func(v []byte) (string, bool) {
			f, plainBelow := math.Float64frombits(uint64(signed(v))), 1e15
			if bits == 32 {
				f, plainBelow = float64(math.Float32frombits(uint32(signed(v)))), 1e6
			}
			switch size := math.Abs(f); {
			case math.IsInf(f, 0):
				return strings.TrimPrefix(fmt.Sprint(f), "+") + "inity", true
			case size != 0 && (size < 1e-4 || size >= plainBelow):
				return strconv.FormatFloat(f, 'e', -1, bits), true
			}
			return strconv.FormatFloat(f, 'f', -1, bits), true
		},
		func(b []byte, text string) ([]byte, bool) {
			f, err := strconv.ParseFloat(text, bits)
			if math.IsNaN(f) {
				f = math.Float64frombits(quietNaN)
			}
			if bits == 32 {
				return appendSigned(b, int64(math.Float32bits(float32(f))), 4), err == nil
			}
			return appendSigned(b, int64(math.Float64bits(f)), 8), err == nil
		},
	}
}

// A numeric is four 16-bit numbers (digit count, weight of the first digit,
// sign, decimal places) and then its digits in base 10,000.
const numericNegative = 0x4000

var numericSpecials = map[string]string{
	"NaN":       "\x00\x00\x00\x00\xc0\x00\x00\x00",
	"Infinity":  "\x00\x00\x00\x00\xd0\x00\x00\x20",
	"-Infinity": "\x00\x00\x00\x00\xf0\x00\x00\x20",
}

func numericToText(v []byte) (string, bool) {
	if len(v) < 8 || len(v) != 8+2*int(uint16(signed(v[:2]))) {
		return "", false
	}
	for text, special := range numericSpecials {
		if v[4] == special[4] {
			return text, true
		}
	}
	weight, sign, places, digits := int(signed(v[2:4])), signed(v[4:6]), int(signed(v[6:8])), v[8:]
	valid := places >= 0 && sign&^numericNegative == 0
	spell := func(from, to int) (decimal []byte) {
		for i := from; i < to; i++ {
			var d int64
			if i >= 0 && 2*i < len(digits) {
				d = signed(digits[2*i : 2*i+2])
			}
			valid = valid && d >= 0 && d < 10000
			decimal = append(decimal, '0'+byte(d/1000), '0'+byte(d/100%10), '0'+byte(d/10%10), '0'+byte(d%10))
		}
		return decimal
	}
	text := string(bytes.TrimLeft(spell(0, weight+1), "0"))
	if text == "" {
		text = "0"
	}
	if places > 0 {
		text += "." + string(spell(weight+1, weight+1+(places+3)/4)[:places])
	}
	if sign == numericNegative {
		text = "-" + text
	}
	return text, valid
}

func numericToBinary(b []byte, text string) ([]byte, bool) {
	if special, ok := numericSpecials[text]; ok {
		return append(b, special...), true
	}
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	if whole == "" || strings.Trim(whole+fraction, "0123456789") != "" || len(whole) > 4<<15 || len(fraction) >= 1<<14 {
		return b, false
	}
	padding := func(part string) string { return strings.Repeat("0", (4-len(part)%4)%4) }
	digits := padding(whole) + whole + fraction + padding(fraction)
	weight, sign := (len(whole)+3)/4-1, 0
	for strings.HasPrefix(digits, "0000") {
		digits, weight = digits[4:], weight-1
	}
	for strings.HasSuffix(digits, "0000") {
		digits = digits[:len(digits)-4]
	}
	if digits == "" {
		weight = 0
	} else if negative {
		sign = numericNegative
	}
	for _, n := range [...]int{len(digits) / 4, weight, sign, len(fraction)} {
		b = appendSigned(b, int64(n), 2)
	}
	for ; digits != ""; digits = digits[4:] {
		d, _ := strconv.Atoi(digits[:4])
		b = appendSigned(b, int64(d), 2)
	}
	return b, true
}

// addressCodec is for inet and cidr: a family, a prefix length, a mark for cidr, a size and the address.
func addressCodec(isNetwork byte) codec {
	return codec{
		func(v []byte) (string, bool) {
			address, ok := netip.AddrFromSlice(v[min(4, len(v)):])
			if !ok || isNetwork == 0 && int(v[1]) == address.BitLen() {
				return address.String(), ok
			}
			return fmt.Sprintf("%s/%d", address, v[1]), true
		},
		func(b []byte, text string) ([]byte, bool) {
			prefix, err := netip.ParsePrefix(text)
			if address, notAddress := netip.ParseAddr(text); notAddress == nil {
				prefix, err = address.Prefix(address.BitLen())
			}
			address := prefix.Addr().AsSlice()
			return append(append(b, byte(2+len(address)/16), byte(prefix.Bits()), isNetwork, byte(len(address))), address...), err == nil
		},
	}
}

// libraries holds pgtype's maps, which are not safe to share.
var libraries = sync.Pool{New: func() any { return pgtype.NewMap() }}

// libraryCodec leaves a rarer type to pgtype, and trusts only what comes back the same.
func libraryCodec(oid uint32) codec {
	convert := func(b, value []byte, from, to int16) (out []byte, ok bool) {
		library := libraries.Get().(*pgtype.Map)
		defer libraries.Put(library)
		defer func() { ok = recover() == nil && ok }() // pgtype expects what a server sends, not what an editor does
		t, _ := library.TypeForOID(oid)
		decoded, err := t.Codec.DecodeValue(library, oid, from, value)
		if err != nil {
			return nil, false
		}
		out, err = library.Encode(oid, to, decoded, b)
		return out, err == nil && out != nil
	}
	return codec{
		func(v []byte) (string, bool) {
			text, ok := convert([]byte{}, v, pgtype.BinaryFormatCode, pgtype.TextFormatCode)
			again, _ := convert([]byte{}, text, pgtype.TextFormatCode, pgtype.BinaryFormatCode)
			return string(text), ok && bytes.Equal(again, v)
		},
		func(b []byte, text string) ([]byte, bool) {
			return convert(b, []byte(text), pgtype.TextFormatCode, pgtype.BinaryFormatCode)
		},
	}
}
