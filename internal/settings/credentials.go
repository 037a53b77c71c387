package settings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unsetValue stands for a credential whose variable is not set. A replay
// accepts any login, so that is often enough.
const unsetValue = "unset"

const (
	secretName  = `(?i:[\w.-]*(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|signing|secret)[_.-]?key|[_.-](?:key|pass|pwd))|-*\bpass)`
	secretValue = `(?:'(?P<value>[^']+)'|"(?P<value>[^"$]+)"|(?P<value>[^\s'"$;&|()<>\x60-][^\s'";&|()<>\x60]*))`
)

var credentialPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?:(?P<name>\w+)=['"]?)?(?:[\w+]+://[^\s:/@'"]*|\b\w+):(?P<value>[^\s'"$/][^\s'"/]*)@[\w\[]`),
	regexp.MustCompile(`(?P<name>` + secretName + `)=` + secretValue),
	regexp.MustCompile(`(?:^|\s)(?P<name>-` + secretName + `) +` + secretValue),
}

var (
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
	// An expansion holds no credential of its own, even where an inner shell will expand it.
	expansion = regexp.MustCompile(`\$\{[^}]*\}`)
	// A path names where a credential is, and a switch says whether there is one.
	noCredential = regexp.MustCompile(`^(?:\.{0,2}/|~/|(?i:true|false|yes|no|on|off|0|1)$)`)
	// What follows these is a digest or a version, so what is before them is no login.
	noHost    = regexp.MustCompile(`^@(?:sha256:|(?:latest|v?\d+(?:\.\d+){0,2})(?:\s|$))`)
	reference = regexp.MustCompile(`\$\{(\w+):-` + unsetValue + `\}`)
)

type credential struct {
	start, end int
	name       string
}

// WithoutCredentials returns a shell line with each credential in it replaced
// by a reference to an environment variable.
func WithoutCredentials(command string) string {
	quoteAt := quotes(command)
	values := map[string]string{}
	var out strings.Builder
	done := 0
	for _, c := range findCredentials(command) {
		if c.start < done {
			continue
		}
		name, value := c.name, command[c.start:c.end]
		for n := 2; values[name] != "" && values[name] != value; n++ {
			name = c.name + "_" + strconv.Itoa(n)
		}
		values[name] = value
		around := map[byte][2]string{0: {`"`, `"`}, '\'': {`'"`, `"'`}}[quoteAt(c.start)]
		out.WriteString(command[done:c.start] + around[0] + "${" + name + ":-" + unsetValue + "}" + around[1])
		done = c.end
	}
	return out.String() + command[done:]
}

// References lists the variables that WithoutCredentials put in a command.
func References(command string) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(command, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func findCredentials(command string) (found []credential) {
	masked := expansion.ReplaceAllStringFunc(command, func(text string) string { return strings.Repeat("$", len(text)) })
	for i, pattern := range credentialPatterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(masked, -1) {
			var c credential
			for group, kind := range pattern.SubexpNames() {
				if start, end := match[2*group], match[2*group+1]; start >= 0 && kind == "name" {
					c.name = command[start:end]
				} else if start >= 0 && kind == "value" {
					c.start, c.end = start, end
				}
			}
			if i == 0 {
				c.name += "_PASSWORD"
			}
			c.name = strings.TrimLeft(notInName.ReplaceAllString(strings.ToUpper(c.name), "_"), "_0123456789")
			if !noCredential.MatchString(command[c.start:c.end]) && !noHost.MatchString(command[c.end:]) {
				found = append(found, c)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b credential) int { return a.start - b.start })
	return found
}

// quotes returns a function that gives the kind of quote around an offset, or 0.
func quotes(command string) func(offset int) byte {
	var quoted []syntax.Node
	if file, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err == nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			switch node.(type) {
			case *syntax.SglQuoted, *syntax.DblQuoted:
				quoted = append(quoted, node)
			}
			return true
		})
	}
	return func(offset int) byte {
		for _, node := range slices.Backward(quoted) {
			if start := int(node.Pos().Offset()); start < offset && offset < int(node.End().Offset()) {
				return command[start]
			}
		}
		return 0
	}
}
