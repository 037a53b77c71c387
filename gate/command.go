package gate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Shell prints commands that paste into a shell as they are.
type Shell struct {
	Path string // the --path that the user gave, if any
}

// Keploy returns a keploy command.
func (s Shell) Keploy(args ...string) string {
	line := "KEPLOY_PROVEN=1 keploy " + Words(args...)
	if s.Path != "" && s.Path != "." {
		line += " -p " + Words(s.Path)
	}
	return line
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Words quotes each word that a shell would not take as it is.
func Words(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case plainWord.MatchString(word):
			quoted[i] = word
		case !utf8.ValidString(word) || strings.ContainsFunc(word, unprintable):
			quoted[i] = `"$(printf %b ` + quote(escape(word)) + `)"`
		default:
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func unprintable(r rune) bool { return !unicode.IsGraphic(r) }

// escape writes a word for printf %b, so that the command stays one line of plain text.
func escape(word string) string {
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\\' {
			fmt.Fprintf(&escaped, `\0%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// recordFlags are what record calls those flags of test that it has too.
var recordFlags = map[string]string{"-c": "-c", "--container-name": "--container-name", "--delay": "--auto-replay-delay", "--health-url": "--auto-replay-health-url"}

// Command returns a test or record command with args, which are pairs of a flag of test and its value.
func (s Shell) Command(args []string, words ...string) string {
	for pair := range slices.Chunk(args, 2) {
		if words[0] != "record" {
			words = append(words, pair...)
		} else if flag := recordFlags[pair[0]]; flag != "" {
			words = append(append(words, flag), pair[1:]...)
		}
	}
	return s.Keploy(words...)
}
