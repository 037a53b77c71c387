package codec

import (
	"encoding/xml"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/tree"
)

const byteOrderMark = "\ufeff"

func sniffXML(text string) bool {
	return opensWith(strings.TrimPrefix(text, byteOrderMark), '<') && strings.HasSuffix(strings.TrimRight(text, " \t\r\n"), ">")
}

// readXML gives an element as its text or, if it has more, as an object: "@name" for each
// attribute, its children by name, "#text", and their "(order)". Prefixes are resolved.
func readXML(r *reader) tree.Node {
	if r.change != nil {
		return scanXML(r)
	}
	x := xmlReader{reader: r, in: xml.NewDecoder(strings.NewReader(r.rest())), spaces: map[string][]string{}}
	// Whatever the charset, the decoder refuses bytes that are not UTF-8.
	x.in.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	document := x.content(xml.Name{}, nil)
	need(x.roots == 1)
	return document
}

type xmlReader struct {
	*reader
	in     *xml.Decoder
	spaces map[string][]string // the URIs of each prefix, innermost last
	parent string              // the namespace of the enclosing element
	roots  int
}

func (x *xmlReader) space(prefix string) (uri string, bound bool) {
	if uris := x.spaces[prefix]; len(uris) > 0 {
		return uris[len(uris)-1], true
	}
	return prefix, false
}

func (x *xmlReader) element(start xml.StartElement) tree.Node {
	x.enter()
	defer x.leave()
	attributes := start.Attr[:0]
	var declared []string
	for _, a := range start.Attr {
		prefix := a.Name.Local
		if a.Name == (xml.Name{Local: "xmlns"}) {
			prefix = ""
		} else if a.Name.Space != "xmlns" {
			attributes = append(attributes, a)
			continue
		}
		x.spaces[prefix], declared = append(x.spaces[prefix], a.Value), append(declared, prefix)
	}
	var fields []tree.Node
	parent := x.parent
	if x.parent = x.qualifier(start.Name.Space); x.parent != parent && x.parent+parent != "{}" {
		fields = append(fields, tree.Str(strings.Trim(x.parent, "{}")).As("@xmlns"))
	}
	for _, a := range attributes {
		name := a.Name.Local
		if a.Name.Space != "" {
			name = x.qualifier(a.Name.Space) + name
		}
		value := x.resolved(a.Value)
		if own, _ := x.space(""); a.Name.Local == "type" && a.Name.Space != "" && own != "" && !strings.Contains(a.Value, ":") {
			value = x.qualifier("") + value // xsi:type takes the default namespace
		}
		fields = append(fields, tree.Str(value).As("@"+name))
	}
	n := x.content(start.Name, fields)
	for _, prefix := range declared {
		x.spaces[prefix] = x.spaces[prefix][:len(x.spaces[prefix])-1]
	}
	x.parent = parent
	return n
}

// qualifier is "{URI}" for a prefix, or "prefix:" if it was not declared.
func (x *xmlReader) qualifier(prefix string) string {
	uri, bound := x.space(prefix)
	x.spend(len(uri))
	if bound || prefix == "" {
		return "{" + uri + "}"
	}
	return prefix + ":"
}

var prefixUse = regexp.MustCompile(`[\pL_][\pL\d_.-]*:[\pL_*]`)

// resolved replaces the prefixes within a value, as in xsi:type="ns1:Parcel" or in a path.
func (x *xmlReader) resolved(value string) string {
	if len(x.spaces) == 0 || !strings.Contains(value, ":") {
		return value
	}
	return prefixUse.ReplaceAllStringFunc(value, func(use string) string {
		prefix, rest, _ := strings.Cut(use, ":")
		return x.qualifier(prefix) + rest
	})
}

// content reads up to the end of an element, or of the document.
func (x *xmlReader) content(name xml.Name, fields []tree.Node) tree.Node {
	var order []string // of the children; white space between them stands for itself
	var text []byte
	add := func(key string, n tree.Node) { fields, order = append(fields, n.As(key)), append(order, key) }
	for {
		token, err := x.in.RawToken()
		need(err == nil || err == io.EOF && x.depth == 0)
		if data, ok := token.(xml.CharData); ok {
			text = append(text, data...)
			continue
		}
		end, ended := token.(xml.EndElement)
		need(!ended || end.Name == name)
		switch value := x.resolved(string(text)); {
		case ended && len(fields) == 0:
			return tree.Str(value)
		case x.depth == 0:
			need(strings.Trim(value, byteOrderMark+" \t\n") == "")
		case strings.Trim(value, " \t\r\n") != "":
			add("#text", tree.Str(value))
		case value != "":
			order = append(order, value)
		}
		text = text[:0]
		switch token := token.(type) {
		case xml.StartElement:
			if x.depth == 0 {
				x.roots++
				need(!strings.EqualFold(token.Name.Local, "html")) // a browser reads a page by other rules
			}
			add(token.Name.Local, x.element(token))
		case xml.Comment:
			add("#comment", tree.Str(string(token)))
		case xml.ProcInst:
			add("?"+token.Target, tree.Str(string(token.Inst)))
		case xml.Directive:
			add("#doctype", tree.Str(string(token)))
		default:
			grouped := tree.Grouped(fields)
			if len(order) == 1 && strings.TrimSpace(order[0]) == "" || len(slices.Compact(slices.Clone(order))) > 1 {
				return grouped.With(tree.Strings(order).As("(order)"))
			}
			return grouped
		}
	}
}

// scanXML finds, for Rewrite, the elements whose text is an encoded value.
func scanXML(r *reader) tree.Node {
	r.textual = true
	for strings.Contains(r.text[r.at:], "</") {
		start := r.at
		before := r.until("</")
		start += strings.LastIndexByte(before, '>') + 1
		end := r.at - len("</")
		if content := html.UnescapeString(r.text[start:end]); r.holdsValues(content) {
			r.valueAt(start, end, content, func(changed string) (string, bool) {
				return xmlEscapes.Replace(changed), isText(changed)
			})
		}
	}
	r.rest()
	return tree.Node{}
}

var xmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
