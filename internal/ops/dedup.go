package ops

import (
	"context"
	"fmt"
	"strings"

	"provenflow/gate"
	"provenflow/internal/store/suite"
)

// DedupOptions say which sets to thin out.
type DedupOptions struct {
	App
	Sets  []string // none for all
	Write bool
}

// Dedup shows the tests that repeat an earlier one's shape and, with Write, removes them.
func (p *Project) Dedup(ctx context.Context, opts DedupOptions) error {
	chosen, err := p.chooseSome(opts.Sets)
	if err != nil {
		return err
	}
	s, err := p.beginAsLast("dedup", opts.App)
	if err != nil {
		return err
	}
	defer s.close()
	var work []*thinning
	seen, total, dropped := map[string]string{}, 0, 0
	for _, name := range chosen {
		set, err := p.loadWhole(name)
		if err != nil {
			return err
		}
		th, err := s.thinOut(ctx, set, seen)
		if err != nil {
			return fmt.Errorf("nothing was removed: %w", err)
		}
		work, total, dropped = append(work, th), total+len(set.Tests), dropped+len(th.drop)
	}
	label, outcome := "DUPLICATE", "would go"
	if opts.Write {
		label, outcome = "REMOVED", "removed"
	}
	for _, th := range work {
		if opts.Write && len(th.drop) > 0 {
			// No set that goes whole is the last, as its tests repeat those of others.
			if err := p.removeTests(th.set, th.dropped()); err != nil {
				return err
			}
		}
		p.Out.Print(th.lines(label)...)
	}
	if !opts.Write && dropped > 0 {
		words := []string{"dedup", "--write"}
		if len(opts.Sets) > 0 {
			words = append(words, "-t", strings.Join(chosen, ","))
		}
		outcome += ", with the values that only they check; to remove them → " + p.Shell.Command(s.args, words...)
	}
	p.Out.Printf("DEDUP  %d of %s %s", dropped, gate.Count(total, "test"), outcome)
	return nil
}

// thinOut keeps a duplicate that fails, since removing it would turn the gate green.
func (s *session) thinOut(ctx context.Context, set *suite.Set, seen map[string]string) (*thinning, error) {
	skip := s.quarantined(set)
	th := thin(set, skip, seen)
	if len(th.drop) == 0 {
		return th, nil
	}
	s.planLive("dedup of "+set.Name, 2) // as it is, and without its duplicates
	failing, err := s.failing(ctx, set, "as it is", skip)
	if err != nil {
		return nil, err
	}
	for name := range failing {
		if th.drop[name] != "" {
			th.keep(name, name)
		}
	}
	th.keepSources()
	return th, s.keepState(ctx, th, skip, failing)
}
