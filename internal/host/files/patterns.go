package files

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// patternList matches names as the lines of a .gitignore do: the last that matches a file, or a folder
// above it, decides. Those that start with "~/" or "//" are about files outside the project.
type patternList []pattern

type pattern struct {
	glob     string
	anywhere bool // it has no slash, so it may match any one part of a name
	negated  bool
}

func patterns(list string) (p patternList) {
	for line := range strings.FieldsSeq(list) {
		p = append(p, parsePattern(line))
	}
	return p
}

func parsePattern(line string) (p pattern) {
	line, p.negated = strings.CutPrefix(line, "!")
	line = strings.TrimSuffix(line, "/")
	p.glob, p.anywhere = strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/"), !strings.Contains(line, "/") && line != "~"
	return p
}

// userPatterns reads those of keploy.yml, where "/var/lib/app" may be a path in the project or an absolute one.
func userPatterns(lines []string) (p patternList) {
	for _, line := range lines {
		if p = append(p, parsePattern(line)); strings.HasPrefix(strings.TrimPrefix(line, "!"), "/") {
			p = append(p, parsePattern(strings.Replace(line, "/", "//", 1)))
		}
	}
	return p
}

// Match reports whether the patterns cover a name.
func (list patternList) Match(name string) bool {
	matched, _ := list.decide(name)
	return matched
}

func (list patternList) decide(name string) (matched, decided bool) {
	for i := len(list) - 1; i >= 0; i-- {
		if list[i].matches(name) {
			return !list[i].negated, true
		}
	}
	return false, false
}

// matches tries the name and each folder above it.
func (p pattern) matches(name string) bool {
	for start, end := 0, 0; start <= len(name); start = end + 1 {
		if end = strings.IndexByte(name[start:], '/') + start; end < start {
			end = len(name)
		}
		part := name[:end]
		if p.anywhere {
			part = name[start:end]
		}
		if part == p.glob || p.mayMatch(part) && doublestar.MatchUnvalidated(p.glob, part) {
			return true
		}
	}
	return false
}

// mayMatch spares most names the cost of a glob.
func (p pattern) mayMatch(part string) bool {
	last := strings.LastIndexAny(p.glob, `*?]}\`)
	return last >= 0 && strings.HasSuffix(part, strings.TrimPrefix(p.glob[last+1:], "/"))
}
