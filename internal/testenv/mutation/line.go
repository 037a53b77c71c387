package mutation

import (
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A line of source. An offset in bare or code is also one in text.
type line struct {
	language string // the file's extension
	text     string // with its newline
	bare     string // without its comment or trailing space
	code     string // bare, with an underscore for each byte inside a string
}

var (
	literal = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`")
	comment = map[string]*regexp.Regexp{
		".go":  regexp.MustCompile(`//`),
		".php": regexp.MustCompile(`//|/\*|#|^\s*\*`),
		".rb":  regexp.MustCompile(`#`),
	}
	// A mutant runs live, so it must not come to dial an address that is not ours.
	namesAddress = regexp.MustCompile(`(?i)getenv|ENV\[|://`)
)

func splitLines(file File) []line {
	var lines []line
	language := path.Ext(file.Name)
	for text := range strings.Lines(file.Source) {
		code := literal.ReplaceAllStringFunc(text, func(s string) string { return s[:1] + strings.Repeat("_", len(s)-2) + s[:1] })
		if at := comment[language].FindStringIndex(code); at != nil {
			code = code[:at[0]]
		}
		code = strings.TrimRight(code, " \t\r\n")
		lines = append(lines, line{language, text, text[:len(code)], code})
	}
	return lines
}

func (l line) indent() int { return len(l.code) - len(strings.TrimLeft(l.code, " \t")) }

func (l line) replace(kind Kind, from, to int, with string) Mutant {
	return Mutant{Kind: kind, Old: l.text, New: l.text[:from] + with + l.text[to:]}
}

var (
	opposite = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
		"&&": "||", "||": "&&", "AND": "OR", "OR": "AND",
		"if": "unless", "unless": "if", "true": "false", "false": "true",
	}
	operator   = regexp.MustCompile(` ([=!]==?|[<>]=?|&&|\|\||AND|OR) `)
	comparison = regexp.MustCompile(` ([=!]==?|[<>]=?) `)
	condition  = map[string]*regexp.Regexp{
		".go":  regexp.MustCompile(`\bif (?:.*; )?(.+) \{$`),
		".php": regexp.MustCompile(`if \( ?(.+?) ?\) ?[{:]$`),
		".rb":  regexp.MustCompile(`(?:^|\s)(if|unless) `),
	}
	constant = regexp.MustCompile(`\b(?:\d+|true|false)\b|["'` + "`" + `]_+["'` + "`]")
)

func lineMutants(l line) []Mutant {
	var mutants []Mutant
	// Operators are sought inside strings too, which is where those of SQL are.
	for _, at := range operator.FindAllStringSubmatchIndex(l.bare, -1) {
		mutants = append(mutants, l.replace(Flip, at[2], at[3], opposite[l.bare[at[2]:at[3]]]))
	}
	// To negate a comparison would mostly repeat the flip of its operator.
	if at := condition[l.language].FindStringSubmatchIndex(l.code); at != nil && !comparison.MatchString(l.code) {
		old := l.bare[at[2]:at[3]]
		negated := "!(" + old + ")"
		if l.language == ".rb" {
			negated = opposite[old]
		}
		mutants = append(mutants, l.replace(Flip, at[2], at[3], negated))
	}
	for _, at := range constant.FindAllStringIndex(l.code, -1) {
		mutants = append(mutants, l.replace(Constant, at[0], at[1], otherConstant(l.bare[at[0]:at[1]])))
	}
	return mutants
}

func otherConstant(old string) string {
	if n, err := strconv.Atoi(old); err == nil {
		return strconv.Itoa(n + 1)
	}
	if other, ok := opposite[old]; ok {
		return other
	}
	last := len(old) - 1
	return old[:last] + "x" + old[last:]
}
