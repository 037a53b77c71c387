package sensitive

import (
	"slices"
	"strings"
	"unicode"
)

// MinRandom is the length of the shortest text that may look random.
const MinRandom = 12

// IsCommon reports whether a value is made of the words of default passwords.
func IsCommon(value string) bool {
	parts := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(" +_-", r) })
	return !slices.ContainsFunc(parts, func(word string) bool { return !slices.Contains(commonWords, word) })
}

// IsNoValue reports whether text is a placeholder or the name of a type, and so no secret.
func IsNoValue(text string) bool { return slices.Contains(noValues, strings.ToLower(text)) }

// IsData reports whether a value is plainly no credential, though its name says so.
func IsData(name, value string) bool {
	return value == "true" || value == "false" || strings.HasSuffix(strings.ToLower(name), "token") && coin.MatchString(value)
}

// IsPathOrSwitch reports whether a setting says where a credential is, or whether there is one.
func IsPathOrSwitch(value string) bool { return pathOrSwitch.MatchString(value) && !IsBase64Key(value) }

// IsBase64Key tells random base64 from a path, which has far fewer capitals than two in five.
func IsBase64Key(text string) bool {
	return base64Key.MatchString(text) && len(keeping(text, unicode.IsUpper))*6 >= len(text) && LooksRandom(text)
}

// MayBeLogin reports whether bytes of an unknown protocol speak of logging in.
func MayBeLogin(data []byte) bool { return loginWord.Match(data) }

// LooksRandom tells a token from words: it keeps changing between digits and the two cases.
func LooksRandom(text string) bool {
	const digit, lower, upper = 1, 2, 3
	if len(text) < MinRandom || strings.ContainsAny(text, " \n") {
		return false
	}
	changes, last := 0, 0
	for _, c := range []byte(text) {
		class := digit
		switch {
		case isDigit(c):
		case !isLetter(c):
			continue
		case c >= 'a':
			class = lower
		default:
			class = upper
		}
		// A capital that starts a word is no change.
		if last != 0 && class != last && (last != upper || class != lower) {
			changes++
		}
		last = class
	}
	return changes*6 >= min(len(text), 30)
}

var (
	keyWord = re(`^[\w+~-][\w.+=~/-]{15,}$`)
	// A path, a file, a time or a name in camel case may change case as often as a key does.
	nameWord = re(`^[a-z]{3,}/|^\d{8}T\d{6}|\.[a-z][a-z0-9]{1,3}$|^(?:[A-Z]?[a-z]+|[vV]\d+|[._-])+\d{0,4}$|` +
		`^(?:[a-z]{3,}|[A-Z]\d+)?(?:[A-Z][a-z]{2,}\d*){2,}[a-z]?$`)
	plainWords = re(`^[A-Za-z]{1,13}(?:[ ._-][A-Za-z]{1,13})*$`)
	numberPart = re(`[._-]\d{1,3}([._-]|$)`)
	base32     = re(`^(?:(?:[A-Z2-7]{8}){2,}|[A-Z2-7]{26}|[A-Z2-7]{52}|[A-Z2-7]{18,}=+)$`)
)

// LooksLikeKey is the stricter LooksRandom for a value whose name says little.
func LooksLikeKey(text string) bool {
	return len(text) >= 16 && len(text) <= MaxForm && LooksRandom(text) && keyWord.MatchString(text) && !nameWord.MatchString(text)
}

// IsBase32 reports whether text is written as the seed of one-time codes is. It may have too few digits to look random.
func IsBase32(text string) bool { return len(text) >= 16 && base32.MatchString(text) }

// IsConstant reports whether a value is plain words, under a name that has other meanings: "token": "ethereum".
func IsConstant(name, value string) bool {
	return ambiguousName.MatchString(name) && !accessName.MatchString(name) &&
		plainWords.MatchString(value) && !LooksRandom(value) && !secretWord.MatchString(value) && !IsCommon(value)
}

// IsWord reports whether a field named token holds a text token or a design token, such as " the" or color.primary.500, and no credential.
func IsWord(name, value string) bool {
	return strings.EqualFold(name, "token") && (strings.HasPrefix(value, " ") || IsConstant(name, numberPart.ReplaceAllString(value, "$1")))
}

// Unlabelled is a token without the prefix that says what kind it is, such as sk_live_.
func Unlabelled(token string) string { return token[len(label.FindString(token)):] }

// IsHashParameters reports whether a part of a password's hash says how it was made.
func IsHashParameters(part string) bool { return hashParameters.MatchString(part) }

// SAMLSecrets lists the texts in a SAML message that prove it, or say whom it is about.
func SAMLSecrets(xml []byte) (texts []string) {
	for _, match := range samlSecret.FindAllSubmatch(xml, -1) {
		texts = append(texts, string(match[1])+string(match[2]))
	}
	return texts
}
