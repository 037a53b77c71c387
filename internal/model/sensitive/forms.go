package sensitive

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxForm is the length of the longest secret that is known by its form.
const MaxForm = 16 << 10

// Find is a secret that needs no name, at text[Start:End].
type Find struct {
	Field
	Start, End int
	// From and To bound all that makes no sense without it, such as the whole of a JWT for its signature.
	From, To int
	Escapes  string // the bytes that open an escape in it
}

// formRule is a row of byForm.
type formRule struct {
	name    string
	kind    Kind
	starts  string // with "|" between them
	pattern *regexp.Regexp
	behind  bool // the pattern is for what stands before the start
	random  bool // the secret must also look random
	whole   bool // all that the pattern matches is one credential
	escapes string
}

// digitsRule is a row of byDigits.
type digitsRule struct {
	shape         *Shape
	runs          []int
	pattern       *regexp.Regexp
	hints         string // one of these is near, or before and after are not tried
	before, after *regexp.Regexp
}

// Forms reports each secret in text that needs no name. name is that of the field which text is the value of, if any.
func Forms(name string, text []byte, found func(Find)) {
	patterns(text, found)
	links(text, found)
	numbers(name, text, found)
	phrases(text, found)
}

func at(f Field, start, end int) Find {
	return Find{Field: f, Start: start, End: end, From: start, To: end}
}

func shaped(s *Shape) Field { return Field{Name: s.Name, Shape: s} }

// opening is one of a row's starts.
type opening struct {
	text string
	row  int
}

// openings lists the starts by their first two bytes, and opens has a bit for each such pair, so that one pass tries them all.
var openings, opens = func() (openings map[uint16][]opening, opens [1 << 16 / 64]uint64) {
	openings = map[uint16][]opening{}
	for row, r := range byForm {
		for start := range strings.SplitSeq(r.starts, "|") {
			pair := uint16(start[0])<<8 | uint16(start[1])
			openings[pair] = append(openings[pair], opening{start, row})
			opens[pair/64] |= 1 << (pair % 64)
		}
	}
	return openings, opens
}()

// patterns applies byForm.
func patterns(text []byte, found func(Find)) {
	var done []int // how far each row has read
	var pair uint16
	for end, c := range text {
		if pair = pair<<8 | uint16(c); opens[pair/64]&(1<<(pair%64)) == 0 {
			continue
		}
		for _, o := range openings[pair] {
			i := end - 1
			if !bytes.HasPrefix(text[i:], []byte(o.text)) || i > 0 && isLetter(o.text[0]) && inWord(text[:i]) {
				continue
			}
			if done == nil {
				done = make([]int, len(byForm))
			}
			if i >= done[o.row] {
				done[o.row] = byForm[o.row].try(text, done[o.row], i, found)
			}
		}
	}
}

// try applies a row at one of its starts, and returns how far it has then read.
func (r *formRule) try(text []byte, done, start int, found func(Find)) int {
	from, to := start, min(len(text), start+MaxForm)
	if r.behind {
		from, to = max(done, start-MaxForm), start
	}
	match := r.pattern.FindSubmatchIndex(text[from:to])
	if match == nil {
		return start
	}
	f := at(As(r.name, r.kind), from+match[len(match)-2], from+match[len(match)-1])
	if f.Escapes = r.escapes; r.whole {
		f.From, f.To = from+match[0], from+match[1]
	}
	if value := text[f.Start:f.End]; !r.random || LooksRandom(string(value[bytes.IndexByte(value, ' ')+1:])) {
		found(f)
	}
	return from + match[1]
}

// inWord reports whether text ends in a word or in base64, rather than in an escape.
func inWord(text []byte) bool {
	n := len(text)
	last := text[n-1]
	return (isLetter(last) || isDigit(last) || last == '+' || last == '-' || last == '_') && !endsInEscape(text)
}

func endsInEscape(text []byte) bool {
	n := len(text)
	return n >= 2 && text[n-2] == '\\' || n >= 3 && text[n-3] == '%'
}

// links finds the keys in links that reset a password, or the like.
func links(text []byte, found func(Find)) {
	const longest = 2 << 10
	for start := 0; ; {
		next := bytes.Index(text[start:], []byte("://"))
		if next < 0 {
			return
		}
		start += next + len("://")
		link := text[start:min(len(text), start+longest)]
		if end := bytes.IndexAny(link, " \t\r\n\"'<>\\)"); end >= 0 {
			link = link[:end]
		}
		path, _, _ := bytes.Cut(link, []byte("?"))
		if match := loginLink.FindIndex(link[:min(len(link), len(path)+1)]); match != nil {
			for _, part := range linkPart.FindAllIndex(link[match[1]:], -1) {
				from := start + match[1] + part[0]
				if key := bytes.TrimRight(text[from:from+part[1]-part[0]], ".,"); LooksLikeKey(string(key)) {
					found(at(As("link", Doubtful), from, from+len(key)))
				}
			}
		}
		start += len(link)
	}
}

var linkPart = re(`[^/?&=#]+`)

// around is how far the words about a number may reach on each side of it.
const around = 64

// numbers applies byDigits, and finds IBANs.
func numbers(name string, text []byte, found func(Find)) {
	for i := 0; i < len(text); i++ {
		if !isDigit(text[i]) {
			continue
		}
		start := i
		for i < len(text) && isDigit(text[i]) {
			i++
		}
		if startsValue(text, start) {
			if f, ok := number(name, text, start, i-start); ok {
				found(f)
				i = f.End
			}
		} else if start >= 2 && i-start >= 2 && startsValue(text, start-2) {
			if end := ibanEnd(text, start-2); end > 0 && !isHarmless(name, text, start-2) {
				found(at(shaped(iban), start-2, end))
				i = end
			}
		}
	}
}

