package sensitive

import (
	"crypto/sha256"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cosmos/go-bip39"
)

// Shape is a kind of secret that does not look random, and that an app may check before it uses it.
type Shape struct {
	Name string
	// Personal says that it is data about someone, and no key that an app may have of its own.
	Personal bool

	pattern    *regexp.Regexp
	shortest   int
	check      func(value string) bool // a stand-in passes it if the value does, and only then
	head, tail int                     // how many letters and digits a stand-in keeps at each end
}

// Fits reports whether a value has the shape, which may be nil.
func (s *Shape) Fits(value []byte) bool {
	const longest = 512
	return s != nil && len(value) >= s.shortest && len(value) <= longest && s.pattern.Match(value)
}

// isShape reports whether a shape is called so.
func isShape(name string) bool {
	return slices.ContainsFunc(shapes, func(s *Shape) bool { return s.Name == name })
}

// ShapeOf is the shape whose check a value passes, for one that stands under a name which does not say.
func ShapeOf(value string) *Shape {
	for _, s := range []*Shape{phrase, iban} {
		if s.Fits([]byte(value)) && s.check(value) {
			return s
		}
	}
	if found, ok := number("", []byte(value), 0, len(value)-len(strings.TrimLeft(value, digits))); ok && found.End == len(value) {
		return found.Shape
	}
	return nil
}

// Compact is a value without the spaces and dashes that group it.
func Compact(value string) string {
	return strings.Map(func(r rune) rune {
		if !isAlnum(r) {
			return -1
		}
		return r
	}, value)
}

// Grouped reports whether the shape is one value however its characters are grouped.
func (s *Shape) Grouped() bool { return s != nil && s != phrase }

// StandIn draws a value that an app's checks treat as they do this one. scramble draws any of its form.
func (s *Shape) StandIn(value string, random *rand.Rand, scramble func(string) string) string {
	if s == phrase {
		if standIn, ok := otherWords(value, random); ok {
			return standIn
		}
	}
	if s.check == nil || s == phrase {
		return scramble(value)
	}
	var places []int
	for at := range len(value) {
		if isLetter(value[at]) || isDigit(value[at]) {
			places = append(places, at)
		}
	}
	const fewestDrawn = 6
	end := len(places) - s.tail
	from, to := places[max(0, min(s.head, end-fewestDrawn))], places[end-1]+1
	for valid := s.check(value); ; {
		if standIn := value[:from] + scramble(value[from:to]) + value[to:]; s.check(standIn) == valid {
			return standIn
		}
	}
}

func checksLuhn(value string) bool {
	sum := 0
	number := Compact(value)
	for i := range len(number) {
		digit := int(number[len(number)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}

// checksMod97 is ISO 13616's check. A stand-in keeps the check digits, so national checks that are also mod 97 hold too.
func checksMod97(value string) bool {
	rest, number := 0, strings.ToUpper(Compact(value))
	for _, c := range []byte(number[4:] + number[:4]) {
		if isDigit(c) {
			rest = (rest*10 + int(c-'0')) % 97
		} else {
			rest = (rest*100 + int(c-'A') + 10) % 97
		}
	}
	return rest == 1
}

func isIssuableSSN(value string) bool {
	n := Compact(value)
	return n[:3] != "000" && n[:3] != "666" && n[0] != '9' && n[3:5] != "00" && n[5:] != "0000"
}

func wordsOf(phrase string) []string {
	return strings.FieldsFunc(phrase, func(r rune) bool { return !unicode.IsLetter(r) })
}

func checksWords(value string) bool { return checksBIP39(wordsOf(value)) }

// checksBIP39 reports whether the last bits of the words, eleven to each, start the SHA-256 of the others.
func checksBIP39(phrase []string) bool {
	if len(phrase)%3 != 0 || len(phrase) < FewestWords || len(phrase) > 24 {
		return false
	}
	data := make([]byte, 33)
	for i, word := range phrase {
		index, ok := bip39.ReverseWordMap[strings.ToLower(word)]
		if !ok {
			return false
		}
		for bit := range 11 {
			at := i*11 + bit
			data[at/8] |= byte(index>>(10-bit)&1) << (7 - at%8)
		}
	}
	size, spare := len(phrase)*4/3, 8-len(phrase)/3
	return sha256.Sum256(data[:size])[0]>>spare == data[size]>>spare
}

// otherWords replaces each word of BIP 39's English list by one that is as long.
func otherWords(value string, random *rand.Rand) (standIn string, ok bool) {
	phrase := wordsOf(value)
	if slices.ContainsFunc(phrase, func(word string) bool { return !isListedWord(word) }) {
		return "", false
	}
	drawn := make([]string, len(phrase))
	for valid := checksBIP39(phrase); drawn[0] == "" || checksBIP39(drawn) != valid; {
		for i, word := range phrase {
			for drawn[i] = ""; len(drawn[i]) != len(word); {
				drawn[i] = bip39.WordList[random.IntN(len(bip39.WordList))]
			}
		}
	}
	for i, word := range phrase {
		before, rest, _ := strings.Cut(value, word)
		standIn, value = standIn+before+inCaseOf(word, drawn[i]), rest
	}
	return standIn + value, true
}

// inCaseOf gives a word capitals where its model has them.
func inCaseOf(model, word string) string {
	cased := []byte(word)
	for i := range cased {
		if model[i] <= 'Z' {
			cased[i] -= 'a' - 'A'
		}
	}
	return string(cased)
}

func isListedWord(word string) bool {
	_, ok := bip39.ReverseWordMap[strings.ToLower(word)]
	return ok
}
