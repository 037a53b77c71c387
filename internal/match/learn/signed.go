package learn

import (
	"regexp"
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

// A signed cookie or link often has its time in a compact base, and then a signature over all before it.
// The two are one value, as the client must send back both as they were issued together.

var signedPattern = regexp.MustCompile(`^([\w-]{6,11}?)([:.-]|%3A)([\w+/-]{16,})`)

func inStamp(c byte) bool { return isAlnum(c) || c == '_' }

const decimal, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

var stampDigits = []string{decimal + lower[:6], decimal + lower, decimal + upper + lower, upper + lower + decimal + "-_"}

// stampSeconds returns the count of seconds that a stamp spells in some digits.
func stampSeconds(stamp, digits string) (seconds int64, ok bool) {
	for i := range len(stamp) {
		digit := strings.IndexByte(digits, stamp[i])
		if seconds = seconds*int64(len(digits)) + int64(digit); digit < 0 || seconds > 1<<48 {
			return 0, false
		}
	}
	if len(digits) == 64 { // whole bytes, with the spare bits last
		seconds >>= len(stamp) * 6 % 8
	}
	const earliest, latest = 5e8, 5e9 // some count from a later year than 1970
	return seconds, seconds > earliest && seconds < latest
}

func (m *matcher) stampFollowsClock(recorded, live string) bool {
	was, is := signedPattern.FindStringSubmatch(recorded), signedPattern.FindStringSubmatch(live)
	for _, digits := range stampDigits {
		if was == nil || is == nil {
			break
		}
		before, wasTime := stampSeconds(was[1], digits)
		after, isTime := stampSeconds(is[1], digits)
		if wasTime && isTime && (time.Duration(after-before)*time.Second-m.shift).Abs() <= m.slack()+time.Second {
			return true
		}
	}
	return false
}

func (e explainer) signedPair(want, got string) (a, b string, form learned.Form) {
	a = signedPattern.FindString(want)
	if a == "" || isDigit(a[0]) && readsAsTime(a) {
		return "", "", ""
	}
	const sharedDigits = 3
	if b = got[:measureSigned(a, got)]; !strings.HasPrefix(b, a[:sharedDigits]) || !e.stampMoved(a, b) {
		return "", "", ""
	}
	return a, b, learned.Signed
}

// bindWhole follows, into what is sent to the app, a run of text that holds a time and a variable, as the cookie
// name|expiry|signature does. A time is not followed by itself, but here the signature holds only for the live one.
func (s *Session) bindWhole(want, got string, moved span) {
	const longest = 4 << 10
	inRun := func(c byte) bool { return c > ' ' && strings.IndexByte(`"'<>;,&=?\`, c) < 0 }
	around := func(text string, start, end int) string {
		return text[start-tail(text[max(0, start-longest):start], inRun) : end+len(runOf(text[end:min(len(text), end+longest)], inRun))]
	}
	recorded := around(want, moved.at, moved.end())
	if _, hasVariable := s.nextVariable(recorded, 0); !hasVariable {
		return
	}
	if s.wholes == nil {
		s.wholes = NewSession()
	}
	s.wholes.Declare([]learned.Rule{{Form: learned.Signed, Value: recorded}})
	v := s.wholes.spellings[recorded].variable
	was := v.live
	v.live = around(got, moved.liveAt, moved.liveAt+len(moved.live))
	s.journal = append(s.journal, func() { v.live = was })
}

func readsAsTime(text string) bool {
	_, ok := readTime(text)
	return ok
}

// measureSigned returns the length of the signed time at the front of text, if it is as long as the recorded one.
func measureSigned(recorded, text string) int {
	if value := signedPattern.FindString(text); len(value) == len(recorded) {
		return len(value)
	}
	return 0
}
