package codec

import (
	"encoding/hex"

	"provenflow/internal/model/tree"
)

const idSize = 16

func sniffID(text string) bool { return len(text) == idSize && !isText(text) }

// readID spells a binary UUID, or the like, in hex.
func readID(r *reader) tree.Node {
	id := hex.EncodeToString([]byte(r.rest()))
	return r.value(0, tree.Str(id), func(changed string) (string, bool) {
		id, err := hex.DecodeString(changed)
		return string(id), err == nil && len(id) == idSize
	})
}
