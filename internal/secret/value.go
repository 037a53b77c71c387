package secret

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"provenflow/internal/wire"
)

// reach is where a known value is replaced.
type reach int

const (
	namedField reach = iota // "admin" or "1234" elsewhere is another thing
	wholeValue              // a word may be part of a table's name, or of a sentence
	everywhere
)

const (
	minSecret     = 3
	minEverywhere = 6
	minRandom     = 12
)

// commonWords make up default passwords, and the wrong ones that people try.
var commonWords = strings.Fields(`a access admin administrator an api app auth bad change changeme correct database db default demo dev
	development dummy example expired fake guest incorrect invalid key local localhost me mongo mongodb my mysql new no not old pass passwd
	password postgres postgresql production public redis root secret short some test testing the token unknown unset user valid weak wrong`)

// noValues say that there is no secret, or what kind it is.
var noValues = strings.Fields(`null nil none true false undefined yes required optional missing enabled disabled string basic bearer
	[redacted] redacted [filtered]`)

func isCommon(value string) bool {
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(" +_-", r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(commonWords, word) })
}

func reachOf(value string) reach {
	switch {
	case len(value) < minEverywhere, len(value) < 9 && strings.Trim(value, "0123456789.-") == "", isCommon(value):
		return namedField
	case len(value) < minRandom && strings.Trim(value[1:], "abcdefghijklmnopqrstuvwxyz_-") == "" && isLetter(value[0]):
		return wholeValue
	}
	return everywhere
}

// isValue reports whether text can be a secret at all.
func isValue(text string) bool {
	return len(text) >= minSecret && !slices.Contains(noValues, strings.ToLower(text)) && !strings.Contains(text, wire.Masked) && strings.ContainsFunc(text, isReplaced)
}

// looksRandom tells a token from words: it keeps changing between digits and the two cases.
func looksRandom(text string) bool {
	if len(text) < minRandom || strings.ContainsAny(text, " \n") {
		return false
	}
	changes, last := 0, -1
	for _, r := range text {
		if class := slices.IndexFunc(asciiClasses, func(class string) bool { return strings.ContainsRune(class, r) }); class >= 0 {
			// A capital that starts a word is no change.
			if last >= 0 && class != last && (last != 2 || class != 1) {
				changes++
			}
			last = class
		}
	}
	return changes*6 >= min(len(text), 30)
}

var (
	keyWord = regexp.MustCompile(`^[\w+~-][\w.+=~/-]{15,}$`)
	// A path, a file, a time or a name in camel case may change case as often as a key does.
	nameWord = regexp.MustCompile(`^[a-z]{3,}/|^\d{8}T\d{6}|\.[a-z][a-z0-9]{1,3}$|^(?:[A-Z]?[a-z]+|[vV]\d+|[._-])+\d{0,4}$|` +
		`^(?:[a-z]{3,}|[A-Z]\d+)?(?:[A-Z][a-z]{2,}\d*){2,}[a-z]?$`)
	digest = regexp.MustCompile(`^(?:[0-9a-f]{24}|[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})$`)

	plainWords    = regexp.MustCompile(`^[A-Za-z]{1,13}(?:[ ._-][A-Za-z]{1,13})*$`)
	numberPart    = regexp.MustCompile(`[._-]\d{1,3}([._-]|$)`)
	secretWord    = regexp.MustCompile(`(?i)token|secret|key|pass|bearer|basic`)
	ambiguousName = regexp.MustCompile(`(?i)token$|^(?:secret|credentials?|authorization|authentication)$`)
	accessToken   = regexp.MustCompile(`(?i)access|api|auth.*token|bearer|refresh|private|secret.*token`)
)

// looksLikeKey is the stricter looksRandom for a value whose name says little.
func looksLikeKey(text string) bool {
	return len(text) >= 16 && len(text) <= maxForm && looksRandom(text) && keyWord.MatchString(text) && !nameWord.MatchString(text)
}

// isConstant reports whether a value is plain words, under a name that has other meanings: "token": "ethereum".
func isConstant(name, value string) bool {
	return ambiguousName.MatchString(name) && !accessToken.MatchString(name) &&
		plainWords.MatchString(value) && !looksRandom(value) && !secretWord.MatchString(value) && !isCommon(value)
}

