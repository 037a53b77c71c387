package learn

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/pids"
)

// span is a stretch of recorded text, and the live text in its place.
type span struct {
	at, liveAt     int
	recorded, live string
	form           learned.Form
}

// explainer finds generated values behind the differences of two texts.
type explainer struct {
	path, hint string // the field, and the key of its call
	want, got  string
	// known returns the variable that covers a recorded offset, if it is bound.
	known func(at int) (span, bool)
	// timeForm and ageForm name how a time or a number has moved, or return "".
	timeForm func(recorded, live string) learned.Form
	ageForm  func(name, recorded, live string) learned.Form
	process  func(pid int) pids.State
}

// spans lists the spans that differ, up to the first that has no explanation.
func (e explainer) spans() (spans []span, complete bool) {
	for i, j := 0, 0; ; {
		for i < len(e.want) && j < len(e.got) && e.want[i] == e.got[j] {
			i, j = i+1, j+1
		}
		if i == len(e.want) && j == len(e.got) {
			return spans, true
		}
		s, ok := e.explain(i, j)
		if !ok && len(spans) > 0 {
			s, ok = e.explainSuffix(spans[len(spans)-1], i, j)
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
		return span{i - back, j - back, a, b, form}, form != "" && a != b && min(len(a), len(b)) >= back && max(len(a), len(b)) > back
	}
	if s, ok := from(jwtStart(e.want[:i]), encodedPair); ok {
		return s, true
	}
	for back := min(i, longestFixedForm); back >= 0; back-- {
		if s, ok := from(back, uuidPair); ok {
			return s, true
		}
		if s, ok := from(back, e.timePair); ok && !isDigit(lastByte(e.want[:s.at])) {
			return s, true
		}
	}
	if s, ok := e.known(i); ok && i-s.at <= j && strings.HasPrefix(e.got[j-(i-s.at):], s.live) && len(s.live) >= i-s.at {
		s.liveAt = j - (i - s.at)
		return s, true
	}
	// A pid comes before an age, since on a busy machine it may grow by just the clock's shift.
	digits := tail(e.want[:i], isDigit)
	if s, ok := from(digits, e.machinePair(e.want[:i-digits])); ok && !isLetter(lastByte(e.want[:s.at])) {
		return s, true
	}
	number := numberStart(e.want[:i])
	if s, ok := from(number, e.numberPair(e.want[:i-number])); ok {
		return s, true
	}
	s, ok := from(tokenStart(e.want[:i]), tokenPair)
	return s, ok && (s.form != learned.Digits || lastByte(e.want[:s.at]) != '.')
}

// explainSuffix finds a number that is joined to the span before it, as in "1700000000000-482913057".
func (e explainer) explainSuffix(before span, i, j int) (span, bool) {
	from := before.at + len(before.recorded)
	back := tail(e.want[from:i], isDigit)
	if joint := strings.TrimSuffix(e.want[from:i-back], "0."); len(joint) != 1 || !strings.Contains("-_:", joint) {
		return span{}, false
	}
	a, b, form := suffixPair(e.want[i-back:], e.got[j-back:])
	return span{i - back, j - back, a, b, form}, form != ""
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

var (
	// stopwatchName is what only a measurement is called; timingName may be one.
	stopwatchName = regexp.MustCompile(`(?i)took|elapsed|latency|uptime|x-runtime|(?:response|process(?:ing)?|exec(?:ution)?)[-_ ]?time`)
	timingName    = regexp.MustCompile(`(?i:duration|\bdur\b|timing|runtime|time\W*$|millis|micros|nanos|[-_](?:ms|us|ns|secs?|seconds)\b|\bms\b|m=\+$)|[a-z]Ms\b`)
)

// numberPair returns a reader for ages and measured durations, which are known
// by their unit or by the words before them.
func (e explainer) numberPair(before string) func(want, got string) (a, b string, form learned.Form) {
	return func(want, got string) (a, b string, form learned.Form) {
		if isLetter(lastByte(before)) {
			return "", "", ""
		}
		a, b, form = patternPair(numberPattern, learned.Seconds, want, got)
		if form == "" {
			return "", "", ""
		}
		name := e.path[strings.LastIndexByte(e.path, '.')+1:] + " " + before[max(0, len(before)-24):]
		unit, _ := utf8.DecodeRuneInString(want[len(a):])
		form = e.ageForm(name, a, b)
		if form != "" && !unicode.IsLetter(unit) && !strings.Contains(strings.ToLower(name), "uptime") {
			return a, b, form
		}
		was, is := durationPattern.FindStringSubmatch(want), durationPattern.FindStringSubmatch(got)
		if was == nil || is == nil || isAlnum(nextByte(want, len(was[0]))) {
			return "", "", ""
		}
		named := stopwatchName.MatchString(name) || timingName.MatchString(name) ||
			stopwatchName.MatchString(e.hint) || strings.Contains(e.hint, "duration")
		if hasUnit := was[1] != "" && is[1] != ""; !hasUnit && !named {
			return "", "", ""
		}
		return was[0], is[0], learned.Duration
	}
}
