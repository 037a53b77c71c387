package settings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"provenflow/internal/model/sensitive"
)

// unsetValue stands for a credential whose variable is not set. A replay
// accepts any login, so that is often enough.
const unsetValue = "unset"

const (
	secretValue = `(?:\$'(?P<value>(?:\\.|[^'\\])+)'|'(?P<value>[^']+)'|\$?"(?P<value>[^"]+)"|(?P<value>(?:\\.|[^\s'"$;&|()<>\x60\\-])[^\s'";&|()<>\x60]*))`
	// After a space, such a word would be the next flag.
	dashedValue     = `(?P<value>-[^\s'";&|()<>\x60]+)`
	assigned        = `(?:(?P<name>\w+)=(?:\$?['"])?)?`
	userAndPassword = `(?:\$?'[\w.@-]*:(?P<value>[^']+)'|"[\w.@-]*:(?P<value>[^"]+)"|[\w.@-]*:` + secretValue + `)`
)

var (
	// logins are the password of a URL, or of a DSN such as user:password@tcp(host)/db. The last two have a raw slash.
	logins = []*regexp.Regexp{
		regexp.MustCompile(assigned + `(?:[\w+]+://[^\s:/@'"]*|\b\w+):(?P<value>[^\s'"/]+)@[\w\[/]`),
		regexp.MustCompile(assigned + `[\w+]+://[^\s:/@'"\[]*:(?P<value>[^\s'"/@]*/[^\s'"@]*(?:@[^\s'"/?@,]*)*)@[\w\[]`),
		regexp.MustCompile(assigned + `\b\w+:(?P<value>/?[^\s'"/][^\s'"]*)@(?:tcp|unix)\(`),
	}
	// What looks like such a password may be a port, and then a web address's path, a query or another URL.
	portAndPath = regexp.MustCompile(`^(?:\w+=\$?['"]?)?(?:(?:https?|wss?|file|docker|oci)://[^:]*:\d{0,5}[/?#]|[\w+]+://[^:]*:\d{1,5}(?:[,;?]|/[^@]*[?;]))`)
	// flagged are the credentials that well-known programs take after a short flag.
	flagged = append(flagsOfPrograms(),
		regexp.MustCompile(`\bsshpass +-p *`+secretValue),
		regexp.MustCompile(`\bcurl\b[^;&|]*? (?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])`+userAndPassword),
		anyLogin,
	)
	anyLogin = regexp.MustCompile(`\s(?:-[ua]|--(?:user|(?:basic-?)?auth))[ =]` + userAndPassword)
	// After such a flag of just any program, a user and a group or a host and a port are no login.
	noPassword = regexp.MustCompile(`^(?:[a-z_-]+|\d+)$`)
	fallback   = regexp.MustCompile(`(?:([\w.-]+)="?)?\$\{(\w+):?[-=]([^}$]+)\}`)
	anyName    = regexp.MustCompile(`[\w.-]+`)
	word       = regexp.MustCompile(`^(?:\\.|\$'(?:\\.|[^'\\])*'|'[^']*'|"(?:\\.|[^"\\])*"|[^\s'";&|()<>\x60\\])+`)

	innerShell = regexp.MustCompile(`sh +-\w*c +'[^']*$`)
	notInName  = regexp.MustCompile(`[^A-Z0-9]+`)
	reference  = regexp.MustCompile(`\$\{(\w+):?[-=]` + unsetValue + `\}`)
	// An expansion holds no credential of its own, even where an inner shell will expand it.
	// Its default may hold one.
	expansion = regexp.MustCompile(`\$\{\w+:?[-=]` + unsetValue + `\}|\$\{\w+:?[-=]|\$\{[^}]*\}`)
	// owners match the variable, or else the flag, whose value a text ends in, and the start of that value.
	owners = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[\s'"]|--env=)(\w+)=['"]?((?:Bearer |Basic )?\S*)$`),
		regexp.MustCompile(`(?:^|[\s'"])(-[\w.-]+)(?:=| +)['"]?((?:Bearer |Basic )?\S*)$`),
	}
	// A setting's URL may have a key for a segment of its path.
	urlPath = regexp.MustCompile(`(?:=|\s--[\w.-]+ +)['"]?https?://[^\s'"/]+(/[\w.+=~/-]+)`)
	// What follows these is a digest or a version, so what is before them is no login.
	noHost = regexp.MustCompile(`^@(?:sha256:|(?:latest|v?\d+(?:\.\d+){0,2})(?:\s|$))`)
)

// flagsOfPrograms matches the value of each program's flag. After another flag, as in --name mysql, a word is no program.
func flagsOfPrograms() (patterns []*regexp.Regexp) {
	for _, r := range sensitive.ByFlag {
		patterns = append(patterns, regexp.MustCompile(`(?:^|[;&|('"\n] *|(?:^|\s)[^-\s]\S* +)(?:[\w./]*/)?(?:`+r.Programs+`)(?: +[^\s;&|]+)*? +`+r.Flag+secretValue))
	}
	return patterns
}

