package replay

import (
	"regexp"
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
)

// A ping is plumbing, which no test requires. But for a readiness check it is the whole point.

var healthPath = regexp.MustCompile(`(?i)health|read(?:y|iness)|live(?:z|ness)|alive|status|ping|heartbeat|check|/up$`)

// notePings is called when a step's response has come.
func (r *round) notePings(a *app, s *step) {
	if !r.apart && !slices.ContainsFunc(s.Checks, func(c learned.Check) bool { return c.Is == learned.Pings }) {
		return
	}
	s.heard = a.HeardSince(s.account.Opened)
	for _, c := range s.Checks {
		if c.Is == learned.Pings && s.responseRight() && !slices.Contains(s.heard, c.Of) && !r.real.Has(c.Of) {
			s.broken = append(s.broken, c)
		}
	}
}

// proposePings lists the dependencies that a health check talked to without making a call.
func (r *round) proposePings(s *step) (checks []learned.Check) {
	for _, destination := range s.heard {
		there := func(mock *call.Call) bool { return mock.Destination == destination }
		if healthPath.MatchString(s.Trigger.Summary().Endpoint) && len(r.ledger.Protocols(destination)) > 0 && !r.real.Has(destination) && !slices.ContainsFunc(s.Mocks, there) {
			checks = append(checks, learned.Check{Is: learned.Pings, Of: destination})
		}
	}
	return checks
}
