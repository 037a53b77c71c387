package codec

import (
	"encoding/base64"
	"mime"
	"mime/quotedprintable"
	"net/textproto"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"provenflow/internal/model/tree"
)

// sniffMIME wants a body that starts and ends with a boundary, or a header that says it is MIME.
func sniffMIME(text string) bool {
	if strings.HasPrefix(strings.TrimPrefix(text, "\r\n"), "--") {
		return strings.HasSuffix(strings.TrimRight(text, "\r\n"), "--")
	}
	const longestName, longestHeader = 40, 16 << 10
	colon := strings.IndexByte(text[:min(len(text), longestName)], ':')
	if colon < 0 || !strings.HasPrefix(text[colon:], ": ") || !httpguts.ValidHeaderFieldName(text[:colon]) {
		return false
	}
	for line := range strings.Lines(text[:min(len(text), longestHeader)]) {
		name, _, _ := strings.Cut(line, ":")
		if strings.EqualFold(name, "MIME-Version") || strings.EqualFold(name, "Content-Type") {
			return true
		} else if strings.TrimSpace(line) == "" {
			break
		}
	}
	return false
}

// readMIME gives headers and decoded contents, without the boundaries.
func readMIME(r *reader) (n tree.Node) {
	r.textual = true
	first, _, _ := strings.Cut(strings.TrimPrefix(r.text, "\r\n"), "\n")
	if boundary, ok := strings.CutPrefix(strings.TrimSuffix(first, "\r"), "--"); ok {
		n = r.multipart(boundary)
	} else {
		n = r.entity()
	}
	return n.With(tree.Boolean(!strings.HasSuffix(first, "\r")).OmitEmpty().As("bare line feeds"))
}

// entity reads a header and a body, to the end of the input.
func (r *reader) entity() tree.Node {
	r.enter()
	defer r.leave()
	var fields []tree.Node
	var boundary, transfer string
	var stated prefix
	for !r.done() && !r.skip("\r\n") && !r.skip("\n") {
		name, value, start, end := r.headerField()
		switch name {
		case "Content-Type":
			if media, params, err := mime.ParseMediaType(value); err == nil && strings.HasPrefix(media, "multipart/") {
				boundary = params["boundary"]
				delete(params, "boundary")
				value = mime.FormatMediaType(media, params)
			}
		case "Content-Transfer-Encoding":
			transfer = strings.ToLower(value)
		case "Content-Length":
			if size, err := strconv.Atoi(value); err == nil && stated.end == 0 {
				stated = prefix{start: start, end: end, size: size}
			}
		case "Subject":
			if decoded, err := new(mime.WordDecoder).DecodeHeader(value); err == nil && decoded != value {
				value = decoded
				r.valueAt(start, end, value, func(changed string) (string, bool) { return mime.BEncoding.Encode("utf-8", changed), true })
			}
		}
		fields = append(fields, tree.Str(value).As(name))
	}
	if boundary != "" {
		return r.multipart(boundary).With(tree.Grouped(fields).As("header"))
	}
	size := len(r.text) - r.at
	stated.first = len(r.slots)
	body := r.mimeBody(transfer)
	if stated.end > 0 && stated.size == size {
		r.length(stated, strconv.Itoa)
		fields = slices.DeleteFunc(fields, func(f tree.Node) bool { return f.Key == "Content-Length" && f.Text == strconv.Itoa(size) })
	}
	return tree.Obj(tree.Grouped(fields).As("header"), body.As("body"))
}

// headerField returns a field with its lines joined, and where its value stands.
func (r *reader) headerField() (name, value string, start, end int) {
	name = r.until(":")
	need(httpguts.ValidHeaderFieldName(name))
	r.skip(" ")
	start = r.at
	for r.until("\n"); r.skip(" ") || r.skip("\t"); {
		r.until("\n")
	}
	spelled := strings.TrimRight(r.text[start:r.at], "\r\n")
	return textproto.CanonicalMIMEHeaderKey(name), unfold.Replace(spelled), start, start + len(spelled)
}

var unfold = strings.NewReplacer("\r\n", "", "\n", "")

func (r *reader) mimeBody(transfer string) tree.Node {
	start := r.at
	spelled := r.rest()
	switch transfer {
	case "base64":
		return r.value(start, tree.Str(string(must(base64.StdEncoding.DecodeString(spelled)))), func(changed string) (string, bool) {
			return wrapLike(spelled, base64.StdEncoding.EncodeToString([]byte(changed))), true
		})
	case "quoted-printable":
		return r.value(start, tree.Str(r.expand(quotedprintable.NewReader(strings.NewReader(spelled)))), func(changed string) (string, bool) {
			var out strings.Builder
			w := quotedprintable.NewWriter(&out)
			bare := strings.Count(changed, "\n") != strings.Count(changed, "\r\n")
			w.Binary = bare || strings.Count(changed, "\r") != strings.Count(changed, "\r\n") // or it would change the line ends
			err := writeAll(w, changed)
			return out.String(), err == nil
		})
	}
	return r.value(start, tree.Str(spelled), verbatim)
}

// multipart reads parts between boundaries, to the end of the input.
func (r *reader) multipart(boundary string) tree.Node {
	need(boundary != "")
	whole, start := r.text, r.at
	var parts []tree.Node
	var preamble string
	at, opened := start, false
	for line := range strings.Lines(whole[start:]) {
		before := strings.TrimSuffix(strings.TrimSuffix(whole[start:at], "\n"), "\r")
		at += len(line)
		rest, marked := strings.CutPrefix(line, "--")
		rest, named := strings.CutPrefix(rest, boundary)
		if rest = strings.TrimRight(rest, " \t\r\n"); !marked || !named || rest != "" && rest != "--" {
			continue
		}
		if opened {
			r.text, r.at = whole[:start+len(before)], start
			parts = append(parts, r.entity())
		} else {
			preamble = before
		}
		r.text, r.at, start, opened = whole, at, at, true
		if rest == "--" {
			need(len(parts) > 0)
			return tree.Obj(optional("preamble", preamble), tree.Arr(parts...).As("parts"), optional("epilogue", strings.TrimSpace(r.rest())))
		}
	}
	panic(malformed{})
}
