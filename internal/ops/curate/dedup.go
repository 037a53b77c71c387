package curate

import (
	"context"
	"fmt"
	"strings"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/store/suite"
)

// DedupOptions say in which sets to look for duplicates.
type DedupOptions struct {
	session.App
	Sets  []string // none for all
	Write bool
}

// Dedup shows the tests that repeat an earlier one's shape and, with Write, removes them.
func Dedup(ctx context.Context, p *ops.Project, opts DedupOptions) error {
	chosen, err := p.NeedSets(opts.Sets...)
	if err != nil {
		return err
	}
	s, err := session.BeginAsLast(p, "dedup", opts.App)
	if err != nil {
		return err
	}
	defer s.Close()
	var work []*subset
	seen, total, dropped := map[string]string{}, 0, 0
	for _, name := range chosen {
		set, err := p.LoadWhole(name)
		if err != nil {
			return err
		}
		sub, err := findRemovable(ctx, s, set, seen)
		if err != nil {
			return fmt.Errorf("nothing was removed: %w", err)
		}
		work, total, dropped = append(work, sub), total+len(set.Tests), dropped+len(sub.drop)
	}
	fate, next := event.Listed, ""
	if opts.Write {
		fate = event.Removed
	}
	for _, sub := range work {
		if opts.Write && len(sub.drop) > 0 {
			// A set may go whole, but never the last one, as its tests repeat those of others.
			if err := removeTests(p, sub.set, sub.dropped()); err != nil {
				return err
			}
		}
		sub.emit(p, fate)
	}
	if !opts.Write && dropped > 0 {
		words := []string{"dedup", "--write"}
		if len(opts.Sets) > 0 {
			words = append(words, "-t", strings.Join(chosen, ","))
		}
		next = s.Command(words...)
	}
	p.Emit(event.Deduplicated{Duplicates: dropped, Tests: total, Removed: opts.Write, Next: next})
	return nil
}

// findRemovable finds the duplicates that a set can do without. One that fails stays, since removing it would turn the gate green.
func findRemovable(ctx context.Context, s *session.Session, set *suite.Set, seen map[string]string) (*subset, error) {
	skip := s.Quarantined(set)
	sub := findDuplicates(set, skip, seen)
	if len(sub.drop) == 0 {
		return sub, nil
	}
	s.PlanReal("dedup of "+set.Name, 2) // as it is, and without its duplicates
	failing, err := s.Failing(ctx, set, "as it is", skip)
	if err != nil {
		return nil, err
	}
	for name := range failing {
		if sub.drop[name] != "" {
			sub.keep(name, name)
		}
	}
	sub.keepSources()
	return sub, keepState(ctx, s, sub, skip, failing)
}
