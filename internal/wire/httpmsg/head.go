// Package httpmsg holds what HTTP messages have in common, whichever way they
// travel and in whichever version: framing, content codings, and their trees.
package httpmsg

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/wire"

	"golang.org/x/net/http/httpguts"
)

// MaxHead caps a message's first line and headers together.
const MaxHead = 1 << 20

var (
	errMalformed = errors.New("an HTTP message has a malformed first line or header")
	errLongHead  = fmt.Errorf("an HTTP message has over %d MB of headers", MaxHead>>20)
	errLength    = errors.New("an HTTP message does not say clearly how long it is")
)

// Head is an HTTP/1 message up to its body. Unlike net/http's readers, ours
// add and remove no header and accept any target, as the real peers may.
type Head struct {
	Method, Target string // of a request
	Status         int    // of a response
	Reason         string
	Minor          int // the x of HTTP/1.x
	Header         http.Header
	Spelling       map[string]string // by canonical name, where it was written otherwise
	Length         int64             // of the body, or -1 if only its end will tell
	Chunked        bool
}

var partialRequestLine = regexp.MustCompile(`^[A-Z]+ (/|https?://)`)

// OpensRequest reports whether a connection's first bytes begin an HTTP/1 request.
func OpensRequest(first []byte) bool {
	line, _, whole := bytes.Cut(bytes.TrimLeft(first, "\r\n"), []byte("\n"))
	if !whole {
		return partialRequestLine.Match(line)
	}
	_, ok := parseRequestLine(strings.TrimRight(string(line), "\r"))
	return ok
}

func parseRequestLine(line string) (h Head, ok bool) {
	words := strings.Split(line, " ")
	if len(words) != 3 || !httpguts.ValidHeaderFieldName(words[0]) || words[1] == "" {
		return h, false
	}
	h.Method, h.Target = words[0], words[1]
	h.Minor, ok = minorVersion(words[2])
	return h, ok
}

func minorVersion(proto string) (int, bool) {
	minor := slices.Index([]string{"HTTP/1.0", "HTTP/1.1"}, proto)
	return minor, minor >= 0
}

// ReadRequest reads a request's head. The error is io.EOF only if none was begun.
func ReadRequest(in *bufio.Reader) (Head, error) {
	lines := lineReader{in: in}
	line, err := lines.first()
	if err != nil {
		return Head{}, err
	}
	h, ok := parseRequestLine(line)
	if !ok {
		return Head{}, errMalformed
	}
	if h.Header, h.Spelling, err = lines.header(); err != nil {
		return h, err
	}
	if err = h.frame(); err == nil && h.Length < 0 && !h.Chunked {
		h.Length = 0
	}
	return h, err
}

// ReadResponse reads the head of the next response, which may be Interim, to a request with that method.
func ReadResponse(in *bufio.Reader, method string) (h Head, err error) {
	lines := lineReader{in: in}
	line, err := lines.first()
	if err != nil {
		return Head{}, err
	}
	proto, rest, _ := strings.Cut(line, " ")
	code, reason, _ := strings.Cut(rest, " ")
	minor, ok := minorVersion(proto)
	status, _ := strconv.Atoi(code)
	if !ok || status < 100 || status > 999 {
		return Head{}, errMalformed
	}
	h = Head{Status: status, Reason: reason, Minor: minor}
	if h.Header, h.Spelling, err = lines.header(); err != nil {
		return Head{}, err
	}
	if Bodiless(method, status) || h.Switches(method) {
		return h, nil
	}
	err = h.frame()
	return h, err
}

// Bodiless reports whether a response has no body, whatever its headers say.
func Bodiless(method string, status int) bool {
	return method == http.MethodHead || status < 200 || status == http.StatusNoContent || status == http.StatusNotModified
}

func (h *Head) frame() error {
	h.Length = -1
	if codings := h.Header["Transfer-Encoding"]; len(codings) > 0 {
		if h.Chunked = IsChunked(h.Header); !h.Chunked {
			return errLength
		}
		return nil
	}
	for _, value := range h.Header["Content-Length"] {
		n, err := strconv.ParseUint(value, 10, 63)
		if err != nil || h.Length >= 0 && h.Length != int64(n) {
			return errLength
		}
		h.Length = int64(n)
	}
	return nil
}

// IsChunked reports whether a message's body is sent in chunks.
func IsChunked(header http.Header) bool {
	return strings.EqualFold(header.Get("Transfer-Encoding"), "chunked")
}

// Interim reports whether the final response is still to come.
func (h Head) Interim() bool { return h.Status < 200 && h.Status != http.StatusSwitchingProtocols }

// Switches reports whether what follows this response is no longer HTTP.
func (h Head) Switches(method string) bool {
	return h.Status == http.StatusSwitchingProtocols || method == http.MethodConnect && h.Status/100 == 2
}

// Closes reports whether the connection ends after this message and its response.
func (h Head) Closes() bool {
	return h.Length < 0 && !h.Chunked || h.says("Connection", "close") || h.Minor == 0 && !h.says("Connection", "keep-alive")
}

// AwaitsContinue reports whether the client holds its body back until it is told to go on.
func (h Head) AwaitsContinue() bool {
	return h.Minor > 0 && h.Length != 0 && h.says("Expect", "100-continue")
}

// Continue tells such a client to go on.
const Continue = "HTTP/1.1 100 Continue\r\n\r\n"

func (h Head) says(name, token string) bool {
	return httpguts.HeaderValuesContainsToken(h.Header[name], token)
}

// lineReader reads the lines of one head or trailer.
type lineReader struct {
	in   *bufio.Reader
	size int
}

// first skips the empty lines that some peers send between messages.
func (r *lineReader) first() (line string, err error) {
	for line == "" && err == nil {
		if _, err = r.in.Peek(1); err == nil {
			line, err = r.next()
		}
	}
	return line, err
}

func (r *lineReader) next() (string, error) {
	line, err := wire.ReadLine(r.in, MaxHead-r.size, errLongHead)
	r.size += len(line)
	return strings.TrimRight(line, "\r\n"), unexpected(err)
}

func (r *lineReader) header() (header http.Header, spelling map[string]string, err error) {
	header = http.Header{}
	for {
		line, err := r.next()
		if line == "" || err != nil {
			return header, spelling, err
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) || strings.Contains(value, "\r") {
			return header, spelling, errMalformed
		}
		key := http.CanonicalHeaderKey(name)
		header[key] = append(header[key], strings.Trim(value, " \t"))
		if key != name {
			if spelling == nil {
				spelling = map[string]string{}
			}
			spelling[key] = name
		}
	}
}

func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// AppendHeader appends header lines, by name, and the empty line that ends them.
func AppendHeader(b []byte, header http.Header, spelling map[string]string) ([]byte, error) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		written, respelled := spelling[name]
		if !respelled {
			written = name
		}
		for _, value := range header[name] {
			if !httpguts.ValidHeaderFieldName(written) || strings.ContainsAny(value, "\r\n") {
				return nil, fmt.Errorf("the header %q has a bad name, or a line break in its value", name)
			}
			b = append(append(append(append(b, written...), ": "...), value...), "\r\n"...)
		}
	}
	return append(b, "\r\n"...), nil
}
