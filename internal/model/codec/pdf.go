package codec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"provenflow/internal/model/tree"
)

var (
	pdfToken     = regexp.MustCompile(`\b(?:(\d+) \d+ obj|(xref)|(\d{10}) \d{5} n|startxref\s+(\d+))\b|>>\s*stream\r?\n`)
	pdfLength    = regexp.MustCompile(`/Length\s+(\d+)(\s+\d+\s+R)?`)
	pdfNumber    = regexp.MustCompile(`^\s*(\d+)\s*endobj`)
	pdfFlate     = regexp.MustCompile(`/Filter\s*\[?\s*/FlateDecode`)
	pdfXRefTable = regexp.MustCompile(`/Type\s*/XRef`)
)

func sniffPDF(text string) bool { return strings.HasPrefix(text, "%PDF-") }

// pdfReader splits a PDF into the text of each object and its inflated streams. A length that
// is right is left out, and an offset that is right is replaced by what it points to.
type pdfReader struct {
	*reader
	parts   []tree.Node
	part    strings.Builder
	targets map[int]pdfTarget    // by offset
	lengths map[string]pdfStream // by the number of the object that will state each
	tables  int
	fixed   bool // it has offsets that Rewrite could not keep right
}

type pdfTarget struct {
	name  string
	slots int // before it
}

type pdfStream struct{ size, slot int }

func readPDF(r *reader) tree.Node {
	p := pdfReader{reader: r, targets: map[int]pdfTarget{}, lengths: map[string]pdfStream{}}
	for from := 0; ; {
		found := pdfToken.FindStringSubmatchIndex(r.text[from:])
		if found == nil {
			break
		}
		group := func(i int) (start, end int) { return from + found[2*i], from + found[2*i+1] }
		start, end := group(0)
		switch {
		case found[2] >= 0:
			_, numberEnd := group(1)
			p.target(start, end)
			p.lengthObject(r.text[start:numberEnd], end)
		case found[4] >= 0:
			p.target(start, end)
			p.tables++
		case found[6] >= 0:
			p.offset(group(3))
		case found[8] >= 0:
			p.offset(group(4))
		default:
			p.stream(end)
		}
		from = max(end, r.at)
	}
	p.copyUpTo(len(r.text))
	p.endPart()
	need(len(p.parts) > 2)
	if p.fixed || p.tables > 1 || len(p.lengths) > 0 {
		r.slots = nil
	}
	return tree.Arr(p.parts...)
}

func (p *pdfReader) copyUpTo(end int) {
	start := p.at
	p.part.WriteString(p.value(start, tree.Str(p.take(end-start)), verbatim).Text)
}

func (p *pdfReader) endPart() {
	p.parts = append(p.parts, tree.Str(p.part.String()))
	p.part.Reset()
}

func (p *pdfReader) target(start, end int) {
	p.copyUpTo(start)
	p.endPart()
	p.targets[start] = pdfTarget{name: p.text[start:end], slots: len(p.slots)}
}

func (p *pdfReader) offset(start, end int) {
	offset, _ := strconv.Atoi(p.text[start:end])
	target, known := p.targets[offset]
	if !known {
		p.fixed = true
		return
	}
	width := 0
	if end-start == 10 {
		width = 10
	}
	p.replace(start, end, "(at "+target.name+")")
	p.lengthUpTo(prefix{start: start, end: end, size: offset}, target.slots, func(offset int) string { return fmt.Sprintf("%0*d", width, offset) })
}

func (p *pdfReader) replace(start, end int, with string) {
	p.copyUpTo(start)
	p.part.WriteString(with)
	p.at = end
}

// states reports whether digits give the size of a stream, with or without its last line break.
func (s pdfStream) states(digits string) (int, bool) {
	size, err := strconv.Atoi(digits)
	return size, err == nil && size >= s.size && size <= s.size+2
}

// lengthObject handles an object that only states the length of an earlier stream.
func (p *pdfReader) lengthObject(number string, body int) {
	stream, awaited := p.lengths[number]
	if !awaited {
		return
	}
	if found := pdfNumber.FindStringSubmatchIndex(p.text[body:]); found != nil {
		start, end := body+found[2], body+found[3]
		if size, ok := stream.states(p.text[start:end]); ok {
			delete(p.lengths, number)
			p.replace(start, end, "(length)")
			p.lengthUpTo(prefix{start: start, end: end, size: size, first: stream.slot}, stream.slot+1, strconv.Itoa)
		}
	}
}

// stream reads the data that starts at an offset, and the dictionary before it.
func (p *pdfReader) stream(start int) {
	from, dictionary := p.at, p.text[p.at:start]
	p.at = start
	content, encode := "", verbatim
	if pdfFlate.MatchString(dictionary) {
		content, encode = p.inflate(), deflate
	} else {
		content = p.take(len(strings.TrimSuffix(strings.TrimSuffix(p.peekUntil("endstream"), "\n"), "\r")))
	}
	stream, end := pdfStream{size: p.at - start}, p.at
	p.at = from

	var stated prefix
	var holder string
	if found := pdfLength.FindStringSubmatchIndex(dictionary); found != nil {
		digits := dictionary[found[2]:found[3]]
		if found[4] >= 0 {
			holder = digits
		} else if size, ok := stream.states(digits); ok {
			stated = prefix{start: from + found[2], end: from + found[3], size: size}
			p.replace(stated.start, stated.end, "(length)")
		}
	}
	p.copyUpTo(start)
	p.endPart()
	p.at, stream.slot = end, len(p.slots)
	if pdfXRefTable.MatchString(dictionary) { // nothing but offsets, in binary
		content, p.fixed = "(offsets)", true
	}
	p.parts = append(p.parts, p.value(start, tree.Str(content), encode))
	if stated.first = stream.slot; stated.end > 0 {
		p.length(stated, strconv.Itoa)
	} else if holder != "" {
		p.lengths[holder] = stream
	}
}

func (p *pdfReader) peekUntil(end string) string {
	before, _, found := strings.Cut(p.text[p.at:], end)
	need(found)
	return before
}
