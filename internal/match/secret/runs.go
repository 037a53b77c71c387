package secret

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// alphabet is not zero for the bytes that are in it.
type alphabet [256]byte

// plainText holds every byte that an escape, base64 or hex is written with.
var plainText = func() (a alphabet) {
	for c := byte(' '); c <= '~'; c++ {
		a[c] = 1
	}
	a['\t'], a['\r'], a['\n'] = 1, 1, 1
	return a
}()

// runs yields the bounds of each stretch of the alphabet's bytes that is at least shortest long.
// It tries a stretch from its far end, and so never reads most bytes of binary data.
func (a *alphabet) runs(text []byte, shortest int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start+shortest <= len(text); {
			end := start + shortest
			at := end
			for at > start && a[text[at-1]] != 0 {
				at--
			}
			if at > start {
				start = at
				continue
			}
			for end < len(text) && a[text[end]] != 0 {
				end++
			}
			if !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}

// isBinary reports data in which a short name and a value may stand by chance.
func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 && !utf8.Valid(data) }

// textsIn yields the parts of binary data that are too long a text to be chance. Each
// reaches to a control character on both sides, so that no accented letter cuts it short.
func textsIn(data []byte) iter.Seq[[]byte] {
	const beyondChance = 16
	isText := func(c byte) bool { return c >= utf8.RuneSelf || plainText[c] != 0 }
	return func(yield func([]byte) bool) {
		done := 0
		for start, end := range plainText.runs(data, beyondChance) {
			if start < done {
				continue
			}
			for start > 0 && isText(data[start-1]) {
				start--
			}
			for end < len(data) && isText(data[end]) {
				end++
			}
			if done = end; !yield(data[start:end]) {
				return
			}
		}
	}
}
