package codec

import (
	"encoding/hex"
	"strings"

	"provenflow/internal/model/tree"
)

// byteaMark starts a binary value as PostgreSQL writes it.
const byteaMark = `\x`

func sniffHex(text string) bool {
	const shortest = 12
	digits := strings.TrimPrefix(text, byteaMark)
	return len(digits) >= shortest && len(digits)%2 == 0 && strings.TrimLeft(digits, "0123456789abcdefABCDEF") == ""
}

// readHex opens only what holds JSON or another encoding. Without the mark it is most likely a digest, which may read as a weak one.
func readHex(r *reader) tree.Node {
	digits, marked := strings.CutPrefix(r.text, byteaMark)
	content := string(must(hex.DecodeString(digits)))
	if !r.isEncoded(content, marked) {
		return tree.Node{}
	}
	r.rest()
	return r.value(len(r.text)-len(digits), tree.Str(content), func(changed string) (string, bool) {
		if changed = hex.EncodeToString([]byte(changed)); strings.ContainsAny(digits, "ABCDEF") {
			changed = strings.ToUpper(changed)
		}
		return changed, true
	})
}
