package codec

import (
	"encoding/base64"
	"strings"

	"provenflow/internal/model/tree"
)

// What the characters of base64 say about its variant.
const (
	anyAlphabet = 1 << iota
	standardAlphabet
	urlAlphabet
	padded
	unpadded
	lineBreak
)

var base64Traits = func() (traits [256]uint8) {
	for trait, characters := range map[uint8]string{
		anyAlphabet:      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
		standardAlphabet: "+/", urlAlphabet: "-_", padded: "=", lineBreak: "\r\n",
	} {
		for _, c := range characters {
			traits[c] = trait
		}
	}
	return traits
}()

// base64Of returns a variant that fits all the texts, or nil. In doubt it is the standard one.
func base64Of(texts ...string) *base64.Encoding {
	var seen uint8
	for _, text := range texts {
		size := len(text)
		for i := range len(text) {
			trait := base64Traits[text[i]]
			if seen |= trait; trait == 0 {
				return nil
			} else if trait == lineBreak {
				size--
			}
		}
		if size%4 != 0 {
			seen |= unpadded
		}
	}
	switch seen &^ (anyAlphabet | lineBreak) {
	case 0, padded, standardAlphabet, standardAlphabet | padded:
		return base64.StdEncoding
	case urlAlphabet | padded:
		return base64.URLEncoding
	case standardAlphabet | unpadded:
		return base64.RawStdEncoding
	case unpadded, urlAlphabet, urlAlphabet | unpadded:
		return base64.RawURLEncoding
	}
	return nil
}

// sniffBase64 passes over numbers, hex and UUIDs, which are common and fit the alphabet too.
func sniffBase64(text string) bool {
	return len(text) >= 10 && base64Of(text) != nil && strings.TrimLeft(text, "0123456789abcdef-") != ""
}

// readBase64 opens only what holds JSON or another encoding. Any other word could be base64 too.
func readBase64(r *reader) tree.Node {
	encoding := base64Of(r.text)
	decoded, err := encoding.DecodeString(r.text)
	if err != nil {
		return tree.Node{}
	}
	content := string(decoded)
	if !r.isEncoded(content, true) {
		return tree.Node{}
	}
	text := r.rest()
	n := r.value(0, tree.Str(content), func(changed string) (string, bool) {
		return wrapLike(text, encoding.EncodeToString([]byte(changed))), true
	})
	if strings.Contains(text, "\n") {
		return tagged("lines", n)
	}
	return n
}

// labelEnd is the length of a label that says that base64 follows, as in a data URL. It is 0 if there is none.
func labelEnd(text string) int {
	const word, longest = "base64", 100
	head := text[:min(len(text), longest)]
	if at := strings.Index(head, word) + len(word); at >= len(word) && at < len(head) && (head[at] == ':' || head[at] == ',') {
		return at + 1
	}
	return 0
}

func sniffLabelled(text string) bool {
	end := labelEnd(text)
	return end > 0 && sniffBase64(text[end:])
}

func readLabelled(r *reader) tree.Node {
	label := r.take(labelEnd(r.text))
	if !r.isEncoded(r.text[r.at:], true) {
		return tree.Node{}
	}
	return tree.Obj(tree.Str(label).As("label"), r.value(len(label), tree.Str(r.rest()), verbatim).As("content"))
}

// wrapLike breaks encoded into lines as those of like are.
func wrapLike(like, encoded string) string {
	width, eol := strings.IndexAny(like, "\r\n"), "\n"
	if width <= 0 {
		return encoded
	} else if like[width] == '\r' {
		eol = "\r\n"
	}
	body := strings.TrimRight(like, "\r\n")
	if width == len(body) {
		width = max(width, 76)
	}
	var out strings.Builder
	for ; len(encoded) > width; encoded = encoded[width:] {
		out.WriteString(encoded[:width] + eol)
	}
	return out.String() + encoded + like[len(body):]
}
