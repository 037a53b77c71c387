package secret

import "iter"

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
