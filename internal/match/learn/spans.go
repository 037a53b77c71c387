package learn

import (
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/pids"
)

// span is a stretch of recorded text, and the live text in its place.
type span struct {
	at, liveAt     int
	recorded, live string
	form           learned.Form // empty if a rule covers it already
	by             string       // see learned.Rule
}

func (s span) end() int { return s.at + len(s.recorded) }

// unexplained is the form of a span that is one number or word on both sides, and no more is known of.
const unexplained learned.Form = "?"

// explainer finds generated values behind the differences of two texts.
type explainer struct {
	path      string
	want, got string
	// thorough goes on past the differences that have no explanation.
	thorough bool
	live     func(recorded string) string
	// ruled returns the value that a rule frees at a recorded offset. The live text starts back bytes before that.
	ruled func(at, back int, live string) (span, bool)
	// known returns the variable that covers a recorded offset, if it is bound.
	known func(at int) (span, bool)
	// timeForm names the clock with which a time has moved, or returns "".
	timeForm   func(recorded, live string) learned.Form
	counting   bool // any number may differ
	stampMoved func(recorded, live string) bool
	process    func(pid int) pids.State
}

// maxGaps bounds how often a thorough explainer looks for where two texts agree again,
// and maxSearches how often it looks in vain for parts in another order.
const maxGaps, maxSearches = 50, 20

// spans lists the spans that differ. It is complete if the texts are equal outside them.
func (e explainer) spans() (spans []span, complete bool) {
	for i, j, gaps, searches := 0, 0, 0, 0; ; {
		for i < len(e.want) && j < len(e.got) && e.want[i] == e.got[j] {
			i, j = i+1, j+1
		}
		if i == len(e.want) && j == len(e.got) {
			return spans, gaps == 0
		}
		agreed := i // since the last span
		if len(spans) > 0 {
			agreed -= spans[len(spans)-1].end()
		}
		var s span
		var ok bool
		if searches < maxSearches && e.hasMoved(i, j, min(agreed, j)) {
			if s, ok = e.permutation(i, j, min(agreed, j)); !ok {
				searches++
			}
		}
		if !ok && e.thorough {
			s, ok = e.password(i, j, min(agreed, j))
		}
		if !ok {
			s, ok = e.explain(i, j)
		}
		if !ok && len(spans) > 0 {
			s, ok = e.explainSuffix(spans[len(spans)-1], i, j)
		}
		if !ok && e.thorough {
			if s, ok = e.words(i, j, min(agreed, j)); !ok && gaps < maxGaps {
				s, ok = e.gap(i, j)
				gaps++
			}
		}
		if !ok {
			return spans, false
		}
		spans = append(spans, s)
		i, j = s.at+len(s.recorded), s.liveAt+len(s.live)
	}
}

// longestFixedForm is how far before a difference a UUID or a time may start.
const longestFixedForm = 40

