package call

// Access is what a call does to one table or key.
type Access struct {
	Subject, Verb         string
	Writes, InTransaction bool
	Settles               bool // the writes before it in its transaction, as COMMIT and ROLLBACK do; it has no subject
}

// Conflicts reports whether two accesses to one subject must keep their order.
// Those with one verb are left free, since they come from loops over maps.
func (a Access) Conflicts(other Access) bool {
	return a.Verb != other.Verb && (a.Writes && other.Writes || (a.Writes || other.Writes) && a.InTransaction && other.InTransaction)
}
