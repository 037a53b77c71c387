package ops

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"provenflow/internal/match/secret"
	"provenflow/internal/store/settings"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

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
	censor := secret.NewCensor(protocols.All, p.Suite.SecretFields, nil)
	censor.Know(set.Secrets)
	return censor
}

// maskedLine is what a recording says of its secrets at its end.
func maskedLine(account secret.Account) string {
	list := func(names []string) string {
		const most = 20
		if len(names) > most {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
		}
		return strings.Join(names, ", ")
	}
	line := "MASKED  " + cmp.Or(list(account.Masked), "nothing")
	if len(account.Public) > 0 {
		line += "; left as secrets.public says: " + list(account.Public)
	}
	if len(account.Personal) > 0 {
		line += "; not masked, and may be personal: " + list(account.Personal) + " (to mask one, list it under secrets.fields in " + settings.FileName + " and record again)"
	}
	return line
}
