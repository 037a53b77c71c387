package redis

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// A reply's tree is plain where it can be: strings, integers, booleans, null and
// arrays are themselves. Any other type is an object of one field that names it.
var typeNames = map[byte]string{
	'+': "status", '-': "error", ',': "double", '(': "bignumber", '!': "bloberror", '=': "verbatim",
	'%': "map", '~': "set", '>': "push", '|': "attributes",
}

const (
	nullArray = "nullarray" // RESP2's other null
	maxDepth  = 128
	// valueCost is what each value counts towards a message's size, for the memory it takes.
	valueCost = 64
)

var (
	errSyntax = errors.New("a message is not valid RESP")
	errSize   = fmt.Errorf("a message is larger than %d MiB or nested deeper than %d levels", wire.MaxMessage>>20, maxDepth)
)

func typed(name string, value tree.Node) tree.Node { return tree.Obj(value.As(name)) }

func status(text string) tree.Node { return typed("status", tree.Str(text)) }

func isError(reply tree.Node) bool {
	return reply.Get("error").Exists() || reply.Get("bloberror").Exists()
}

func readValue(in *bufio.Reader) (tree.Node, error) {
	if _, err := in.Peek(1); err != nil {
		return tree.Node{}, err
	}
	r := reader{in, wire.MaxMessage}
	value, err := r.value(0)
	if wire.Ended(err) {
		err = errors.New("the connection ended inside a message")
	}
	return value, err
}

type reader struct {
	in   *bufio.Reader
	room int
}

func (r *reader) value(depth int) (tree.Node, error) {
	r.room -= valueCost
	if depth > maxDepth {
		return tree.Node{}, errSize
	}
	line, err := wire.ReadLine(r.in, r.room, errSize)
	if err != nil {
		return tree.Node{}, err
	}
	r.room -= len(line)
	line, ended := strings.CutSuffix(line, "\r\n")
	if !ended || line == "" {
		return tree.Node{}, errSyntax
	}
	kind, text := line[0], line[1:]
	number, notNumber := strconv.ParseInt(text, 10, 64)
	var value tree.Node
	switch {
	case kind == '+' || kind == '-' || kind == ',' || kind == '(':
		value = tree.Str(text)
	case kind == '#':
		value = tree.Boolean(text == "t")
	case line == "_" || line == "$-1":
		value = tree.Nil()
	case line == "*-1":
		value = typed(nullArray, tree.Nil())
	case notNumber != nil || number < 0 && kind != ':':
		err = errSyntax
	case kind == ':':
		value = tree.Int(number)
	case number > int64(r.room):
		err = errSize
	case kind == '$' || kind == '!' || kind == '=':
		value, err = r.blob(int(number))
	case kind == '*' || kind == '~' || kind == '>':
		value, err = r.items(number, depth)
	case kind == '%':
		value, err = r.items(2*number, depth)
	case kind == '|': // the value that the attributes describe comes last
		value, err = r.items(2*number+1, depth)
	default:
		err = errSyntax
	}
	if name := typeNames[kind]; name != "" {
		value = typed(name, value)
	}
	return value, err
}

func (r *reader) blob(size int) (tree.Node, error) {
	r.room -= size
	var text strings.Builder // grows with what comes, not with what is announced
	for text.Len() < size+2 {
		part, err := r.in.Peek(min(size+2-text.Len(), r.in.Size()))
		if err != nil {
			return tree.Node{}, err
		}
		text.Write(part)
		r.in.Discard(len(part))
	}
	if text.String()[size:] != "\r\n" {
		return tree.Node{}, errSyntax
	}
	return tree.Str(text.String()[:size]), nil
}

func (r *reader) items(count int64, depth int) (tree.Node, error) {
	var items []tree.Node
	for range count {
		item, err := r.value(depth + 1)
		if err != nil {
			return item, err
		}
		items = append(items, item)
	}
	return tree.Arr(items...), nil
}

func appendValue(b []byte, value tree.Node, resp3 bool) []byte {
	kind := byte('*')
	switch value.Kind {
	case tree.Number:
		return fmt.Appendf(b, ":%s\r\n", value.Text)
	case tree.Bool:
		return fmt.Appendf(b, "#%.1s\r\n", value.Text)
	case tree.String:
		kind = '$'
	case tree.Object:
		if value.Get(nullArray).Exists() {
			return append(b, "*-1\r\n"...)
		}
		kind, value = untype(value)
	}
	count := len(value.Kids)
	switch {
	case value.Kind <= tree.Null && resp3:
		return append(b, "_\r\n"...)
	case value.Kind <= tree.Null:
		return append(b, "$-1\r\n"...)
	case strings.IndexByte("+-,(", kind) >= 0:
		return fmt.Appendf(b, "%c%s\r\n", kind, value.Text)
	case strings.IndexByte("$!=", kind) >= 0:
		return fmt.Appendf(b, "%c%d\r\n%s\r\n", kind, len(value.Text), value.Text)
	case kind == '%' || kind == '|':
		count /= 2
	}
	b = fmt.Appendf(b, "%c%d\r\n", kind, count)
	for _, item := range value.Kids {
		b = appendValue(b, item, resp3)
	}
	return b
}

func untype(value tree.Node) (kind byte, inner tree.Node) {
	for kind, name := range typeNames {
		if inner := value.Get(name); inner.Exists() {
			return kind, inner
		}
	}
	return '-', tree.Str("ERR keploy: the mock's reply is of no RESP type")
}

// readCommands decodes the app's side to its end.
func readCommands(in *bufio.Reader, each func(command)) error {
	for {
		value, err := readValue(in)
		if err != nil {
			return err
		}
		words := make([]string, len(value.Kids))
		for i, word := range value.Kids {
			if word.Kind != tree.String {
				return errSyntax
			}
			words[i] = word.Text
		}
		if value.Kind != tree.List || len(words) == 0 {
			return errSyntax
		}
		each(newCommand(words))
	}
}
