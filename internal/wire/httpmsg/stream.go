package httpmsg

import (
	"net/http"
	"regexp"
	"strings"

	"provenflow/internal/model/tree"
)

// IsEventStream reports whether a body is made of server-sent events.
func IsEventStream(header http.Header) bool { return MediaType(header) == "text/event-stream" }

var jsonLines = regexp.MustCompile(`[/+-](ndjson|jsonl|jsonlines|json-seq|stream\+json)$`)

// BodyTree is a decompressed body as it is compared: a list of its events or
// JSON lines, or else one string.
func BodyTree(header http.Header, body string) tree.Node {
	var items []tree.Node
	switch events := IsEventStream(header); {
	case !events && !jsonLines.MatchString(MediaType(header)) || strings.Count(body, "\n") > maxPieces:
		return tree.Str(body)
	case events:
		for body != "" {
			event, rest, whole := CutEvent(body)
			if !whole { // a client would drop it, so it must not pass for an event
				return tree.Arr(append(items, tree.Str(body))...)
			}
			if body = rest; len(event.Kids) > 0 {
				items = append(items, event)
			}
		}
	default:
		for line := range strings.Lines(body) {
			items = append(items, tree.Str(strings.TrimRight(line, "\r\n")))
		}
	}
	return tree.Arr(items...)
}

// CutEvent reads a server-sent event up to the empty line that ends it.
// Comments are left out: they keep a connection alive, and come by the clock.
func CutEvent(stream string) (event tree.Node, rest string, whole bool) {
	var fields []tree.Node
	var data []string
	for line := range strings.Lines(stream) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		stream = stream[len(line):]
		line = strings.TrimRight(line, "\r\n")
		name, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimPrefix(value, " "); {
		case line == "":
			if data != nil {
				fields = append(fields, tree.Str(strings.Join(data, "\n")).As("data"))
			}
			return tree.Grouped(fields), stream, true
		case name == "data":
			data = append(data, value)
		case name != "":
			fields = append(fields, tree.Str(value).As(name))
		}
	}
	return tree.Node{}, "", false
}
