package learn

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

var (
	uuidPattern     = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	etagPattern     = regexp.MustCompile(`^(?:W/)?(?:"[^"]+"|[\w+/=-]+)`)
	numberPattern   = regexp.MustCompile(`^-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?`)
	durationPattern = regexp.MustCompile(`^(?:\d+h)?(?:\d+m)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?( ?(?:ns|µs|μs|us|ms|s|secs?|seconds?|milliseconds?)\b)?`)
)

// measure returns the length of the value at the front of text that has the
// same form as recorded, or 0 if there is none.
func measure(rule learned.Rule, recorded, text string, next follower) int {
	switch rule.Form {
	case learned.UUID:
		return varied(uuidPattern.FindString(text))
	case learned.Hex:
		// A 64-bit number may print with fewer digits, but never with more.
		if length := measureRun(recorded, text, next, isHex); len(recorded) != 16 || length <= 16 {
			return length
		}
		return 0
	case learned.Digits:
		return measureRun(recorded, text, next, isDigit)
	case learned.Token:
		return measureRun(recorded, text, next, inToken)
	case learned.Code, learned.Varying, learned.Echoed:
		return measureVarying(rule, recorded, text, next)
	case learned.Secret:
		return measureSecret(text, next)
	case learned.JWT:
		return measureJWT(recorded, text)
	case learned.Encoded:
		return measureEncoded(recorded, text)
	case learned.Signed:
		return measureSigned(recorded, text)
	case learned.ETag:
		if strings.HasPrefix(text, "W/") != strings.HasPrefix(recorded, "W/") {
			return 0
		}
		return varied(etagPattern.FindString(text))
	case learned.Time, learned.RealTime, learned.FileTime:
		was, _ := readTime(recorded)
		if is, ok := readTime(text); ok && is.writtenLike(was) {
			return is.length
		}
		return 0
	case learned.PID, learned.Port:
		return len(runOf(text, isDigit))
	case learned.Duration:
		was, is := durationPattern.FindStringSubmatch(recorded), durationPattern.FindStringSubmatch(text)
		if was == nil || is == nil || (was[1] == "") != (is[1] == "") {
			return 0
		}
		return len(is[0])
	}
	return len(numberPattern.FindString(text))
}

// measureRun finds a run of allowed characters that next follows, as near the
// recorded length as it can.
func measureRun(recorded, text string, next follower, allowed func(byte) bool) int {
	want := width(recorded)
	slack := lengthSlack(recorded)
	best, bestOff := 0, slack+1
	for end, chars := 0, 0; end < len(text) && chars < want+slack; {
		c, length := nextChar(text[end:])
		if !allowed(c) {
			break
		}
		end, chars = end+length, chars+1
		if off := max(chars-want, want-chars); off < bestOff && next.opens(text[end:]) {
			best, bestOff = end, off
		}
	}
	return varied(text[:best])
}

// measureVarying finds a value of the recorded one's type, and of a size near those that were seen.
func measureVarying(rule learned.Rule, recorded, text string, next follower) int {
	size := max(rule.Size, len(recorded))
	if numeric(recorded) {
		number := numberPattern.FindString(text)
		digits := len(runOf(strings.TrimPrefix(number, "-"), isDigit))
		switch {
		case strings.HasPrefix(number, "-") && recorded[0] != '-':
		case rule.Form == learned.Echoed:
			return len(number)
		case rule.Form == learned.Code && digits < size-codeShrinks:
		case digits <= cmp.Or(rule.Size, size)+1:
			return len(number)
		}
		return 0
	}
	// A password may have come out with no symbol.
	if quote := nextByte(next.text, 0); hasSymbols(recorded) || (quote == '"' || quote == '\'') && allIn(recorded, isAlnum) && !readable(recorded, recorded) {
		if value := runOf(text, inPassword); len(value) > size/3 && len(value) <= 2*size {
			return varied(value)
		}
		return 0
	}
	end := 0
	for end < min(len(text), 2*size) && (inWord(text[end]) || strings.IndexByte(recorded, text[end]) >= 0) {
		if end++; end > size/3 && !inWord(nextByte(text, end)) && next.opens(text[end:]) && separators(text[:end]) >= separators(recorded) {
			if numeric(text[:end]) {
				return 0
			}
			return varied(text[:end])
		}
	}
	return 0
}

// codeShrinks is how many digits shorter a random number may come out. One in 10,000 is shorter still.
const codeShrinks = 3

func inWord(c byte) bool { return isAlnum(c) || c >= utf8.RuneSelf }

func separators(text string) (n int) {
	for i := range len(text) {
		if !inWord(text[i]) {
			n++
		}
	}
	return n
}

// lengthSlack is how many characters longer or shorter a value may come out.
// A random number printed in some base has no fixed length; bytes in hex have.
func lengthSlack(recorded string) int {
	if len(recorded) >= 20 && allIn(recorded, isHex) && !allIn(recorded, isDigit) {
		return 0
	}
	return min(3, len(recorded)/3)
}

// varied returns the length of value, or 0 if it only repeats one character, as a
// zero id does, or is what a program prints for a missing value.
func varied(value string) int {
	if value == "" || strings.Trim(value, value[:1]+"-") == "" || sensitive.Missing(strings.Trim(strings.TrimPrefix(value, "W/"), `"`)) {
		return 0
	}
	return len(value)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

// inToken covers both base64 alphabets and bcrypt's.
func inToken(c byte) bool { return isAlnum(c) || strings.IndexByte("-_+/.%", c) >= 0 }

// runOf returns the front of text that is all allowed.
func runOf(text string, allowed func(byte) bool) string {
	n := 0
	for n < len(text) && allowed(text[n]) {
		n++
	}
	return text[:n]
}

func allIn(text string, allowed func(byte) bool) bool { return len(runOf(text, allowed)) == len(text) }