type credential struct {
	start, end  int
	name, value string
	shaped      bool // it is known by its shape under this very name
}

// fieldOf classifies a name in a command, where app.key is as much a flag as --app.key.
func fieldOf(names *sensitive.Names, name string) sensitive.Field {
	f := names.Setting(name)
	if flag := names.Setting("--" + name); !f.Public && strings.ContainsAny(name, ".-") && flag.Outranks(f) {
		return flag
	}
	return f
}

func isCredential(f sensitive.Field, value string) bool {
	return !sensitive.IsPathOrSwitch(value) && !sensitive.IsNoValue(value) &&
		(f.Kind >= sensitive.Token || f.Shape.Fits([]byte(value)) || f.Kind == sensitive.Doubtful && slices.ContainsFunc(strings.Split(value, ","), sensitive.LooksLikeKey))
}

// WithoutCredentials returns a shell line with each credential in it replaced
// by a reference to an environment variable.
func (s *Settings) WithoutCredentials(command string) string {
	names := sensitive.NewNames(&s.Secrets)
	command = fallback.ReplaceAllStringFunc(command, func(text string) string {
		match := fallback.FindStringSubmatch(text)
		outer, inner, value := fieldOf(names, match[1]), fieldOf(names, match[2]), match[3]
		if !outer.Public && !inner.Public && value != unsetValue && (isCredential(outer, value) || isCredential(inner, value)) {
			return strings.TrimSuffix(text, value+"}") + unsetValue + "}"
		}
		return text
	})
	quoteAt := quotes(command)
	values := map[string]string{}
	var out strings.Builder
	done := 0
	for _, c := range findCredentials(names, command, quoteAt) {
		if c.start < done {
			continue
		}
		name, value := c.name, c.value
		for n := 2; values[name] != "" && values[name] != value; n++ {
			name = c.name + "_" + strconv.Itoa(n)
		}
		values[name] = value
		around := map[byte][2]string{0: {`"`, `"`}, '\'': {`'"`, `"'`}, '$': {`'"`, `"$'`}}[quoteAt(c.start)]
		out.WriteString(command[done:c.start] + around[0] + "${" + name + ":-" + unsetValue + "}" + around[1])
		done = c.end
	}
	return out.String() + command[done:]
}

// Environment is ours as NAME=value pairs, with the credentials that a command spells out and the settings in its files.
func (s *Settings) Environment(command string) []string {
	variables := s.env.With(fileSettings(s.env, command)...).Vars
	for _, c := range findCredentials(sensitive.NewNames(&s.Secrets), command, quotes(command)) {
		if !c.shaped {
			c.name += "_SECRET"
		}
		variables = append(variables, c.name+"="+c.value)
	}
	return variables
}

// OfApp lists, as NAME=value, what an app may take its keys from. A later one counts before an earlier one.
func (s *Settings) OfApp(command string) (settings []string) {
	for _, file := range slices.DeleteFunc(configFiles(s.env, command), template.MatchString) {
		settings = append(settings, settingsIn(s.env.Abs(file))...)
	}
	settings = append(settings, s.env.Vars...)
	for _, c := range findCredentials(sensitive.NewNames(&s.Secrets), command, quotes(command)) {
		settings = append(settings, c.name+"="+c.value)
	}
	for i, pair := range settings {
		if name, file, _ := strings.Cut(pair, "="); keyFile.MatchString(name) {
			settings[i] = name + "=" + strings.TrimSpace(readSmall(s.env.Abs(file)))
		}
	}
	return slices.DeleteFunc(settings, placeholder.MatchString)
}

