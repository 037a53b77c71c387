package settings

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"
)

// unsetValue stands for a credential whose variable is not set. A replay
// accepts any login, so that is often enough.
const unsetValue = "unset"

const (
	secretName      = `(?i:[\w.-]*(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|signing|secret)[_.-]?key|[_.-](?:key|pass|pwd))|-*\b(?:pg|db)?pass)`
	secretValue     = `(?:'(?P<value>[^']+)'|"(?P<value>[^"]+)"|(?P<value>[^\s'"$;&|()<>\x60-][^\s'";&|()<>\x60]*))`
	userAndPassword = `(?:'[\w.@-]*:(?P<value>[^']+)'|"[\w.@-]*:(?P<value>[^"]+)"|[\w.@-]*:` + secretValue + `)`
)

var (
	// login is the password of a URL, or of a DSN such as user:password@tcp(host)/db.
	login = regexp.MustCompile(`(?:(?P<name>\w+)=['"]?)?(?:[\w+]+://[^\s:/@'"]*|\b\w+):(?P<value>[^\s'"/]+)@[\w\[/]`)
	named = []*regexp.Regexp{
		regexp.MustCompile(`(?P<name>` + secretName + `)=` + secretValue),
		regexp.MustCompile(`(?:^|\s)(?P<name>-` + secretName + `) +` + secretValue),
	}
	// flagged are the credentials that well-known programs take after a short flag, and those in a header.
	flagged = []*regexp.Regexp{
		flagOf(`mysql\w*|mariadb[\w-]*`, `-p`),
		flagOf(`redis-cli|valkey-cli|redis-benchmark`, `-a *`),
		flagOf(`redis-server|valkey-server`, `--(?:requirepass|masterauth) +`),
		flagOf(`mongo(?:sh|dump|restore|import|export)?|(?:docker|podman|registry) login`, `-p *`),
		regexp.MustCompile(`\bsshpass +-p *` + secretValue),
		flagOf(`sqlcmd|mosquitto_[ps]ub`, `-P *`),
		regexp.MustCompile(`\bcurl\b[^;&|]*? (?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])` + userAndPassword),
		anyLogin,
		regexp.MustCompile(`['"](?P<name>(?i:authorization)|` + secretName + `): *(?:(?i:bearer|basic|token) +)?(?P<value>[^\s'"]+)['"]`),
	}
	anyLogin = regexp.MustCompile(`\s(?:-[ua]|--(?:user|(?:basic-?)?auth))[ =]` + userAndPassword)
	// After such a flag of just any program, a user and a group or a host and a port are no login.
	noPassword = regexp.MustCompile(`^(?:[a-z_-]+|\d+)$`)
	fallback   = regexp.MustCompile(`\$\{(` + secretName + `):?-([^}$]+)\}`)
	word       = regexp.MustCompile(`^(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s'";&|()<>\x60\\])+`)

	innerShell = regexp.MustCompile(`sh +-\w*c +'[^']*$`)
	notInName  = regexp.MustCompile(`[^A-Z0-9]+`)
	reference  = regexp.MustCompile(`\$\{(\w+):-` + unsetValue + `\}`)
	// An expansion holds no credential of its own, even where an inner shell will expand it.
	expansion = regexp.MustCompile(`\$\{[^}]*\}`)
	// A path names where a credential is, and a switch says whether there is one.
	noCredential = regexp.MustCompile(`^(?:\.{0,2}/|~/|['"$]+$|(?i:true|false|yes|no|on|off|0|1)$)|\.(?:pem|key|json|txt|p12|jks)$`)
	// These keys open nothing.
	noSecret = regexp.MustCompile(`(?:SORT|CACHE|PARTITION|PRIMARY|SHARD|ROUTING|PUBLIC)_KEY$`)
	// What follows these is a digest or a version, so what is before them is no login.
	noHost = regexp.MustCompile(`^@(?:sha256:|(?:latest|v?\d+(?:\.\d+){0,2})(?:\s|$))`)
)

