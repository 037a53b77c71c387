package checksum

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
)

// shortestDecimal leaves small numbers alone. One CRC in 400,000 has fewer digits.
const shortestDecimal = 5

// replace refreshes the digests in text: words in hex or decimal, and padded base64.
func (d *digests) replace(text string) string {
	var out strings.Builder
	done := 0
	for at := 0; at < len(text); {
		start, live := at, ""
		switch {
		case isHex(text[at]):
			for at < len(text) && isHex(text[at]) {
				at++
			}
			if (start == 0 || !isLetter(text[start-1])) && (at == len(text) || !isLetter(text[at])) {
				live = d.word(text[start:at])
			}
		case text[at] == '=':
			for at < len(text) && text[at] == '=' {
				at++
			}
			var size int
			size, live = d.padded(text[done:at])
			start = at - size
		default:
			at++
		}
		if live != "" {
			out.WriteString(text[done:start])
			out.WriteString(live)
			done = at
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// word returns the live digest for a run of hex digits, or "".
func (d *digests) word(word string) string {
	if len(word) < shortestDecimal {
		return ""
	}
	if len(word) <= 10 && strings.Trim(word, "0123456789") == "" {
		if n, err := strconv.ParseUint(word, 10, 32); err == nil {
			if live := d.live(binary.BigEndian.AppendUint32(nil, uint32(n))); live != nil {
				return strconv.FormatUint(uint64(binary.BigEndian.Uint32(live)), 10)
			}
		}
	}
	if len(word)%2 != 0 || algorithms[len(word)/2] == nil {
		return ""
	}
	recorded, _ := hex.DecodeString(word)
	live := hex.EncodeToString(d.live(recorded))
	if word != strings.ToLower(word) {
		return strings.ToUpper(live)
	}
	return live
}

// padded returns the length of a digest in base64 that text ends in, and the live one.
func (d *digests) padded(text string) (length int, live string) {
	for size := range algorithms {
		length := base64.StdEncoding.EncodedLen(size)
		if length > len(text) {
			continue
		}
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			if recorded, err := encoding.DecodeString(text[len(text)-length:]); err == nil && len(recorded) == size {
				if live := d.live(recorded); live != nil {
					return length, encoding.EncodeToString(live)
				}
			}
		}
	}
	return 0, ""
}