// References lists the variables that WithoutCredentials put in a command.
func References(command string) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(command, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// namedIn matches the values of those names in a command that tell of a secret: NAME=value, --name value and 'Name: value'.
func namedIn(names *sensitive.Names, command string) []*regexp.Regexp {
	var telling []string
	for _, name := range anyName.FindAllString(command, -1) {
		if f := fieldOf(names, name); f.Kind > sensitive.Vague || f.Shape != nil {
			telling = append(telling, regexp.QuoteMeta(name))
		}
	}
	if len(telling) == 0 {
		return nil
	}
	name := `(?P<name>` + strings.Join(telling, "|") + `)`
	return []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[^\w.-])` + name + `=(?:` + secretValue + `|` + dashedValue + `)`),
		regexp.MustCompile(`(?:^|\s)\B` + name + `(?:[ \t]|\\\n)+` + secretValue),
		regexp.MustCompile(`['"]` + name + `: *(?:(?i:bearer|basic|token) +)?(?P<value>[^\s'"]+)['"]`),
		regexp.MustCompile(`"` + name + `\\?": *\\?"(?P<value>[^"\\]+)`), // in JSON
	}
}

func findCredentials(names *sensitive.Names, command string, quoteAt func(int) byte) (found []credential) {
	masked := expansion.ReplaceAllStringFunc(command, func(text string) string { return strings.Repeat("$", len(text)) })
	// Between single quotes a $ is text, unless an inner shell is to read it.
	expands := func(at int) bool {
		return masked[at] == '$' && (quoteAt(at) != '\'' && quoteAt(at) != '$' || innerShell.MatchString(command[:at]))
	}
	named := namedIn(names, masked)
	for _, pattern := range slices.Concat(logins, named, flagged) {
		isLogin := slices.Contains(logins, pattern)
		for _, match := range pattern.FindAllStringSubmatchIndex(masked, -1) {
			c, nameAt := credentialOf(pattern, match, command)
			f := sensitive.As(c.name, sensitive.Password)
			if spelled := fieldOf(names, c.name); spelled.Public || slices.Contains(named, pattern) {
				f = spelled
			}
			slashed := isLogin && strings.Contains(c.value, "/") // which there makes no path
			if slashed && portAndPath.MatchString(masked[match[0]:]) {
				continue
			}
			if !isCredential(f, c.value) && (!slashed || f.Public) || strings.Trim(masked[c.start:c.end], `'"$`) == "" || expands(c.start) || noHost.MatchString(command[c.end:]) {
				continue
			}
			if isLogin || c.name == "" {
				c.name += "_PASSWORD"
			}
			c.name, c.shaped = variableName(c.name), f.Shape.Fits([]byte(c.value))
			if pattern == anyLogin && noPassword.MatchString(c.value) {
				continue
			}
			if !isLogin && quoteAt(nameAt) == 0 && (nameAt == 0 || command[nameAt-1] == ' ') {
				// The value is a whole word, which may be quoted in several pieces.
				if c.start = len(strings.TrimRight(command[:c.start], `'"`)); quoteAt(c.start) != 0 && command[c.start-1] == '$' {
					c.start--
				}
				c.end = max(c.end, c.start+len(word.FindString(command[c.start:])))
				if words, _ := shell.Fields(command[c.start:c.end], nil); len(words) == 1 {
					c.value = words[0]
				}
			}
			found = append(found, c)
		}
	}
	found = append(found, slices.DeleteFunc(unnamed(names, masked), func(c credential) bool { return expands(c.start) })...)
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
	if c.name == "" && !slices.Contains(logins, pattern) { // the word that holds it stands for a name
		before := strings.TrimRight(command[:c.start], `'" `)
		if nameAt = strings.LastIndexByte(before, ' ') + 1; strings.HasSuffix(before, ":") && strings.ContainsAny(before[nameAt:], `'"`) {
			nameAt = c.start // inside the quotes of 'user:password'
		}
	}
	return c, nameAt
}

func variableName(name string) string {
	return strings.TrimLeft(notInName.ReplaceAllString(strings.ToUpper(name), "_"), "_0123456789")
}

// unnamed finds the credentials that are known by their form. Of a URL only the key is taken, so that the app can still read it.
func unnamed(names *sensitive.Names, command string) (found []credential) {
	add := func(start, end int, f sensitive.Field) {
		c := credential{start, end, f.Name, command[start:end], f.Shape != nil}
		for _, owner := range owners {
			if match := owner.FindStringSubmatch(command[:start]); match != nil {
				if names.Setting(match[1]).Public {
					return
				}
				if c.name = match[1]; match[2] != "" || c.name[0] == '-' { // --user is not $USER
					c.name += "_KEY"
				}
				break
			}
		}
		c.name = variableName(c.name)
		found = append(found, c)
	}
	sensitive.Forms("", []byte(command), func(f sensitive.Find) {
		if scheme, _, ok := strings.Cut(command[f.From:f.To], " "); ok && sensitive.IsScheme(scheme) {
			f.From += len(scheme) + 1
		}
		if f.Kind != sensitive.Password { // which logins find
			add(f.From, f.To, f.Field)
		}
	})
	for _, match := range urlPath.FindAllStringSubmatchIndex(command, -1) {
		at := match[2]
		for segment := range strings.SplitSeq(command[at:match[3]], "/") {
			if sensitive.LooksLikeKey(segment) {
				add(at, at+len(segment), sensitive.As("key", sensitive.Token))
			}
			at += len(segment) + 1
		}
	}
	return found
}

// quotes returns a function that gives the kind of quote around an offset, or 0. That of $'…' is '$'.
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
				if _, double := node.(*syntax.DblQuoted); double {
					return '"'
				}
				return command[start]
			}
		}
		return 0
	}
}