// startsValue reports whether what is at an offset is no part of a word, a fraction or a longer number.
func startsValue(text []byte, i int) bool {
	if i == 0 {
		return true
	}
	c := text[i-1]
	if isLetter(c) || isDigit(c) || c == '_' {
		return i >= 2 && text[i-2] == '\\'
	}
	return c != '%' && (c != '.' && c != '-' || i < 2 || !isDigit(text[i-2]) && (c == '.' || !isLetter(text[i-2])))
}

func number(name string, text []byte, start, run int) (Find, bool) {
	before := text[max(0, start-around):start]
	for i := range byDigits {
		r := &byDigits[i]
		if !slices.Contains(r.runs, run) || r.hints != "" && !r.announced(before, text[start+run:min(len(text), start+run+around)]) {
			continue
		}
		value := r.pattern.Find(text[start:min(len(text), start+around)])
		end := start + len(value)
		if value == nil || end+1 < len(text) && (text[end] == '.' || text[end] == '-') && isDigit(text[end+1]) {
			continue
		}
		if r.hints != "" || r.shape.check(string(value)) && !isHarmless(name, text, start) {
			return at(shaped(r.shape), start, end), true
		}
	}
	return Find{}, false
}

func isHarmless(name string, text []byte, start int) bool {
	return harmless.Match(text[max(0, start-around):start]) || start == 0 && harmless.MatchString(name)
}

func (r *digitsRule) announced(before, after []byte) bool {
	hinted := func(text []byte) bool {
		for hint := range strings.SplitSeq(r.hints, "|") {
			if bytes.Contains(text, []byte(hint)) {
				return true
			}
		}
		return false
	}
	spaced := func(c byte) bool { return c <= ' ' || c == '+' || c == '>' }
	return len(before) > 2 && spaced(before[len(before)-1]) && before[len(before)-3] != '"' && hinted(before) && r.before.Match(before) ||
		len(after) > 0 && spaced(after[0]) && r.after != nil && hinted(after) && r.after.Match(after)
}

var ibanLength = func() map[string]int {
	lengths := map[string]int{}
	for _, country := range words(ibanLengths) {
		lengths[country[:2]], _ = strconv.Atoi(country[2:])
	}
	return lengths
}()

// ibanEnd is where the IBAN at an offset ends, or 0 if there is none.
func ibanEnd(text []byte, start int) int {
	want, end := ibanLength[strings.ToUpper(string(text[start:start+2]))], start
	if want == 0 {
		return 0
	}
	inNumber := func(i int) bool { return i < len(text) && (isDigit(text[i]) || isLetter(text[i])) }
	for count := 0; count < want; count, end = count+1, end+1 {
		if count%4 == 0 && end < len(text) && (text[end] == ' ' || text[end] == '+') {
			end++
		}
		if !inNumber(end) {
			return 0
		}
	}
	if inNumber(end) || !checksMod97(string(text[start:end])) {
		return 0
	}
	return end
}

// FewestWords is the length of the shortest recovery phrase.
const FewestWords = 12

// phrases finds recovery phrases: a dozen or two words of BIP 39's list, in any case, with spaces between them, numbered or as a list in JSON.
func phrases(text []byte, found func(Find)) {
	const most, shortestWord, longestWord, longestGap = 30, 3, 8, 16
	if len(text) < FewestWords*(shortestWord+1)-1 {
		return
	}
	var starts []int
	last := 0 // where the last of them ends
	flush := func() {
		if len(starts) >= FewestWords && len(starts) <= most {
			// Without a checksum, such words in a list are more often tags or the names of columns.
			if f, checks := phraseAmong(text[:last], starts); checks || !bytes.ContainsAny(text[f.Start:f.End], ",\n\t") {
				found(f)
			}
		}
		starts = starts[:0]
	}
	isGap := func(c byte) bool {
		return c == ' ' || c == '+' || c == '"' || c == ',' || c == '\n' || c == '\r' || c == '\t'
	}
	for i := 0; i < len(text); i++ {
		if len(starts) > 0 && isDigit(text[i]) {
			if i += len(numbering.Find(text[i:min(len(text), i+longestGap)])); i == len(text) {
				break
			}
		}
		start := i
		for i < len(text) && isLetter(text[i]) {
			i++
		}
		switch length := i - start; {
		case length == 0 && (len(starts) == 0 || isGap(text[i]) && i-last < longestGap):
		case length < shortestWord || length > longestWord || len(starts) == 0 && (i == len(text) || !isGap(text[i])) || !isListedWord(string(text[start:i])):
			flush()
		default:
			if starts, last = append(starts, start), i; i < len(text) && !isGap(text[i]) {
				flush()
			}
		}
	}
	flush()
}

var numbering = re(`^` + wordNumber)

// phraseAmong leaves out the words beside a phrase that are on the list too, as "seed" is, if its checksum shows which.
func phraseAmong(text []byte, starts []int) (f Find, checks bool) {
	all := wordsOf(string(text[starts[0]:]))
	for count := len(all) / 3 * 3; count >= FewestWords; count -= 3 {
		for first := len(all) - count; first >= 0; first-- {
			if last := first + count - 1; checksBIP39(all[first : last+1]) {
				return at(shaped(phrase), starts[first], starts[last]+len(all[last])), true
			}
		}
	}
	return at(shaped(phrase), starts[0], len(text)), false
}
