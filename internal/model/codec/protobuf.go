package codec

import (
	"google.golang.org/protobuf/encoding/protowire"

	"provenflow/internal/model/plain"
	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/tree"
)

// maxFirstField is the highest field number with a tag of two bytes. Messages start below it; random bytes often do not.
const maxFirstField = 2047

// sniffProtobuf takes text for a message only if it starts with field 1, whose tag is "\n".
// Short words read as messages by chance: "hi" is field 13 with the value 105.
func sniffProtobuf(text string) bool {
	if len(text) < 2 {
		return false
	}
	head := []byte(text[:min(len(text), 24)])
	number, kind, size := protowire.ConsumeTag(head)
	if size < 0 || number > maxFirstField || kind > protowire.Fixed32Type || kind == protowire.StartGroupType || kind == protowire.EndGroupType {
		return false
	}
	if kind == protowire.BytesType {
		length, n := protowire.ConsumeVarint(head[size:])
		if n < 0 || length > uint64(len(text)-size-n) {
			return false
		}
	}
	return text[0] == '\n' || !isText(text)
}

// isText is plain.IsText, with a quick way through ASCII.
func isText(text string) bool {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c > '~' && plain.IsText([]byte(text[i:]))
		}
	}
	return true
}

func readProtobuf(r *reader) tree.Node {
	message, ok := protobuf.Guess(r.rest())
	need(ok)
	if r.change != nil {
		r.leaves(&message)
		r.pack = func() (string, error) { return protobuf.Encode(message) }
	}
	return message
}

// leaves makes members of the values in a tree that nothing else holds.
func (r *reader) leaves(n *tree.Node) {
	if n.Kind == tree.String || n.Kind == tree.Number {
		r.member(&n.Text)
	}
	for i := range n.Kids {
		r.leaves(&n.Kids[i])
	}
}