// isWord reports whether a token is one of a text or a design, as in " the" or color.primary.500.
func isWord(name, value string) bool {
	return strings.EqualFold(name, "token") && (strings.HasPrefix(value, " ") || isConstant(name, numberPart.ReplaceAllString(value, "$1")))
}

var (
	// label is the start of a token that says what kind it is.
	label      = regexp.MustCompile(`^(?:(?:[a-z]{2,10}[_-]){1,2}|AKIA|ASIA|AIza)`)
	shortToken = regexp.MustCompile(`^[[:alnum:]]{8,}$`)
	uuid       = regexp.MustCompile(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// secretParts leaves out of a token what an app reads in it, or puts before each:
// a JWT's header and claims, a hash's parameters, a time, a prefix such as sk_live_.
func secretParts(token string) (parts []string) {
	if rest := token[len(label.FindString(token)):]; shortToken.MatchString(rest) && strings.ContainsAny(rest, "0123456789") && reachOf(rest) == everywhere {
		return []string{rest}
	}
	for part := range strings.FieldsFuncSeq(token, func(r rune) bool { return strings.ContainsRune(".:|$", r) }) {
		if rest := part[len(label.FindString(part)):]; len(rest) >= 16 && looksRandom(rest) && !uuid.MatchString(part) {
			part = rest
		}
		if len(part) >= 8 && !strings.HasPrefix(part, "eyJ") && strings.Trim(part, "0123456789") != "" && !hashParameters.MatchString(part) {
			parts = append(parts, part)
		}
	}
	if strings.Contains(token, " ") || !slices.ContainsFunc(parts, func(part string) bool { return len(part) >= 16 && looksRandom(part) }) {
		return []string{token}
	}
	return parts
}

var randomRun = regexp.MustCompile(`[\w+-]{16,}`)

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

// encodedObject opens a session that is JSON in base64, perhaps with "--" and a signature.
// An app reads its fields, so only what is random in it is secret.
func encodedObject(token string) (object []byte, signature string, ok bool) {
	if !strings.HasPrefix(token, "eyJ") {
		return nil, "", false
	}
	encoded, signature, _ := strings.Cut(token, "--")
	object, err := base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(encoded))
	return object, signature, err == nil && json.Valid(object)
}

var hashParameters = regexp.MustCompile(`^(?:argon2|pbkdf2|bcrypt|scrypt|m=\d+,)[\w,=-]{0,16}$`)

var (
	asciiClasses = []string{"0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
	hexClasses   = []string{"0123456789", "abcdef", "ABCDEF"}
)

func isReplaced(r rune) bool { return r <= 0xffff && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// standInFor draws a value of the same shape: each letter and digit becomes any of its kind.
func standInFor(value string, dice *rand.Rand) string {
	classes := asciiClasses
	if len(value) >= minRandom && strings.Trim(value, "0123456789abcdefABCDEF-") == "" {
		classes = hexClasses
	}
	standIn, isUUID := []byte(value), uuid.MatchString(value)
	for at, r := range value {
		class := slices.IndexFunc(classes, func(class string) bool { return strings.ContainsRune(class, r) })
		switch {
		case !isReplaced(r), isUUID && (at == 14 || at == 19): // a UUID's version and variant
		case at >= 16 && strings.HasPrefix(value[at+1:], "="): // strict base64 wants its spare bits zero
		case class < 0:
			utf8.EncodeRune(standIn[at:], neighbour(r, dice))
		case at == 0 && class == 0: // it may be a number
			standIn[at] = '1' + byte(dice.IntN(9))
		default:
			standIn[at] = classes[class][dice.IntN(len(classes[class]))]
		}
	}
	return string(standIn)
}

// neighbour draws a letter of r's script and case, which is as long in UTF-8.
func neighbour(r rune, dice *rand.Rand) rune {
	for {
		if other := r&^0x7f | dice.Int32N(0x80); isReplaced(other) && unicode.IsUpper(other) == unicode.IsUpper(r) {
			return other
		}
	}
}