// explain finds the value around the offsets at which the texts part.
func (e explainer) explain(i, j int) (span, bool) {
	if strings.EqualFold(e.path, "header.etag") {
		return span{recorded: e.want, live: e.got, form: learned.ETag}, len(e.want) >= learned.MinVariable
	}
	from := func(back int, read func(want, got string) (a, b string, form learned.Form)) (span, bool) {
		if back > j {
			return span{}, false
		}
		a, b, form := read(e.want[i-back:], e.got[j-back:])
		return span{at: i - back, liveAt: j - back, recorded: a, live: b, form: form}, form != "" && a != b && min(len(a), len(b)) >= back && max(len(a), len(b)) > back
	}
	if s, ok := from(jwtStart(e.want[:i]), encodedPair); ok {
		return s, true
	}
	if s, ok := from(tail(e.want[:i], inBase64), packedPair); ok {
		return s, true
	}
	if s, ok := from(tail(e.want[:i], inStamp), e.signedPair); ok {
		return s, true
	}
	otherTime := false // a date that has not moved with any clock is no token either
	for back := min(i, longestFixedForm); back >= 0; back-- {
		if s, ok := from(back, uuidPair); ok {
			return s, true
		}
		if s, ok := from(back, e.timePair); ok && !isDigit(lastByte(e.want[:s.at])) {
			return s, true
		} else if len(s.recorded) > max(back, len(time.DateOnly)) && strings.Contains(s.recorded, ":") {
			otherTime = true
		}
	}
	if s, ok := e.known(i); ok && i-s.at <= j && strings.HasPrefix(e.got[j-(i-s.at):], s.live) && len(s.live) >= i-s.at {
		s.liveAt = j - (i - s.at)
		return s, true
	}
	if e.ruled != nil {
		if s, ok := e.ruled(i, j, e.got); ok && s.live != s.recorded {
			s.liveAt = j - (i - s.at)
			return s, true
		}
	}
	// A pid comes before an age, since on a busy machine it may grow by just the clock's shift.
	digits := tail(e.want[:i], isDigit)
	if s, ok := from(digits, e.machinePair(e.want[:i-digits])); ok && tail(e.want[:s.at], isLetter) == tail(e.want[:s.at], isAlnum) {
		return s, true
	}
	number := numberStart(e.want[:i])
	if s, ok := from(number, e.numberPair(e.want[:i-number])); ok {
		return s, true
	}
	if otherTime {
		return span{}, false
	}
	s, ok := from(tokenStart(e.want[:i]), tokenPair)
	return s, ok && (s.form != learned.Digits || lastByte(e.want[:s.at]) != '.')
}

// password finds two strings of letters and symbols, each a whole field or all that is in a pair of quotes, that have nothing in common.
func (e explainer) password(i, j, agreed int) (span, bool) {
	const byChance, shortest = 2, 10
	back := tail(e.want[:i], inPassword)
	a, b := runOf(e.want[i-back:], inPassword), runOf(e.got[j-min(back, j):], inPassword)
	s := span{at: i - back, liveAt: j - back, recorded: a, live: b, form: unexplained}
	if back > min(agreed, byChance) || min(len(a), len(b)) < shortest || !hasSymbols(a) && !(allIn(a, isAlnum) && hasSymbols(b)) || a[len(a)-byChance:] == b[len(b)-byChance:] {
		return s, false
	}
	quote := lastByte(e.want[:s.at])
	return s, (quote == 0 || quote == '"' || quote == '\'') && nextByte(e.want, s.end()) == quote && nextByte(e.got, s.liveAt+len(b)) == quote
}

func inPassword(c byte) bool { return c > ' ' && c < utf8.RuneSelf && c != '"' && c != '\'' }

// hasSymbols reports whether text has characters that no token, URL or mail address has.
func hasSymbols(text string) bool {
	text = unescapedChars(text)
	return strings.ContainsAny(text, "!#^*()$") && !strings.Contains(text, "://") || strings.ContainsAny(text, "@%&") && !strings.ContainsAny(text, "./=:")
}

// words finds the numbers or words at which the texts part, if the same text follows both.
func (e explainer) words(i, j, agreed int) (span, bool) {
	back := min(agreed, tail(e.want[:i], inWord))
	if number := numberStart(e.want[:i]); number >= back && number <= agreed && numberPattern.MatchString(e.want[i-number:]) {
		back = number
	}
	a, b := wordAt(e.want[i-back:]), wordAt(e.got[j-back:])
	s := span{at: i - back, liveAt: j - back, recorded: a, live: b, form: unexplained}
	return s, a != "" && b != "" && a != b && min(len(a), len(b)) >= back && nextByte(e.want, s.end()) == nextByte(e.got, s.liveAt+len(b))
}

func wordAt(text string) string {
	if number := numberPattern.FindString(text); number != "" && !inWord(nextByte(text, len(number))) {
		return number
	}
	return runOf(text, inWord)
}

