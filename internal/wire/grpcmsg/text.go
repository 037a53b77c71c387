package grpcmsg

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/protocolbuffers/protoscope"

	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

// In a test, a gRPC body is text, so that a value in it can be swapped for one
// of another length: each message in Protoscope's notation, and then this line.
const endOfMessage = "---\n"

// maxMessages bounds the messages of one body.
const maxMessages = 1 << 20

// Parse is the inverse of protobuf.Text. It reads all of the notation.
func Parse(text string) (string, error) {
	if nesting(text) > tree.MaxDepth { // the library recurses without a limit
		return "", fmt.Errorf("a gRPC message is nested deeper than %d levels", tree.MaxDepth)
	}
	var message []byte
	err := wire.Guard(func() (err error) {
		message, err = protoscope.NewScanner(text).Exec()
		return err
	})
	if err != nil {
		return "", fmt.Errorf("a gRPC message is not in Protoscope's notation: %w", err)
	}
	return string(message), nil
}

// nesting returns how deep the braces outside strings and comments go.
func nesting(text string) (deepest int) {
	depth, until := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case until == '"' && c == '\\':
			i++
		case until != 0:
			if c == until {
				until = 0
			}
		case c == '"':
			until = '"'
		case c == '#':
			until = '\n'
		case c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == '}':
			depth--
		}
	}
	return deepest
}

// Join makes a test's body of the texts of its messages.
func Join(texts []string) string {
	var body strings.Builder
	for _, text := range texts {
		body.WriteString(text)
		if text != "" && !strings.HasSuffix(text, "\n") {
			body.WriteString("\n")
		}
		body.WriteString(endOfMessage)
	}
	return body.String()
}

// Split is the inverse of Join.
func Split(body string) (texts []string) {
	start, end := 0, 0
	for line := range strings.Lines(body) {
		end += len(line)
		if line == endOfMessage {
			texts, start = append(texts, body[start:end-len(line)]), end
		}
	}
	if start < len(body) {
		texts = append(texts, body[start:])
	}
	return texts
}

// ToText turns a body as it was sent into a test's. With an error, it returns the messages before it.
func ToText(header http.Header, raw string) (string, error) {
	var texts []string
	size := 0
	for body := strings.NewReader(raw); ; {
		message, err := Read(body, header)
		size += len(message)
		if size > wire.MaxMessage || len(texts) > maxMessages {
			return "", httpmsg.ErrTooLarge
		}
		switch err {
		case nil:
			texts = append(texts, protobuf.Text(message))
		case io.EOF:
			return Join(texts), nil
		case io.ErrUnexpectedEOF:
			return Join(texts), ErrFraming
		default:
			return Join(texts), err
		}
	}
}

// FromText is the inverse of ToText.
func FromText(header http.Header, body string) (string, error) {
	var raw []byte
	for _, text := range Split(body) {
		message, err := Parse(text)
		if err != nil {
			return "", err
		}
		raw = Frame(raw, header, message)
	}
	return string(raw), nil
}

// TextTree is a test's body as it is compared: its one message, or a list of any other number.
func TextTree(body string) tree.Node {
	var messages []tree.Node
	for _, text := range Split(body) {
		message, err := Parse(text)
		if err != nil {
			return tree.Str(err.Error())
		}
		messages = append(messages, protobuf.Tree(message))
	}
	if len(messages) == 1 {
		return messages[0]
	}
	return tree.Arr(messages...)
}
