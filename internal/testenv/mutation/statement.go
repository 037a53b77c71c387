package mutation

import (
	"regexp"
	"strings"
)

// maxStatementLines leaves out large blocks, whose loss any gate would notice.
const maxStatementLines = 8

var (
	continuation = regexp.MustCompile(`^\s*([})\].?:]|&&|\|\||(end|else|elsif|when|rescue|ensure)\b)`)
	declaration  = regexp.MustCompile(`^\s*(<\?|(package|import|type|func|function|def|class|module|public|protected|private|case|default|global)\b)`)
	unfinished   = regexp.MustCompile(`([,(\[.+\\=]|&&|\|\|)$`)
	leaves       = regexp.MustCompile(`^\s*(return|break|continue|exit)\b`)
)

// statementMutants drops the statement that starts at lines[start], and swaps it with the next one.
func statementMutants(lines []line, start int) []Mutant {
	end, ok := statementEnd(lines, start)
	if !ok {
		return nil
	}
	first := join(lines[start:end])
	mutants := []Mutant{{Kind: Drop, Old: first}}

	next := nextCode(lines, end)
	nextEnd, ok := statementEnd(lines, next)
	// To swap with a return is only to drop.
	if !ok || lines[next].indent() != lines[start].indent() || leaves.MatchString(lines[next].code) {
		return mutants
	}
	// Statements that call nothing seldom depend on their order.
	between, second := join(lines[end:next]), join(lines[next:nextEnd])
	if first != second && calls(lines[start:end]) && calls(lines[next:nextEnd]) {
		mutants = append(mutants, Mutant{Kind: Swap, Old: first + between + second, New: second + between + first, Second: next + 1})
	}
	return mutants
}

// statementEnd returns the index after the statement that starts at lines[start], if a short one does.
// A statement takes in the lines that are indented further, and those that close them.
func statementEnd(lines []line, start int) (int, bool) {
	if !startsStatement(lines, start) {
		return 0, false
	}
	end, indent := start+1, lines[start].indent()
	for i := nextCode(lines, end); i < len(lines) && end-start <= maxStatementLines; i = nextCode(lines, end) {
		if l := lines[i]; l.indent() < indent || l.indent() == indent && !continuation.MatchString(l.code) {
			break
		}
		end = i + 1
	}
	return end, end-start <= maxStatementLines && !unfinished.MatchString(lines[end-1].code)
}

func startsStatement(lines []line, i int) bool {
	if i == len(lines) || lines[i].code == "" || continuation.MatchString(lines[i].code) || declaration.MatchString(lines[i].code) {
		return false
	}
	for i--; i >= 0; i-- {
		if lines[i].code != "" {
			return !unfinished.MatchString(lines[i].code)
		}
	}
	return true
}

// nextCode skips blank lines and comments.
func nextCode(lines []line, i int) int {
	for i < len(lines) && lines[i].code == "" {
		i++
	}
	return i
}

var call = regexp.MustCompile(`\w\(|\.[a-z]`)

func calls(lines []line) bool {
	for _, l := range lines {
		if call.MatchString(l.code) {
			return true
		}
	}
	return false
}

func join(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text)
	}
	return text.String()
}
