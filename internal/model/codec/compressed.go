package codec

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
	"strings"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"provenflow/internal/model/tree"
)

func sniffGzip(text string) bool { return strings.HasPrefix(text, "\x1f\x8b\x08") }

func readGzip(r *reader) tree.Node {
	in := must(gzip.NewReader(strings.NewReader(r.rest())))
	header, content := in.Header, r.expand(in)
	r.member(&content)
	r.member(&header.Name)
	r.pack = func() (string, error) {
		var out strings.Builder
		w := gzip.NewWriter(&out)
		w.Header = header
		err := writeAll(w, content)
		return out.String(), err
	}
	if header.Name == "" && header.Comment == "" && len(header.Extra) == 0 {
		return tree.Str(content)
	}
	return tree.Obj(optional("name", header.Name), optional("comment", header.Comment), optional("extra", string(header.Extra)),
		tree.Str(content).As("content"))
}

// sniffZlib wants Deflate with the usual window, no dictionary, and the header's check bits.
func sniffZlib(text string) bool {
	return len(text) >= 8 && text[0] == 0x78 && text[1]&0x20 == 0 && (0x7800+int(text[1]))%31 == 0
}

func readZlib(r *reader) tree.Node {
	content := r.inflate()
	return r.value(0, tree.Str(content), deflate)
}

// inflate takes one zlib stream.
func (r *reader) inflate() string {
	in := strings.NewReader(r.text[r.at:]) // an io.ByteReader, so zlib does not read ahead
	content := r.expand(must(zlib.NewReader(in)))
	r.at = len(r.text) - in.Len()
	return content
}

func deflate(content string) (string, bool) {
	var out strings.Builder
	err := writeAll(zlib.NewWriter(&out), content)
	return out.String(), err == nil
}

func sniffZstd(text string) bool { return strings.HasPrefix(text, "\x28\xb5\x2f\xfd") }

func readZstd(r *reader) tree.Node {
	in := must(zstd.NewReader(strings.NewReader(r.rest()), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBytes)))
	defer in.Close()
	return r.value(0, tree.Str(r.expand(in)), func(changed string) (string, bool) {
		w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		if err != nil {
			return "", false
		}
		return string(w.EncodeAll([]byte(changed), nil)), true
	})
}

// sniffSnappy wants a size of two bytes or more, which no text starts with, and then a literal. A block has no mark.
func sniffSnappy(text string) bool {
	const mostExpansion = 32
	size, n := binary.Uvarint([]byte(text[:min(len(text), binary.MaxVarintLen32)]))
	return n >= 2 && n < len(text) && text[n]&3 == 0 && size <= uint64(len(text))*mostExpansion && size >= uint64(len(text))*3/4
}

func readSnappy(r *reader) tree.Node {
	block := []byte(r.rest())
	r.spend(must(snappy.DecodedLen(block)))
	return r.value(0, tree.Str(string(must(snappy.DecodeStrict(nil, block)))), func(changed string) (string, bool) {
		return string(snappy.Encode(nil, []byte(changed))), true
	})
}

func writeAll(w io.WriteCloser, content string) error {
	if _, err := io.WriteString(w, content); err != nil {
		return err
	}
	return w.Close()
}
