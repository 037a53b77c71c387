package call

import "slices"

// InTransaction reports whether the call was made inside a transaction.
func (c *Call) InTransaction() bool { return c.Request.Get("transaction").Exists() }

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
