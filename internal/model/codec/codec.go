// Package codec opens encoded values, such as XML, a pickle or a zip, into
// trees, and rewrites what is inside them.
//
// A value is recognised by its bytes alone, and only if all of them can be read.
// Its tree keeps all that has meaning, so that equal trees stand for equal
// values. Each codec has one reader, which builds the tree and notes where each
// value and each length stands. Rewrite splices new ones in at those places.
package codec

import (
	"iter"

	"provenflow/internal/model/tree"
)

// MaxLayers is how many encodings may lie within each other. A caller that
// opens the leaves of an opened value must stop there: a zip can hold itself.
const MaxLayers = 8

// Past these limits, a value is taken as bytes.
const (
	maxBytes = 64 << 20 // of a value, and of all that it expands to
	maxNodes = 1 << 20
	maxDepth = 200
)

type codec struct {
	name  string
	sniff func(text string) bool // a quick look, which most text fails
	read  func(r *reader) tree.Node
	// weak says that random bytes, such as a key, may read as this by chance.
	weak bool
	// named says that Fields opens it.
	named bool
}

// codecs are tried in order. init fills it in, since base64 refers back to it.
var codecs []codec

func init() {
	codecs = []codec{
		{name: "JSON", sniff: sniffJSON, read: readJSON},
		{name: "gzip", sniff: sniffGzip, read: readGzip},
		{name: "zlib", sniff: sniffZlib, read: readZlib},
		{name: "zstd", sniff: sniffZstd, read: readZstd},
		{name: "XML", sniff: sniffXML, read: readXML},
		{name: "zip", sniff: sniffZip, read: readZip},
		{name: "tar", sniff: sniffTar, read: readTar},
		{name: "PDF", sniff: sniffPDF, read: readPDF},
		{name: "MIME", sniff: sniffMIME, read: readMIME},
		{name: "PHP", sniff: sniffPHP, read: readPHP},
		{name: "PHP session", sniff: sniffSession, read: readSession},
		{name: "pickle", sniff: sniffPickle, read: readPickle, named: true},
		{name: "Storable", sniff: sniffStorable, read: readStorable, named: true},
		{name: "Marshal", sniff: sniffMarshal, read: readMarshal, named: true},
		{name: "gob", sniff: sniffGob, read: readGob, named: true},
		{name: "snappy", sniff: sniffSnappy, read: readSnappy},
		{name: "msgpack", sniff: sniffMsgpack, read: readMsgpack, weak: true, named: true},
		{name: "protobuf", sniff: sniffProtobuf, read: readProtobuf, weak: true},
		{name: "id", sniff: sniffID, read: readID, weak: true},
		{name: "SQL", sniff: sniffSQL, read: readSQL},
		{name: "labelled base64", sniff: sniffLabelled, read: readLabelled},
		{name: "hex", sniff: sniffHex, read: readHex},
		{name: "base64", sniff: sniffBase64, read: readBase64},
	}
}

// Open reads one layer of an encoded value, and names its encoding. The strings
// in the tree, which may be just one string, can be encoded values or JSON in
// turn. JSON itself is left to tree.FromJSON.
func Open(text string) (n tree.Node, name string, ok bool) {
	if r := (job{}).find(text); r != nil {
		return r.tree, r.codec.name, true
	}
	return tree.Node{}, "", false
}

// Fields opens a binary structure whose values have names, and stand in it byte for byte.
func Fields(data []byte) (n tree.Node, ok bool) {
	const head = 8
	if len(data) < head || isText(string(data[:head])) {
		return tree.Node{}, false
	}
	text := string(data)
	for i := range codecs {
		if c := &codecs[i]; c.named && c.sniff(text) {
			if r := (job{}).read(c, text); r != nil && (!c.weak || holdsText(r.tree)) {
				return r.tree, true
			}
		}
	}
	return tree.Node{}, false
}

// OpenBoth opens two values that are to be compared, if one encoding fits both.
// Unlike two calls of Open, it is not misled when one of them also reads as
// something else, and it tells the alphabets of base64 apart.
func OpenBoth(a, b string) (treeA, treeB tree.Node, ok bool) {
	for i := range codecs {
		c := &codecs[i]
		if !c.sniff(a) || !c.sniff(b) || c.name == "base64" && base64Of(a, b) == nil {
			continue
		}
		if first := (job{}).read(c, a); first != nil {
			if second := (job{}).read(c, b); second != nil {
				return first.tree, second.tree, true
			}
		}
	}
	return tree.Node{}, tree.Node{}, false
}

// Rewrite passes the strings, keys, numbers and times in an encoded value through
// change, in every layer and as Open spells them, and closes the value again. If
// none changes, it returns the same bytes. Other text goes through change whole,
// and so do JSON and XML, but for the encoded values that they hold.
func Rewrite(text string, change func(string) string) string {
	return job{change: change}.rewrite(text)
}

// job is one call of Open or Rewrite, at one layer.
type job struct {
	change func(string) string // nil unless rewriting
	layer  int
	used   *usage // by all layers
}

type usage struct{ bytes, nodes int }

// readings yields text as each codec reads it that can.
func (j job) readings(text string) iter.Seq[*reader] {
	return func(yield func(*reader) bool) {
		for i := range codecs {
			if c := &codecs[i]; c.sniff(text) {
				if r := j.read(c, text); r != nil && !yield(r) {
					return
				}
			}
		}
	}
}

// find returns the first reading, or nil.
func (j job) find(text string) *reader {
	for r := range j.readings(text) {
		return r
	}
	return nil
}

func (j job) rewrite(text string) string {
	for r := range j.readings(text) {
		if r.textual && len(r.slots) == 0 {
			continue
		}
		if r.codec.name == "base64" || r.codec.name == "hex" { // may be known as a whole, as a token
			if whole := j.change(text); whole != text {
				return whole
			}
		}
		if closed := r.close(); closed != text || !r.codec.weak {
			return closed
		}
	}
	return j.change(text)
}
