package oracle

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	timePattern = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?|\d\d[ -][A-Z][a-z]{2}[ -]\d{4} \d\d:\d\d:\d\d`
	uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

	// clockSlack is how far a time may move within its run, as a busy machine is slower.
	clockSlack = 2 * time.Minute
)

var (
	// A word takes in the signs of base64 and of URL encoding, so that a random token is always one word.
	word      = regexp.MustCompile(`(?s)` + timePattern + `|[\w+/%.$-]+|.`)
	numbered  = regexp.MustCompile(uuidPattern + `|[A-Za-z]*\d[A-Za-z\d]*`)
	generated = regexp.MustCompile(timePattern + `|` + uuidPattern + `|[0-9a-f]{16,}`)
)

func splitWords(text string) []string { return word.FindAllString(text, -1) }

// sameWord holds the changed run to the sharpest view in which the unchanged runs agree.
func (c comparer) sameWord(words []string) bool {
	want, got := split(words)
	if agree(want, exact) {
		return got == want[0]
	}
	if c.sameMoment(want) {
		return c.sameMoment(words)
	}
	keepsShape := !agree(want, shape) || agree(words, shape)
	keepsSize := !agree(want, tokenSize) || agree(words, tokenSize)
	return keepsShape && keepsSize
}

func exact(text string) string { return text }

// shape keeps the fixed text around an id, as in /orders/ID/pay.
func shape(text string) string { return numbered.ReplaceAllString(text, "#") }

// tokenSize is the length of a long word without its URL encoding. Short words agree in length by chance.
func tokenSize(text string) int {
	const long = 16
	if size := len(text) - 2*strings.Count(text, "%"); size >= long {
		return size
	}
	return 0
}

// sameMoment reports whether the words are times, each about as far from the start of its run.
func (c comparer) sameMoment(words []string) bool {
	var offsets []time.Duration
	for i, text := range words {
		moment, ok := parseTime(text)
		if !ok {
			return false
		}
		offsets = append(offsets, moment.Sub(c.began[i]))
	}
	return slices.Max(offsets)-slices.Min(offsets) <= clockSlack
}

func parseTime(text string) (time.Time, bool) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0), len(text) == len("1000000000")
	}
	for _, layout := range []string{time.DateTime, "2006-01-02T15:04:05", "02 Jan 2006 15:04:05", "02-Jan-2006 15:04:05"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

// Unordered joins items whose order means nothing, such as a table's rows, in an order that generated values do not decide.
func Unordered(items []string) string {
	key := func(item string) string { return generated.ReplaceAllString(item, "") }
	sorted := slices.SortedStableFunc(slices.Values(items), func(a, b string) int { return strings.Compare(key(a), key(b)) })
	return strings.Join(sorted, "")
}
