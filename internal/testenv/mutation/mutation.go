// Package mutation makes small faults in Go, PHP and Ruby source, for the tests that ask whether the gate notices them.
//
// It reads lines and indentation, not grammar, so some mutants do not compile. The caller weeds those out.
package mutation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Kind is a way to change code.
type Kind string

// The kinds of change.
const (
	Flip     Kind = "flip"     // a condition
	Drop     Kind = "drop"     // a statement
	Swap     Kind = "swap"     // two neighbouring statements
	Constant Kind = "constant" // a number, a string or a truth value
)

// A Mutant replaces the whole lines Old, which start at Line of File, with New.
type Mutant struct {
	Number   int // its place in [List], counted from 1
	Kind     Kind
	File     string
	Line     int
	Old, New string
	Second   int // for a swap, the line on which the second statement starts
}

// A File is a source file, whose name tells its language.
type File struct{ Name, Source string }

// List returns every mutant of the files. Their numbers depend on nothing else, so a number names the same mutant in every run.
func List(files []File) []Mutant {
	var mutants []Mutant
	for _, file := range files {
		lines := splitLines(file)
		for i := range lines {
			for _, m := range slices.Concat(lineMutants(lines[i]), statementMutants(lines, i)) {
				if !namesAddress.MatchString(m.Old) {
					m.Number, m.File, m.Line = len(mutants)+1, file.Name, i+1
					mutants = append(mutants, m)
				}
			}
		}
	}
	return mutants
}

// Draw returns the mutants of executed lines, which are named FILE:LINE, in the seed's order.
// The kinds take turns, or constants would crowd out the rest.
func Draw(mutants []Mutant, executed map[string]bool, seed uint64) []Mutant {
	// Shuffling comes first, so that a line which runs only at times moves no other mutant of its kind.
	drawn := slices.Clone(mutants)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	drawn = slices.DeleteFunc(drawn, func(m Mutant) bool {
		return !executed[place(m.File, m.Line)] || m.Kind == Swap && !executed[place(m.File, m.Second)]
	})
	turn, taken := map[int]int{}, map[Kind]int{}
	for _, m := range drawn {
		turn[m.Number] = taken[m.Kind]
		taken[m.Kind]++
	}
	slices.SortStableFunc(drawn, func(a, b Mutant) int { return turn[a.Number] - turn[b.Number] })
	return drawn
}

// Apply returns the source of the mutant's file with the change made.
func (m Mutant) Apply(source string) string {
	before := strings.Join(strings.SplitAfter(source, "\n")[:m.Line-1], "")
	return before + m.New + source[len(before)+len(m.Old):]
}

// Place returns FILE:LINE.
func (m Mutant) Place() string { return place(m.File, m.Line) }

func place(file string, line int) string { return fmt.Sprintf("%s:%d", file, line) }

// Diff returns the old lines after a minus, and the new ones after a plus.
func (m Mutant) Diff() string {
	var diff strings.Builder
	for text := range strings.Lines(m.Old) {
		diff.WriteString("  - " + text)
	}
	for text := range strings.Lines(m.New) {
		diff.WriteString("  + " + text)
	}
	return diff.String()
}
