package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"provenflow/internal/ops"
	"provenflow/internal/ops/session"
	"provenflow/internal/run/replay"
	"provenflow/internal/store/suite"
	"provenflow/judge"
	"provenflow/verdicts"
)

// ErrHalfWritten says that a set is in part old and in part new, so the new recording must be kept.
var ErrHalfWritten = errors.New("the set could not be written whole")

var errWouldFail = errors.New("would no longer pass")

// learnFresh is the full round of a new recording, whose tests first take the noise of those they replace.
func learnFresh(ctx context.Context, s *session.Session, fresh *suite.Set, into string, replaces map[string]*suite.Test) (*replay.Result, error) {
	var noisy []*suite.Test
	for _, t := range fresh.Tests {
		if old := replaces[t.Name]; old != nil {
			noisy = append(noisy, t)
			for _, path := range t.TakeNoise(old) {
				s.Warn(fmt.Sprintf("%s no longer makes the call of its noise %s, which is dropped", old.Name, path))
			}
		}
	}
	if err := fresh.SaveTests(noisy); err != nil {
		return nil, err
	}
	opts := s.StartRound(fresh, "full round", nil)
	opts.Noise = s.Settings.Noise(cmp.Or(into, fresh.Name))
	result := session.FullRound(ctx, fresh, opts)
	if result.Stopped != nil {
		s.ShowOutput()
		return nil, fmt.Errorf("the new recording could not be replayed: %w", result.Stopped)
	}
	return result, nil
}

// commitDraft judges a draft, which is a set with tests of a new recording in it, and writes it,
// unless a test would start to fail. mayFail names the added tests that fail in their own
// recording too, which are quarantined as usual.
func commitDraft(ctx context.Context, s *session.Session, old *suite.Set, draft *suite.Draft, mayFail map[string]bool, rounds int) error {
	before, err := s.Verdicts(old.Name)
	if err != nil {
		return err
	}
	skip := s.Quarantined(old)
	for _, t := range draft.Added {
		// What a person quarantined stays so. The judge's own entries were about the old recording.
		if before.Entries[t.Name].By != verdicts.ByQuarantine {
			delete(skip, t.Name)
		}
	}
	full := replay.Run(ctx, draft.Set, s.StartRound(draft.Set, "with the new recording", skip))
	c, err := s.Confirm(ctx, draft.Set, full, session.RoundOf(full), rounds, skip)
	if err != nil {
		return err
	}
	v := c.Judge()
	if err := checkNoWorse(ctx, s, old, draft, full, v, mayFail); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), unchanged(s.Project, old)); err != nil {
		return err
	}
	if err = commit(s.Project, draft); err == nil {
		err = s.WriteVerdict(draft.Set, v, before, func(list verdicts.List) { relist(s, list, old, draft, v.Quarantined, skip) })
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrHalfWritten, err)
	}
	return nil
}

// checkNoWorse refuses the verdict on a draft if it loses a test that the old set has.
func checkNoWorse(ctx context.Context, s *session.Session, old *suite.Set, draft *suite.Draft, full *replay.Result, v judge.Verdict, mayFail map[string]bool) error {
	switch {
	case v.NotJudged != "":
		return errors.New(v.NotJudged)
	case v.SetFailed != nil:
		s.Emit(session.Failure(old.Name, full.Unowned()))
		return fmt.Errorf("the calls outside any test %w", errWouldFail)
	}
	quarantined, isNew := s.Quarantined(old), map[string]bool{}
	for _, t := range draft.Added {
		isNew[t.Name] = true
	}
	failingBefore := sync.OnceValues(func() (map[string]bool, error) { return s.Failing(ctx, old, "as it is", quarantined) })
	for _, outcome := range full.Tests {
		name := outcome.Name
		entry, fails := v.Quarantined[name]
		if !fails || mayFail[name] || quarantined[name] {
			continue
		}
		if !isNew[name] {
			if failed, err := failingBefore(); err != nil {
				return err
			} else if failed[name] {
				continue
			}
		}
		if !outcome.Passed() {
			s.Emit(session.Failure(old.Name, outcome))
		}
		return fmt.Errorf("%s %w (%s)", name, errWouldFail, entry)
	}
	return nil
}

// relist brings the entries of the new tests up to date.
func relist(s *session.Session, list verdicts.List, old *suite.Set, draft *suite.Draft, judged map[string]verdicts.Entry, kept map[string]bool) {
	oldHashes := ops.Hashes(old)
	for _, t := range draft.Added {
		if entry, fails := judged[t.Name]; kept[t.Name] {
			list.Move(t.Name, oldHashes[t.Name], t.Hash)
		} else if fails {
			list.Entries[t.Name] = s.Stamp(entry, verdicts.ByRecord, t.Hash)
		} else {
			delete(list.Entries, t.Name)
		}
	}
}

func commit(p *ops.Project, draft *suite.Draft) error {
	if err := draft.Commit(); err != nil {
		return err
	}
	_, err := p.Upload(draft.Name)
	return err
}
