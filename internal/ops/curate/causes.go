package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/report"
)

// AcceptCauses takes the changes behind the last gate run's causes with these numbers, or all of them, as far as they need
// no new reply. It is red if a chosen cause is left.
func AcceptCauses(ctx context.Context, p *ops.Project, app session.App, numbers []int) (int, error) {
	causes, err := chooseCauses(p, numbers)
	if err != nil {
		return ops.ExitRed, err
	}
	s, err := session.BeginAsLast(p, "accept", app)
	if err != nil {
		return ops.ExitRed, err
	}
	defer s.Close()
	chosen, sets := map[[2]string]bool{}, []string{}
	for _, cause := range causes {
		for _, target := range cause.Tests {
			if chosen[[2]string{target, cause.ID}] = true; cause.Remedy == report.Accept {
				sets = append(sets, target[:strings.IndexByte(target+"/", '/')])
			}
		}
	}
	var work []*revision
	taken := map[[2]string]bool{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(sets))) {
		r, err := acceptIn(ctx, s, name, chosen, taken)
		if err != nil {
			return ops.ExitRed, fmt.Errorf("nothing was accepted: %w", err)
		} else if r != nil {
			work = append(work, r)
		}
	}
	for _, r := range work {
		if err := r.write(ctx); err != nil {
			return ops.ExitRed, err
		}
		tests, before := r.newResponses()
		emitEdits(p, event.Accepted, r.draft.Set, tests, before)
	}
	return emitTaken(p, causes, taken), nil
}

func chooseCauses(p *ops.Project, numbers []int) (chosen []report.Cause, err error) {
	results, err := p.Reports.Results("")
	if err != nil {
		return nil, err
	}
	if len(results.Causes) == 0 {
		return nil, errors.New("the last run has no failure that a change explains, so there is nothing to accept")
	}
	for _, number := range numbers {
		if number < 1 || number > len(results.Causes) {
			return nil, ops.Usagef("there is no cause %d: the last run has %s", number, gate.Count(len(results.Causes), "cause"))
		}
	}
	return slices.DeleteFunc(results.Causes, func(c report.Cause) bool {
		return len(numbers) > 0 && !slices.Contains(numbers, c.Number)
	}), nil
}

// acceptIn returns nil if the set takes nothing. It takes only what the last run has shown, and notes that in taken.
func acceptIn(ctx context.Context, s *session.Session, name string, chosen, taken map[[2]string]bool) (*revision, error) {
	r, err := newRevision(s, name)
	if err != nil {
		return nil, err
	}
	key := func(test string, c report.Change) [2]string { return [2]string{name + "/" + test, c.ID} }
	if err := r.take(ctx, replay.Revision{Takes: func(test string, c report.Change) bool { return chosen[key(test, c)] }}); err != nil || !r.changesAnything() {
		return nil, err
	}
	for _, outcome := range r.results {
		for _, c := range outcome.Changes {
			taken[key(outcome.Name, c)] = !slices.Contains(r.left[outcome.Name], c)
		}
	}
	tests, before := r.newResponses()
	if err := checkRefs(s.Project, r.draft.Set, tests, before); err != nil {
		return nil, err
	}
	return r, r.prove(ctx)
}

func emitTaken(p *ops.Project, causes []report.Cause, taken map[[2]string]bool) (code int) {
	for _, cause := range causes {
		done := cause.Of(func(test string) bool { return taken[[2]string{test, cause.ID}] })
		left := cause.Of(func(test string) bool { return !taken[[2]string{test, cause.ID}] })
		if len(done.Tests) > 0 {
			p.Emit(event.CauseAccepted{Cause: done})
		}
		if len(left.Tests) > 0 {
			p.Emit(event.CauseLeft{Cause: left})
			code = ops.ExitRed
		}
	}
	return code
}
