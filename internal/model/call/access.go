package call

import (
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// Kind says how strictly a replay must repeat a call.
type Kind uint8

// The kinds of call.
const (
	Effect Kind = iota // anything not known to be a read
	Read               // a query of a database or a cache that is known to change nothing
	Fetch              // an HTTP GET, HEAD or OPTIONS
)

// Access is what a call does to one table or key. That of a BEGIN or a COMMIT has no Subject.
type Access struct {
	Subject, Verb         string
	Writes, InTransaction bool
	Settles               bool // it decides what becomes of the earlier writes in its transaction, as COMMIT does, and has no subject
}

// Conflicts reports whether two accesses to one subject must keep their order.
// Two with the same verb need not, since apps make such calls in loops over maps.
func (a Access) Conflicts(other Access) bool {
	return a.Verb != other.Verb && (a.Writes && other.Writes || (a.Writes || other.Writes) && a.InTransaction && other.InTransaction)
}

func sqlAccesses(dialect *sqltext.Dialect, request tree.Node) (accesses []Access) {
	statements := dialect.Parse(request.Get("sql").Text)
	for _, s := range statements {
		subjects, known := []sqltext.Subject(nil), true
		switch s.Kind {
		case sqltext.Begin:
			if len(statements) == 1 {
				return []Access{{Verb: s.Verb}}
			}
		case sqltext.Finish, sqltext.Savepoint, sqltext.Release, sqltext.RollbackTo:
			accesses = append(accesses, Access{Verb: s.Verb, Settles: true})
		case sqltext.Select:
			subjects, known = s.Reads(), !s.CallsUnknown() && s.Tokens.Index("into") < 0
		case sqltext.Write:
			subjects, known = dialect.Changes(s)
		default:
			known = false
		}
		if !known {
			return nil
		}
		for _, subject := range subjects {
			accesses = append(accesses, Access{
				Subject: strings.ToLower(subject.Table), Verb: subject.Verb,
				Writes: s.Kind == sqltext.Write, InTransaction: request.Get("transaction").Exists(),
			})
		}
	}
	return accesses
}

// sqlKind takes opening a cursor, and fetching its later rows, for effects.
func sqlKind(dialect *sqltext.Dialect, request tree.Node) Kind {
	if request.Get("fetched").Exists() || request.Get("fetch").Exists() || request.Get("cursor").Exists() || !dialect.IsRead(request.Get("sql").Text) {
		return Effect
	}
	return Read
}
