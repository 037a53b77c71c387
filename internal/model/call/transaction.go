package call

import (
	"slices"

	"provenflow/internal/model/tree"
)

// InTransaction reports whether the call was made inside a transaction.
func (c *Call) InTransaction() bool { return c.Request.Get("transaction").Exists() }

// InTransactionOf returns the call as if it were made in other's transaction, or outside any if other is nil.
// A cached read is made wherever its value is first needed.
func (c *Call) InTransactionOf(other *Call) *Call {
	moved := *c
	moved.Request.Kids = slices.DeleteFunc(slices.Clone(c.Request.Kids), func(field tree.Node) bool { return field.Key == "transaction" })
	if other != nil {
		moved.Request = moved.Request.With(other.Request.Get("transaction"))
	}
	return &moved
}

// Settles reports whether a call does nothing but end a transaction, or set or end a savepoint.
func (find Protocols) Settles(c *Call) bool {
	accesses := find.Accesses(c)
	return len(accesses) > 0 && !slices.ContainsFunc(accesses, func(a Access) bool { return !a.Settles })
}

// Finishes reports whether a call ends a whole transaction.
func (find Protocols) Finishes(c *Call) bool {
	return slices.ContainsFunc(find.Accesses(c), func(a Access) bool {
		return a.Settles && !slices.Contains([]string{"SAVEPOINT", "RELEASE", "ROLLBACK TO"}, a.Verb)
	})
}
