package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/judge"
	"provenflow/verdicts"
)

var (
	errWouldFail   = errors.New("would no longer pass")
	errHalfWritten = errors.New("the set could not be written whole")
)

// learnFresh is the full round of a new recording, whose tests first take the noise of those they replace.
func (s *session) learnFresh(ctx context.Context, fresh *suite.Set, into string, replaces map[string]*suite.Test) (*replay.Result, error) {
	var noisy []*suite.Test
	for _, t := range fresh.Tests {
		if old := replaces[t.Name]; old != nil {
			noisy = append(noisy, t)
			for _, path := range t.TakeNoise(old) {
				s.warn(fmt.Sprintf("%s no longer makes the call of its noise %s, which is dropped", old.Name, path))
			}
		}
	}
	if err := fresh.SaveTests(noisy); err != nil {
		return nil, err
	}
	opts := s.replayOptions(fresh, "full round", nil)
	opts.Noise = s.Settings.Noise(cmp.Or(into, fresh.Name))
	result := replay.Learn(ctx, fresh, opts)
	if result.Stopped != nil {
		s.Out.Print(s.appOutput()...)
		return nil, fmt.Errorf("the new recording could not be replayed: %w", result.Stopped)
	}
	return result, nil
}

// graft judges a draft and writes it, unless a test would start to fail. mayFail names the
// added tests that fail in their own recording too, which are quarantined as usual.
func (s *session) graft(ctx context.Context, old *suite.Set, draft *suite.Draft, mayFail map[string]bool, rounds int) error {
	before, err := s.readList(old.Name)
	if err != nil {
		return err
	}
	skip := s.quarantined(old)
	for _, t := range draft.Grafted {
		// What a person quarantined stays so. The judge's own entries were about the old recording.
		if before.Entries[t.Name].By != verdicts.ByQuarantine {
			delete(skip, t.Name)
		}
	}
	full := replay.Run(ctx, draft.Set, s.replayOptions(draft.Set, "with the new recording", skip))
	c, err := s.confirm(ctx, draft.Set, full, roundOf(full), rounds, skip)
	if err != nil {
		return err
	}
	v := c.Judge()
	if err := s.checkNoWorse(ctx, old, draft, full, v, mayFail); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), s.unchanged(old)); err != nil {
		return err
	}
	if err = s.commit(draft); err == nil {
		err = s.writeVerdict(draft.Set, v, before, func(list verdicts.List) { s.relist(list, old, draft, v.Quarantined, skip) })
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errHalfWritten, err)
	}
	return nil
}

// checkNoWorse refuses the verdict on a draft if it loses a test that the old set has.
func (s *session) checkNoWorse(ctx context.Context, old *suite.Set, draft *suite.Draft, full *replay.Result, v judge.Verdict, mayFail map[string]bool) error {
	switch {
	case v.NotJudged != "":
		return errors.New(v.NotJudged)
	case v.SetFailed != nil:
		s.Out.Print(explainUnowned(old.Name, full)...)
		return fmt.Errorf("the calls outside any test %w", errWouldFail)
	}
	quarantined, grafted := s.quarantined(old), map[string]bool{}
	for _, t := range draft.Grafted {
		grafted[t.Name] = true
	}
	failingBefore := sync.OnceValues(func() (map[string]bool, error) { return s.failing(ctx, old, "as it is", quarantined) })
	for _, outcome := range full.Tests {
		name := outcome.Name
		entry, fails := v.Quarantined[name]
		if !fails || mayFail[name] || quarantined[name] {
			continue
		}
		if !grafted[name] {
			if failed, err := failingBefore(); err != nil {
				return err
			} else if failed[name] {
				continue
			}
		}
		if !outcome.Passed() {
			s.Out.Print(explain(old.Name+"/"+name, outcome)...)
		}
		return fmt.Errorf("%s %w (%s)", name, errWouldFail, entry)
	}
	return nil
}

// relist brings the entries of grafted tests up to date.
func (s *session) relist(list verdicts.List, old *suite.Set, draft *suite.Draft, judged map[string]verdicts.Entry, kept map[string]bool) {
	oldHashes := hashesOf(old)
	for _, t := range draft.Grafted {
		if entry, fails := judged[t.Name]; kept[t.Name] {
			list.Move(t.Name, oldHashes[t.Name], t.Hash)
		} else if fails {
			list.Entries[t.Name] = s.stamp(entry, verdicts.ByRecord, t.Hash)
		} else {
			delete(list.Entries, t.Name)
		}
	}
}

func (p *Project) commit(draft *suite.Draft) error {
	if err := draft.Commit(); err != nil {
		return err
	}
	_, err := p.upload(draft.Name)
	return err
}