// flagOf matches the value of a program's flag. After another flag, as in --name mysql, a word is no program.
func flagOf(programs, flag string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[;&|('"\n] *|(?:^|\s)[^-\s]\S* +)(?:[\w./]*/)?(?:` + programs + `)(?: +[^\s;&|]+)*? +` + flag + secretValue)
}

type credential struct {
	start, end  int
	name, value string
}

// WithoutCredentials returns a shell line with each credential in it replaced
// by a reference to an environment variable.
func WithoutCredentials(command string) string {
	command = fallback.ReplaceAllStringFunc(command, func(text string) string {
		if match := fallback.FindStringSubmatch(text); !noCredential.MatchString(match[2]) {
			return "${" + match[1] + ":-" + unsetValue + "}"
		}
		return text
	})
	quoteAt := quotes(command)
	values := map[string]string{}
	var out strings.Builder
	done := 0
	for _, c := range findCredentials(command, quoteAt) {
		if c.start < done {
			continue
		}
		name, value := c.name, c.value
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

// Environment is ours as NAME=value pairs, with the credentials that a command spells out and the settings in its files.
func Environment(command string) []string {
	variables := append(os.Environ(), fileSettings(command)...)
	for _, c := range findCredentials(command, quotes(command)) {
		variables = append(variables, c.name+"_SECRET="+c.value)
	}
	return variables
}

// References lists the variables that WithoutCredentials put in a command.
func References(command string) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(command, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func findCredentials(command string, quoteAt func(int) byte) (found []credential) {
	masked := expansion.ReplaceAllStringFunc(command, func(text string) string { return strings.Repeat("$", len(text)) })
	for _, pattern := range slices.Concat([]*regexp.Regexp{login}, named, flagged) {
		for _, match := range pattern.FindAllStringSubmatchIndex(masked, -1) {
			c, nameAt := credentialOf(pattern, match, command)
			if noCredential.MatchString(masked[c.start:c.end]) || noSecret.MatchString(c.name) || noHost.MatchString(command[c.end:]) {
				continue
			}
			if pattern == anyLogin && noPassword.MatchString(c.value) {
				continue
			}
			// Between single quotes a $ is text, unless an inner shell is to read it.
			if masked[c.start] == '$' && (quoteAt(c.start) != '\'' || innerShell.MatchString(command[:c.start])) {
				continue
			}
			if pattern != login && quoteAt(nameAt) == 0 && (nameAt == 0 || command[nameAt-1] == ' ') {
				// The value is a whole word, which may be quoted in several pieces.
				c.start = len(strings.TrimRight(command[:c.start], `'"`))
				c.end = max(c.end, c.start+len(word.FindString(command[c.start:])))
				if words, _ := shell.Fields(command[c.start:c.end], nil); len(words) == 1 {
					c.value = words[0]
				}
			}
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b credential) int { return a.start - b.start })
	return found
}

func credentialOf(pattern *regexp.Regexp, match []int, command string) (c credential, nameAt int) {
	for group, kind := range pattern.SubexpNames() {
		if start, end := match[2*group], match[2*group+1]; start >= 0 && kind == "name" {
			c.name, nameAt = command[start:end], start
		} else if start >= 0 && kind == "value" {
			c.start, c.end, c.value = start, end, command[start:end]
		}
	}
	if c.name == "" && pattern != login { // the word that holds it stands for a name
		before := strings.TrimRight(command[:c.start], `'" `)
		if nameAt = strings.LastIndexByte(before, ' ') + 1; strings.HasSuffix(before, ":") && strings.ContainsAny(before[nameAt:], `'"`) {
			nameAt = c.start // inside the quotes of 'user:password'
		}
	}
	if pattern == login || c.name == "" {
		c.name += "_PASSWORD"
	}
	c.name = strings.TrimLeft(notInName.ReplaceAllString(strings.ToUpper(c.name), "_"), "_0123456789")
	return c, nameAt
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
