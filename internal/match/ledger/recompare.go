package ledger

import (
	"provenflow/internal/match/compare"
	"provenflow/internal/model/tree"
)

// Recompare compares one part of a response that End has seen, outside more noise.
func (l *Ledger) Recompare(a *Account, part string, want, got tree.Node, more compare.Noise) []compare.Diff {
	l.mu.Lock()
	defer l.mu.Unlock()
	return a.Scope.ComparePart(part, want, got, more)
}
