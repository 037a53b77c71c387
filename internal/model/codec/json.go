package codec

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/tree"
)

func sniffJSON(text string) bool { return opensWith(text, '{') || opensWith(text, '[') }

// opensWith reports whether c is the first byte after any white space.
func opensWith(text string, c byte) bool {
	for i := range len(text) {
		if b := text[i]; b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b == c
		}
	}
	return false
}

// readJSON only serves Rewrite, for which it finds the strings that hold encoded values.
func readJSON(r *reader) tree.Node {
	if r.change == nil {
		return tree.Node{}
	}
	r.textual = true
	for strings.Contains(r.text[r.at:], `"`) {
		r.until(`"`)
		start, escaped := r.at-1, false
		for c := r.byte(); c != '"'; c = r.byte() {
			if c == '\\' {
				escaped = true
				r.byte()
			}
		}
		literal := r.text[start:r.at]
		content := literal[1 : len(literal)-1]
		if escaped {
			content = unquoteJSON(literal)
		}
		if r.holdsValues(content) {
			r.value(start, tree.Str(content), func(changed string) (string, bool) { return quoteJSON(changed, literal) })
		}
	}
	r.rest()
	need(len(r.slots) == 0 || json.Valid([]byte(r.text)))
	return tree.Node{}
}

// holdsValues reports whether text must be opened to be rewritten.
func (r *reader) holdsValues(text string) bool {
	inner := r.find(text)
	return inner != nil && len(inner.slots) > 0
}

// isEncoded reports whether text is JSON, or in an encoding that says more than its bytes do.
func (r *reader) isEncoded(text string, evenWeak bool) bool {
	if sniffJSON(text) && json.Valid([]byte(text)) {
		return true
	}
	inner := job{layer: r.layer, used: r.used}.find(text)
	return inner != nil && inner.codec.name != "id" && (evenWeak || !inner.codec.weak)
}

func unquoteJSON(literal string) (content string) {
	need(json.Unmarshal([]byte(literal), &content) == nil)
	return content
}

// quoteJSON escapes slashes if like does.
func quoteJSON(content, like string) (string, bool) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(content)
	literal := strings.TrimSuffix(out.String(), "\n")
	if strings.Contains(like, `\/`) {
		literal = strings.ReplaceAll(literal, "/", `\/`)
	}
	return literal, err == nil && utf8.ValidString(content)
}
