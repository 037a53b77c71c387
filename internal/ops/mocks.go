package ops

import (
	"errors"
	"fmt"

	"provenflow/internal/match/secret"
	"provenflow/internal/store/suite"
)

// Upload puts the mocks of the named sets, or of all, in the registry.
func (p *Project) Upload(sets []string) error {
	return p.eachSetsMocks(sets, func(set string) (string, error) {
		if err := p.checkFinished(set); err != nil {
			return "", err
		}
		before, _ := p.Suite.Config(set)
		hash, err := p.upload(set)
		outcome := mocksAt(hash, p.Suite.Registry.String())
		if after, _ := p.Suite.Config(set); len(after.Secrets) > len(before.Secrets) {
			outcome += fmt.Sprintf("; its secrets went to %s, so CI needs %s. Its tests are as Keploy wrote them: look for secrets there before you commit",
				p.Suite.Path(set, suite.SecretFile), secret.Variable)
		}
		return outcome, err
	})
}

// Download writes the mocks.yaml of the named sets, or of all.
func (p *Project) Download(sets []string) error {
	return p.eachSetsMocks(sets, func(set string) (string, error) {
		hash, err := p.Suite.Download(set)
		return mocksAt(hash, p.Suite.Path(set, suite.MocksFile)), err
	})
}

func mocksAt(hash, where string) string {
	if hash == "" {
		return "it names no mocks"
	}
	return hash + " is in " + where
}

func (p *Project) eachSetsMocks(sets []string, do func(set string) (outcome string, err error)) error {
	chosen, err := p.chooseSome(sets)
	if err != nil {
		return err
	}
	for _, set := range chosen {
		if outcome, setErr := do(set); setErr != nil {
			err = errors.Join(err, setErr)
		} else {
			p.Out.Printf("%s: %s", set, outcome)
		}
	}
	return err
}

// PatchMock replaces a mock with a YAML document, and uploads the set's mocks.
func (p *Project) PatchMock(name, mock string, document []byte) error {
	if err := p.checkSet(name); err != nil {
		return err
	}
	set, err := p.loadFinished(name, p.Suite.LoadHidden)
	if err == nil {
		err = set.PatchMock(mock, document)
	}
	if err != nil {
		return err
	}
	hash, err := p.upload(name)
	if err != nil {
		return fmt.Errorf("%s is patched in %s, but not uploaded: %w", mock, p.Suite.Path(name, suite.MocksFile), err)
	}
	p.Out.Printf("PATCHED  %s/%s; %s is in %s", name, mock, hash, p.Suite.Registry)
	return nil
}
