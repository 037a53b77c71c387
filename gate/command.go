package gate

import (
	"regexp"
	"strings"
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
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
