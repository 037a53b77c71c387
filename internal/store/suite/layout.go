package suite

import (
	"encoding/json"
	"fmt"
	"strings"

	"provenflow/internal/model/tree"
)

// A layout says how JSON that is stored by line, so that a diff shows the field that changed, was written on the wire.
type layout string

const (
	compact layout = "compact" // with nothing after a comma
	spaced  layout = "spaced"  // with a space after each
)

// byLine lays out JSON that is one long line. Any other text has no layout, and stays as it is.
func byLine(text string) (string, layout) {
	const shortest, longest, deepest = 80, 1 << 20, 32
	line := strings.TrimSuffix(text, "\n")
	if len(line) <= shortest || len(line) > longest || line[0] != '{' && line[0] != '[' || strings.ContainsAny(line, "\r\n") || !json.Valid([]byte(line)) {
		return text, ""
	}
	out, style, depth, quoted := make([]byte, 0, 2*len(line)), compact, 0, false
	breakLine := func() { out = append(append(out, '\n'), strings.Repeat("  ", min(depth, deepest))...) }
	for i := 0; i < len(line); i++ {
		c := line[i]
		if !quoted && (c == '}' || c == ']') && line[i-1] != '{' && line[i-1] != '[' {
			depth--
			breakLine()
		}
		switch out = append(out, c); {
		case c == '\\':
			i++
			out = append(out, line[i])
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',':
			if breakLine(); line[i+1] == ' ' {
				style, i = spaced, i+1
			}
		case (c == '{' || c == '[') && line[i+1] != '}' && line[i+1] != ']':
			depth++
			breakLine()
		}
	}
	laidOut := string(out) + text[len(line):]
	if again, _ := style.undo(laidOut); again != text {
		return text, ""
	}
	return laidOut, style
}

func (l layout) undo(text string) (string, error) {
	if l == "" {
		return text, nil
	} else if l != compact && l != spaced {
		return "", fmt.Errorf("%s %q is neither %s nor %s", layoutKey, l, compact, spaced)
	}
	var out strings.Builder
	lines := strings.TrimSuffix(text, "\n")
	for line := range strings.SplitSeq(lines, "\n") {
		if out.WriteString(strings.TrimLeft(line, " ")); l == spaced && strings.HasSuffix(line, ",") {
			out.WriteByte(' ')
		}
	}
	return out.String() + text[len(lines):], nil
}

const layoutKey = "body_layout"

// withBodyByLine lays out the body of a mock's request or reply.
func withBodyByLine(message tree.Node) tree.Node {
	if body, style := byLine(message.Get("body").Text); style != "" {
		return replaceField(message, "body", 1, tree.Str(body).As("body"), tree.Str(string(style)).As(layoutKey))
	}
	return message
}

func withBodyAsSent(message tree.Node) (tree.Node, error) {
	style := message.Get(layoutKey)
	if !style.Exists() {
		return message, nil
	}
	body, err := layout(style.Text).undo(message.Get("body").Text)
	return replaceField(message, layoutKey, 1).Set("body", tree.Str(body)), err
}
