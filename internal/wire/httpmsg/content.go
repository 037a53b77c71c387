package httpmsg

import (
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"provenflow/internal/model/tree"
)

// maxPieces bounds the fields, parts, lines or events that a body is split
// into. One with more is compared as a whole.
const maxPieces = 1 << 20

// formStart tells a form from the JSON and XML that clients label as one by default.
var formStart = regexp.MustCompile(`^[\w%][^=&\s"<{]*=`)

// requestContent is the field of a request's tree that holds its body. It
// takes a multipart boundary out of header.
func requestContent(header http.Header, raw string) (tree.Node, error) {
	body, err := ContentCodings(header).Decode(raw)
	if err == ErrCoding {
		return tree.Str(raw).As("raw"), nil
	}
	switch media := MediaType(header); {
	case body == "":
		return tree.Node{}, err
	case media == "application/x-www-form-urlencoded" && formStart.MatchString(body) && strings.Count(body, "&") < maxPieces:
		return tree.Grouped(pairs(body)).As("form"), nil
	case strings.HasPrefix(media, "multipart/"):
		_, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
		if parts, ok := readParts(body, params["boundary"]); ok {
			delete(params, "boundary")
			header.Set("Content-Type", mime.FormatMediaType(media, params))
			return parts.As("parts"), nil
		}
	}
	return BodyTree(header, body).As("body"), nil
}

// pairs reads a query or a form. A name without "=" is null.
func pairs(encoded string) (fields []tree.Node) {
	for pair := range strings.SplitSeq(encoded, "&") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			fields = append(fields, tree.Str(unescape(value)).As(unescape(name)))
		} else if pair != "" {
			fields = append(fields, tree.Nil().As(unescape(name)))
		}
	}
	return fields
}

func unescape(s string) string {
	if plain, err := url.QueryUnescape(s); err == nil {
		return plain
	}
	return s
}

// readParts gives a form's parts by name, and any others as a list.
func readParts(body, boundary string) (tree.Node, bool) {
	var parts []tree.Node
	reader := multipart.NewReader(strings.NewReader(body), boundary)
	for len(parts) < maxPieces {
		part, err := reader.NextRawPart()
		if err == io.EOF && len(parts) > 0 {
			if byName := tree.Grouped(parts); !byName.Get("").Exists() {
				return byName, true
			}
			for i, part := range parts {
				parts[i] = tree.Obj(append(part.Kids, tree.Str(part.Key).OmitEmpty().As("name"))...)
			}
			return tree.Arr(parts...), true
		}
		if err != nil {
			break
		}
		content, err := ReadAll(part)
		if err != nil {
			break
		}
		parts = append(parts, partTree(http.Header(part.Header), content))
	}
	return tree.Node{}, false
}

func partTree(header http.Header, content string) tree.Node {
	var name string
	var fields []tree.Node
	if kind, params, _ := mime.ParseMediaType(header.Get("Content-Disposition")); kind == "form-data" {
		header.Del("Content-Disposition")
		name = params["name"]
		if filename, ok := params["filename"]; ok {
			fields = append(fields, tree.Str(filename).As("filename"))
		}
	}
	header.Del("Content-Length")
	return tree.Obj(append(fields, HeaderTree(header).OmitEmpty().As("header"), tree.Str(content).As("body"))...).As(name)
}
