package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"provenflow/internal/inbound"
	"provenflow/internal/replay"
	"provenflow/internal/secret"
	"provenflow/internal/suite"
	"provenflow/judge"
)

// learnAndConfirm plays a set's rounds. A flaky test may pass with real secrets by
// chance, so if they helped no test that is kept, the set is judged again without them.
func (s *session) learnAndConfirm(ctx context.Context, set *suite.Set, rounds int, skip map[string]bool) (*replay.Result, judge.Case, error) {
	for standInsOnly := false; ; standInsOnly = true {
		opts := s.replayOptions(set, "full round", skip)
		opts.StandInsOnly = standInsOnly
		full := replay.Learn(ctx, set, opts)
		c, err := s.confirm(ctx, set, full, learnedRound(full), rounds, skip)
		quarantined := c.Judge().Quarantined
		kept := func(test string) bool { _, lost := quarantined[test]; return !lost }
		if err != nil || len(full.Mended) == 0 || slices.ContainsFunc(full.Mended, kept) {
			return full, c, err
		}
		if err := set.SetNeeds(nil); err != nil {
			return full, c, err
		}
	}
}

// ExportSecrets returns the value of KEPLOY_SECRETS: the real values that the sets need, and no others.
func (p *Project) ExportSecrets() (string, error) {
	sets, err := p.Suite.SetNames()
	if err != nil {
		return "", err
	}
	bundle := secret.Bundle{}
	for _, set := range sets {
		config, err := p.Suite.Config(set)
		if err != nil {
			return "", err
		}
		if len(config.Secrets) == 0 {
			continue
		}
		_, needed, err := p.Suite.Secrets(set, config)
		if err != nil {
			return "", fmt.Errorf("%s: %w", set, err)
		}
		bundle.Add(set, needed)
	}
	if len(bundle) == 0 {
		return "", errors.New("no test set needs real secrets, so CI needs no " + secret.Variable)
	}
	return bundle.String(), nil
}

func (p *Project) censorOf(set *suite.Set) *secret.Censor {
	censor := secret.NewCensor(p.Suite.SecretFields, nil)
	censor.Know(set.Secrets)
	return censor
}

// hideSecrets gives the credentials in a written response stand-ins, as a recording would.
func (p *Project) hideSecrets(set *suite.Set, t *suite.Test, response inbound.Response) inbound.Response {
	return p.censorOf(set).Response(t.Exchange, response)
}
