package ignore

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"provenflow/internal/model/dest"
)

// Rules is mock.ignore as the user wrote it.
type Rules []string

// The most entries, and the longest.
const maxRules, maxRule = 1000, 1000

// Check names the first malformed entry.
func (r Rules) Check() error {
	if len(r) > maxRules {
		return fmt.Errorf("mock.ignore has more than %d entries: use * to join some", maxRules)
	}
	for _, entry := range r {
		if _, err := parse(entry); err != nil {
			return fmt.Errorf("mock.ignore: %.100q %w", entry, err)
		}
	}
	return nil
}

// rule is one entry. It covers the calls that meet all that it has of method, destination and path, or else its statement.
type rule struct {
	text              string
	except            bool
	method            string
	destination, path *regexp.Regexp
	statement         *regexp.Regexp
}

var (
	methods     = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS")
	hostPort    = regexp.MustCompile(`^([\w*][\w.*-]*|\[[0-9a-f:.]+\]):(\d{1,5}|\*)$`)
	plainWord   = regexp.MustCompile(`^[A-Za-z_]+$`)
	hasSubject  = regexp.MustCompile(`[\pL\pN]`)
	errNotEntry = errors.New("is not a destination (host:port, *.host:*, unix:/PATH), a path (/audit/*, POST host:port/audit) or a statement (INSERT INTO audit *)")
)

func parse(entry string) (r rule, err error) {
	r.text = strings.TrimSpace(entry)
	body, except := strings.CutPrefix(r.text, "!")
	first, rest, hasMore := strings.Cut(strings.Join(strings.Fields(body), " "), " ")
	switch r.except = except; {
	case len(entry) > maxRule:
		return r, fmt.Errorf("is longer than %d bytes: end it with *", maxRule)
	case !utf8.ValidString(entry):
		return r, errors.New("is not UTF-8")
	case !hasSubject.MatchString(body):
		return r, errors.New("would cover every call: name a destination, a path or a statement")
	case strings.HasPrefix(first, "unix:"):
		if dest.Canonical(body) == "" {
			return r, errNotEntry
		}
		r.destination = wildcards(strings.TrimSpace(body))
		return r, nil
	case !hasMore:
		return r, r.parseTarget(first)
	case !plainWord.MatchString(first):
		return r, errNotEntry
	}
	// GET and DELETE begin statements too.
	if method := strings.ToUpper(first); slices.Contains(methods, method) && !strings.Contains(rest, " ") {
		if err := r.parseTarget(rest); err == nil && r.path != nil {
			r.method = method
		} else if r.destination, r.path = nil, nil; method != "GET" || strings.HasPrefix(rest, "/") || strings.Contains(rest, "://") {
			return r, cmp.Or(err, errors.New("has a method but no path: add one, such as /*"))
		}
	}
	r.statement = statementPattern(first + " " + rest)
	return r, nil
}

// parseTarget reads host:port, /path or both.
func (r *rule) parseTarget(target string) error {
	host, path, hasPath := strings.Cut(target, "/")
	host = strings.ToLower(host)
	switch {
	case strings.Contains(target, "://"):
		return errors.New("is a URL: write it as host:port/path, such as example.com:443/audit/*")
	case strings.Contains(path, "?"):
		return errors.New("has a query, which is not looked at: leave it out")
	case host == "":
	case !hostPort.MatchString(host):
		return errNotEntry
	default:
		// With stand-ins for the wildcards, so that 127.0.0.1:* becomes localhost:*.
		name, anyPort := strings.CutSuffix(host, ":*")
		if anyPort {
			name += ":1"
		}
		const star = "_any_"
		if host = strings.ReplaceAll(dest.Canonical(strings.ReplaceAll(name, "*", star)), star, "*"); host == "" {
			return errNotEntry
		} else if anyPort {
			host = strings.TrimSuffix(host, "1") + "*"
		}
		r.destination = wildcards(host)
	}
	if hasPath {
		r.path = wildcards("/" + path)
	}
	return nil
}

func wildcards(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`)
}

// statementPattern takes a star that stands alone for whole words, so that "audit *" does not cover audit_trail.
func statementPattern(pattern string) *regexp.Regexp {
	const star = "_any_"
	expression := strings.NewReplacer(" "+star+" ", `\W(?:.*\W)?`, " "+star, `\b.*`, star+" ", `.*\b`, star, `.*`).
		Replace(regexp.QuoteMeta(plainStatement(strings.ReplaceAll(pattern, "*", star))))
	return regexp.MustCompile(`(?s)^` + expression + `$`)
}

// plainStatement is in lower case, with no quoted names, no last semicolon, and spaces only between words.
func plainStatement(text string) string {
	inWord := func(b byte) bool {
		return b == '_' || b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
	}
	var plain []byte
	for word := range strings.FieldsSeq(unquote.Replace(strings.ToLower(text))) {
		if len(plain) > 0 && inWord(plain[len(plain)-1]) && inWord(word[0]) {
			plain = append(plain, ' ')
		}
		plain = append(plain, word...)
	}
	return strings.TrimSuffix(string(plain), ";")
}

var unquote = strings.NewReplacer(`"`, "", "`", "")

func (r rule) covers(c *subject) bool {
	if r.statement != nil {
		if statements := c.statements(); len(statements) > 0 {
			return !slices.ContainsFunc(statements, func(s string) bool { return !r.statement.MatchString(s) })
		}
	}
	return (r.destination != nil || r.path != nil) &&
		(r.destination == nil || r.destination.MatchString(c.Destination)) &&
		(r.path == nil || r.path.MatchString(c.path)) &&
		(r.method == "" || r.method == c.method)
}

// Covering lists the entries that leave calls unchecked.
func (r Rules) Covering() []string {
	return slices.DeleteFunc(slices.Clone(r), func(entry string) bool { return strings.HasPrefix(strings.TrimSpace(entry), "!") })
}
