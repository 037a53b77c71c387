package call

import (
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// Access is what a call does to one table or key.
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
	for _, s := range dialect.Parse(request.Get("sql").Text) {
		switch s.Kind {
		case sqltext.Finish, sqltext.Savepoint, sqltext.Release, sqltext.RollbackTo:
			accesses = append(accesses, Access{Verb: s.Verb, Settles: true})
		}
		var subjects []sqltext.Subject
		if s.Kind == sqltext.Select {
			subjects = s.Reads()
		} else {
			subjects = s.Subjects()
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
