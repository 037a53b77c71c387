package learn

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// writtenTime is a moment as some text spells it.
type writtenTime struct {
	at       time.Time     // taken as UTC if the text names no zone
	length   int           // of the text
	layout   string        // all that stays the same from one moment to the next
	unit     time.Duration // the coarsest that it may have been rounded to
	decimals int           // of a second
	dateless bool
}

const (
	colon     = `(?::|%3A)`
	timeOfDay = `(?P<H>\d\d?)` + colon + `(?P<M>\d\d)(?:` + colon + `(?P<S>\d\d)(?P<f>[.,]\d{1,9})?)?`
	months    = "JanFebMarAprMayJunJulAugSepOctNovDec"
)

var timePatterns = []*regexp.Regexp{
	regexp.MustCompile(`^(?P<y>\d{4})[-/](?P<m>\d\d)[-/](?P<d>\d\d)(?:[T _+]|%20)` + timeOfDay + `(?P<z>Z| ?[+-]\d\d(?::?\d\d)?)?`),
	regexp.MustCompile(`^(?P<w>Mon|Tue|Wed|Thu|Fri|Sat|Sun), (?P<d>\d\d?)[ -](?P<m>[A-Z][a-z]{2})[ -](?P<y>\d{4}) ` + timeOfDay),
	regexp.MustCompile(`^(?P<y>20\d\d)-?(?P<m>[01]\d)-?(?P<d>[0-3]\d)[T_-]?(?P<H>[0-2]\d)-?(?P<M>[0-5]\d)-?(?P<S>[0-5]\d)(?:(?P<f>[-_.]?\d{3})(?P<z>Z))?`),
	regexp.MustCompile(`^` + timeOfDay),
}

// readTime reads the moment at the front of text.
func readTime(text string) (writtenTime, bool) {
	if text == "" || !isDigit(text[0]) && !strings.HasPrefix(text[min(3, len(text)):], ", ") {
		return writtenTime{}, false
	}
	if t, ok := readEpoch(text); ok {
		return t, true
	}
	for _, pattern := range timePatterns {
		if groups := pattern.FindStringSubmatchIndex(text); groups != nil {
			return calendarTime(text, pattern.SubexpNames(), groups), true
		}
	}
	return writtenTime{}, false
}

// readEpoch reads a Unix time in seconds, milliseconds, microseconds or nanoseconds.
func readEpoch(text string) (writtenTime, bool) {
	whole := runOf(text, isDigit)
	if n := len(whole); n < 10 || n > 19 || (n-10)%3 != 0 {
		return writtenTime{}, false
	}
	t := writtenTime{length: len(whole), layout: "unix" + strconv.Itoa(len(whole)), unit: time.Second}
	fraction := whole[10:]
	if nextByte(text, t.length) == '.' && isDigit(nextByte(text, t.length+1)) {
		// Digits that run on into letters start another value, such as a signature.
		if decimals := runOf(text[t.length+1:], isAlnum); decimals == runOf(decimals, isDigit) {
			fraction, t.length = fraction+decimals, t.length+1+len(decimals)
		}
	}
	seconds, _ := strconv.ParseInt(whole[:10], 10, 64)
	t.at = time.Unix(seconds, int64(nanoseconds(fraction)))
	return t, true
}

func nanoseconds(decimals string) int {
	n, _ := strconv.Atoi((decimals + "000000000")[:9])
	return n
}

func calendarTime(text string, names []string, groups []int) writtenTime {
	t := writtenTime{length: groups[1], unit: time.Minute}
	parts, done := map[string]string{}, 0
	for i, name := range names {
		if start, end := groups[2*i], groups[2*i+1]; name != "" && start >= 0 {
			parts[name] = text[start:end]
			t.layout += text[done:start]
			done = end
		}
	}
	number := func(name string) int { n, _ := strconv.Atoi(parts[name]); return n }
	month := number("m")
	if month == 0 {
		month = strings.Index(months, parts["m"])/3 + 1
	}
	if parts["S"] != "" {
		t.unit = time.Second
	}
	decimals := strings.TrimLeft(parts["f"], ".,-_")
	t.layout += parts["z"]
	t.decimals, t.dateless = len(decimals), parts["y"] == ""
	t.at = time.Date(number("y"), time.Month(month), number("d"), number("H"), number("M"), number("S"), nanoseconds(decimals), zone(parts["z"]))
	return t
}

func zone(text string) *time.Location {
	digits := strings.NewReplacer(" ", "", ":", "", "Z", "").Replace(text)
	if digits == "" {
		return time.UTC
	}
	hhmm, _ := strconv.Atoi((digits + "00")[:5])
	return time.FixedZone("", hhmm/100*3600+hhmm%100*60)
}

// writtenLike reports whether two moments are spelled the same way. Trailing
// zeros are often left off, which can take a short fraction away altogether.
func (t writtenTime) writtenLike(recorded writtenTime) bool {
	lostFraction := t.decimals == 0 && recorded.decimals > 3
	gainedFraction := t.decimals > 0 && recorded.decimals == 0
	return t.layout == recorded.layout && !lostFraction && !gainedFraction
}

// movedBy reports whether t is shift later than recorded, give or take slack.
func (t writtenTime) movedBy(recorded writtenTime, shift, slack time.Duration) bool {
	off := t.at.Sub(recorded.at) - shift
	if t.dateless {
		off -= off.Round(24 * time.Hour)
	}
	return off.Abs() <= slack+recorded.unit
}
