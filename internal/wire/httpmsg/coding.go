package httpmsg

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"provenflow/internal/wire"
)

// ErrCoding says that a body is not compressed in the way that its headers say.
var ErrCoding = errors.New("a body is not compressed in the way that its headers say")

// maxCodings bounds how many times over a body is decompressed.
const maxCodings = 4

// Codings are the compressions that were applied to a body, in order.
type Codings []string

// ParseCodings reads a list of names. If any is unknown the list is empty, and
// the body is then taken as it is in both directions.
func ParseCodings(list string) Codings {
	names := slices.DeleteFunc(tokens(list), func(name string) bool { return name == "identity" })
	if len(names) > maxCodings || slices.ContainsFunc(names, func(name string) bool { return codecs[name].read == nil }) {
		return nil
	}
	return names
}

// ContentCodings reads Content-Encoding.
func ContentCodings(header http.Header) Codings {
	return ParseCodings(strings.Join(header["Content-Encoding"], ","))
}

func tokens(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
}

// acceptedBy reports whether a request offered every one of the codings.
func (c Codings) acceptedBy(request http.Header) bool {
	offered := tokens(strings.Join(request["Accept-Encoding"], ","))
	return !slices.ContainsFunc(c, func(name string) bool { return !slices.Contains(offered, name) })
}

// Reader decompresses a body as it comes.
func (c Codings) Reader(r io.Reader) (_ io.Reader, err error) {
	for _, name := range slices.Backward(c) {
		if r, err = codecs[name].read(r); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Decode decompresses a body. With ErrCoding it returns as much as made sense,
// which is all there is of a body that was cut short.
func (c Codings) Decode(raw string) (body string, err error) {
	if len(c) == 0 || raw == "" {
		return raw, nil
	}
	r, err := c.Reader(strings.NewReader(raw))
	if err == nil {
		body, err = ReadAll(r)
	}
	if err != nil && err != ErrTooLarge {
		err = ErrCoding
	}
	return body, err
}

// Encode compresses a body. An empty one stays empty.
func (c Codings) Encode(body string) string { return c.encode(body, compressor.Close) }

// EncodeStart compresses the start of a body, leaving the stream unfinished.
func (c Codings) EncodeStart(body string) string { return c.encode(body, compressor.Flush) }

func (c Codings) encode(body string, finish func(compressor) error) string {
	if body == "" {
		return ""
	}
	for _, name := range c {
		var out strings.Builder // never fails, so neither do the compressors
		w := codecs[name].write(&out)
		io.WriteString(w, body)
		finish(w)
		body = out.String()
	}
	return body
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

type codec struct {
	read  func(io.Reader) (io.Reader, error)
	write func(io.Writer) compressor
}

var gzipCodec = codec{
	func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	func(w io.Writer) compressor { return gzip.NewWriter(w) },
}

var codecs = map[string]codec{
	"gzip":    gzipCodec,
	"x-gzip":  gzipCodec,
	"deflate": {inflate, func(w io.Writer) compressor { return zlib.NewWriter(w) }},
	"br": {
		func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil },
		func(w io.Writer) compressor { return brotli.NewWriterLevel(w, brotli.BestSpeed) },
	},
	"zstd": {
		func(r io.Reader) (io.Reader, error) {
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(wire.MaxMessage))
		},
		func(w io.Writer) compressor {
			z, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
			return z
		},
	},
}

// inflate reads "deflate", which should have zlib's header but is also sent without.
func inflate(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	if magic, _ := in.Peek(2); len(magic) == 2 && magic[0]&0x0f == 8 && (int(magic[0])<<8|int(magic[1]))%31 == 0 {
		return zlib.NewReader(in)
	}
	return flate.NewReader(in), nil
}
