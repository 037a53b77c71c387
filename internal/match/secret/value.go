package secret

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"provenflow/internal/model/sensitive"
)

// reach is where a known value is replaced.
type reach int

const (
	namedField  reach = iota // "admin" or "1234" elsewhere is another thing
	wholeValue               // a word may be part of a table's name, or of a sentence
	wholeNumber              // a code of six digits may be part of a longer number
	everywhere
)

const (
	minSecret     = 3
	minEverywhere = 6
)

func reachOf(value string) reach {
	switch {
	case len(value) >= minEverywhere && len(value) < 9 && strings.Trim(value, "0123456789") == "" && !isGuessable(value):
		return wholeNumber
	case len(value) < minEverywhere, len(value) < 9 && strings.Trim(value, "0123456789.-") == "", sensitive.IsCommon(value):
		return namedField
	case len(value) < sensitive.MinRandom && strings.Trim(value[1:], "abcdefghijklmnopqrstuvwxyz_-") == "" && isLetter(value[0]):
		return wholeValue
	}
	return everywhere
}

// isGuessable reports whether a number is one that people make up, and so may as well be an amount or an id.
func isGuessable(number string) bool {
	return strings.Contains("01234567890 9876543210", number) || strings.HasSuffix(number, "000") || strings.Contains(number, "0000") || strings.Trim(number, number[:2]) == ""
}

// isValue reports whether text can be a secret at all.
func isValue(text string) bool {
	return len(text) >= minSecret && !sensitive.IsNoValue(text) && !strings.Contains(text, sensitive.Masked) && strings.ContainsFunc(text, isReplaced)
}

var (
	digest     = regexp.MustCompile(`^(?:[0-9a-f]{24}|[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})$`)
	shortToken = regexp.MustCompile(`^[[:alnum:]]{8,}$`)
	uuid       = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

var (
	asciiClasses  = []string{"0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
	hexClasses    = []string{"0123456789", "abcdef", "ABCDEF"}
	base32Classes = []string{"234567", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
)

func isReplaced(r rune) bool { return r <= 0xffff && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// standInFor draws a value of the same shape: each letter and digit becomes any of its kind.
func standInFor(value string, rng *rand.Rand) string {
	classes := asciiClasses
	if len(value) >= sensitive.MinRandom && strings.Trim(value, "0123456789abcdefABCDEF-") == "" {
		classes = hexClasses
	} else if sensitive.IsBase32(strings.ToUpper(value)) && (value == strings.ToUpper(value) || value == strings.ToLower(value)) {
		classes = base32Classes
	}
	standIn, isUUID := []byte(value), uuid.MatchString(value)
	for at, r := range value {
		class := slices.IndexFunc(classes, func(class string) bool { return strings.ContainsRune(class, r) })
		switch {
		case !isReplaced(r), isUUID && (at == 14 || at == 19): // a UUID's version and variant
		case at >= 16 && strings.HasPrefix(value[at+1:], "="): // strict base64 wants its spare bits zero
		case class < 0:
			utf8.EncodeRune(standIn[at:], letterLike(r, rng))
		case at == 0 && class == 0: // it may be a number
			nonZero := strings.TrimPrefix(classes[0], "0")
			standIn[at] = nonZero[rng.IntN(len(nonZero))]
		default:
			standIn[at] = classes[class][rng.IntN(len(classes[class]))]
		}
	}
	return string(standIn)
}

// letterLike draws a letter of r's script and case, which is as long in UTF-8.
func letterLike(r rune, rng *rand.Rand) rune {
	for {
		if other := r&^0x7f | rng.Int32N(0x80); isReplaced(other) && unicode.IsUpper(other) == unicode.IsUpper(r) {
			return other
		}
	}
}
