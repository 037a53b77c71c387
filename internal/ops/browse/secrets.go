package browse

import (
	"errors"
	"fmt"

	"provenflow/internal/ops"
	"provenflow/internal/store/suite"
)

// ExportSecrets returns the value of KEPLOY_SECRETS: the real values that the sets need, and no others.
func ExportSecrets(p *ops.Project) (string, error) {
	sets, err := p.Suite.SetNames()
	if err != nil {
		return "", err
	}
	bundle := suite.Bundle{}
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
		return "", errors.New("no test set needs real secrets, so CI needs no " + suite.SecretsVariable)
	}
	return bundle.String(), nil
}
