package secret

import (
	"bytes"
	"regexp"
	"slices"

	"provenflow/internal/model/sensitive"
)

// elements is how far a walk of XML or HTML has come.
type elements struct {
	open  []field // from the outermost one that names a secret
	entry field   // what the last <name> or <key> held, for the <value> after it
}

// unclosed are the elements of HTML that have no end tag.
var unclosed = []string{"input", "meta", "img", "br", "hr"}

var attribute = regexp.MustCompile(`(?i)\s(?:\w+:)?(name|key|value|content)=("[^"]*"|'[^']*')`)

// tag walks what belongs to the tag whose ">" stands between before and rest.
func (w walker) tag(in *elements, before, rest []byte, depth int) {
	const longestTag = 400
	if start := bytes.LastIndexAny(before, "<>"); start >= 0 && bytes.HasPrefix(before[start:], []byte("<input ")) { // which may hold a SAML response
		before = before[start:]
	} else {
		before = before[max(0, len(before)-longestTag):]
	}
	tag := before[bytes.LastIndexAny(before, "<>")+1:]
	if bytes.HasPrefix(tag, []byte("/")) {
		in.open = in.open[:max(0, len(in.open)-1)]
		return
	}
	var parent field
	if len(in.open) > 0 {
		parent = in.open[len(in.open)-1]
	}
	fullName := upTo(tag, " \t\r\n/")
	name, _ := nameBefore(fullName)
	f := w.within(parent, name)
	if in.entry.Tells() && sensitive.IsValueName(name) {
		f = in.entry
	}
	f, in.entry = w.attributes(f, tag, depth), field{}
	if bytes.HasSuffix(tag, []byte("/")) || slices.Contains(unclosed, name) {
		return
	}
	if f.Tells() || len(in.open) > 0 {
		in.open = append(in.open, f)
	}
	if sensitive.NamesEntry(name) {
		in.entry = w.field(string(upTo(rest[:min(len(rest), sensitive.MaxName)], "<")))
	}
	if f.Tells() || f.Personal {
		w.content(f, fullName, rest, depth)
	}
}

// attributes walks a tag's value or content attribute, and returns its field, which a name or key attribute may give.
func (w walker) attributes(f field, tag []byte, depth int) field {
	if !f.Tells() && !bytes.Contains(tag, []byte("ame=")) && !bytes.Contains(tag, []byte("ey=")) {
		return f
	}
	var value []byte
	for _, match := range attribute.FindAllSubmatch(tag, -1) {
		text := match[2][1 : len(match[2])-1]
		if !sensitive.NamesEntry(string(match[1])) {
			value = text
		} else if named := w.field(string(text)); named.Outranks(f) {
			f = named
		}
	}
	if f.Tells() {
		unescaped(value, "&", func(value []byte) { w.value(f, value, depth+1) })
	}
	return f
}

// content walks the text at the front of rest, if it is all that its element holds.
func (w walker) content(f field, name, rest []byte, depth int) {
	if data, ok := bytes.CutPrefix(rest, []byte("<![CDATA[")); ok {
		if value, _, ok := bytes.Cut(data[:min(len(data), sensitive.MaxForm)], []byte("]]>")); ok {
			w.value(f, value, depth+1)
		}
	} else if end := bytes.IndexAny(rest, "<>"); end > 0 && bytes.HasPrefix(rest[end:], []byte("</")) && bytes.HasPrefix(rest[end+2:], name) {
		unescaped(bytes.TrimSpace(rest[:end]), "&", func(value []byte) { w.value(f, value, depth+1) })
	}
}
