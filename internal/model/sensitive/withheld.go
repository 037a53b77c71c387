package sensitive

import (
	"slices"
	"strings"
	"unicode"
)

// Withholding says whether a call's header or query parameter is the app's own credential, of which only the presence is stored.
type Withholding uint8

// The zero Withholding says that the value is no credential, and is stored.
const (
	IfRandom Withholding = iota + 1
	Always               // unless the value is plainly data
)

// WithholdingOf is what the name of a header or query parameter says.
func WithholdingOf(name string) Withholding {
	whole := keeping(name, unicode.IsLetter)
	for i := range byName {
		if r := &byName[i]; r.withheld != 0 && r.fits(name, whole) {
			return r.withheld
		}
	}
	return 0
}

var (
	hasWord = re(`[a-z]{3}`)
	keyForm = re(`^[\w.+=-]{16,}$`)
	// wordsForm is a name, such as Q1_Report-2027.pdf.
	wordsForm = re(`^(?:[A-Z]?[a-z]{1,15}|[A-Za-z]\d{1,2}|\d{4})(?:[._-](?:[A-Z]?[a-z]{1,15}|[A-Za-z]\d{1,2}|\d{1,8}))+$`)
)

// IsWithheld reports whether a header or query parameter carries a credential.
func IsWithheld(name, value string) bool {
	switch WithholdingOf(name) {
	case IfRandom:
		return keyForm.MatchString(value) && !(wordsForm.MatchString(value) && hasWord.MatchString(value))
	case Always:
		return !IsData(name, value)
	}
	return false
}

// IsScheme reports whether the first word of a credential only says what kind it is.
func IsScheme(word string) bool { return slices.Contains(schemes, strings.ToLower(word)) }

// Masked stands in a request for a credential, which is never stored.
const Masked = "[masked]"

// Missing reports whether text is what a program prints in place of a value that it lacks.
func Missing(text string) bool {
	switch text {
	case "undefined", "null", "None", "nil", "<nil>", "NaN", "[object Object]", "[object Promise]":
		return true
	}
	return false
}

// Mask reduces a credential to its presence and scheme.
func Mask(value string) string {
	scheme, rest, _ := strings.Cut(value, " ")
	switch known := IsScheme(scheme); {
	case value == "" || Missing(value) || known && (rest == "" || Missing(rest)):
		return value
	case known:
		return scheme + " " + Masked
	}
	return Masked
}