// gap finds the nearest place at which the texts agree again.
func (e explainer) gap(i, j int) (s span, ok bool) {
	const anchor, reach = 24, 8 << 10
	got, best := e.got[j:min(len(e.got), j+reach)], 2*reach
	for skip := 0; skip < min(best, reach) && i+skip+anchor <= len(e.want); skip += anchor / 2 {
		if at := strings.Index(got, e.want[i+skip:i+skip+anchor]); at >= 0 && skip+at < best {
			s, best = span{at: i, liveAt: j, recorded: e.want[i : i+skip], live: got[:at]}, skip+at
		}
	}
	return s, best < 2*reach
}

// explainSuffix finds a number that is joined to the span before it, as in "1700000000000-482913057".
func (e explainer) explainSuffix(before span, i, j int) (span, bool) {
	from := before.at + len(before.recorded)
	back := tail(e.want[from:i], isDigit)
	if joint := strings.TrimSuffix(e.want[from:i-back], "0."); len(joint) != 1 || !strings.Contains("-_:", joint) {
		return span{}, false
	}
	a, b, form := suffixPair(e.want[i-back:], e.got[j-back:])
	return span{at: i - back, liveAt: j - back, recorded: a, live: b, form: form}, form != ""
}

func lastByte(text string) byte {
	if text == "" {
		return 0
	}
	return text[len(text)-1]
}

// tail counts the allowed bytes at the end of text.
func tail(text string, allowed func(byte) bool) int {
	n := 0
	for n < len(text) && allowed(text[len(text)-1-n]) {
		n++
	}
	return n
}

func jwtStart(before string) int {
	run := before[len(before)-tail(before, inToken):]
	if at := strings.Index(run, "eyJ"); at >= 0 {
		return len(run) - at
	}
	return 0
}

func numberStart(before string) int {
	n := tail(before, func(c byte) bool { return isDigit(c) || c == '.' })
	return len(strings.TrimLeft(before[len(before)-n:], "."))
}

// tokenStart leaves out a fixed prefix such as "ord_" or "s%3A".
func tokenStart(before string) int {
	n := tail(before, isAlnum)
	if n >= 2 && lastByte(before[:len(before)-n]) == '%' {
		return n - 2
	}
	return n
}

func uuidPair(want, got string) (a, b string, form learned.Form) {
	if nextByte(want, 8) != '-' {
		return "", "", ""
	}
	return patternPair(uuidPattern, learned.UUID, want, got)
}

func patternPair(pattern *regexp.Regexp, form learned.Form, want, got string) (string, string, learned.Form) {
	a, b := pattern.FindString(want), pattern.FindString(got)
	if a == "" || b == "" {
		return "", "", ""
	}
	return a, b, form
}

func (e explainer) timePair(want, got string) (a, b string, form learned.Form) {
	was, ok := readTime(want)
	if !ok {
		return "", "", ""
	}
	is, ok := readTime(got)
	if !ok || !is.writtenLike(was) {
		return "", "", ""
	}
	a, b = want[:was.length], got[:is.length]
	return a, b, e.timeForm(a, b)
}

// numberPair returns a reader for durations that have a unit.
func (e explainer) numberPair(before string) func(want, got string) (a, b string, form learned.Form) {
	return func(want, got string) (a, b string, form learned.Form) {
		if isLetter(lastByte(before)) {
			return "", "", ""
		}
		a, b, form = patternPair(numberPattern, learned.Seconds, want, got)
		if form == "" {
			return "", "", ""
		}
		unit, _ := utf8.DecodeRuneInString(want[len(a):])
		if e.counting && !unicode.IsLetter(unit) {
			return a, b, form
		}
		was, is := durationPattern.FindStringSubmatch(want), durationPattern.FindStringSubmatch(got)
		if was == nil || is == nil || was[1] == "" || is[1] == "" || isAlnum(nextByte(want, len(was[0]))) {
			return "", "", ""
		}
		return was[0], is[0], learned.Duration
	}
}
