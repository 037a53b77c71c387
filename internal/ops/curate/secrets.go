package curate

import (
	"io"

	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/suite"
)

// ImportSecrets keeps the project's key on this machine.
func ImportSecrets(p *ops.Project, from io.Reader) error {
	value, err := suite.ReadAll(from)
	if err != nil {
		return err
	}
	sets, err := p.Suite.ImportSecrets(string(value))
	if err == nil {
		p.Emit(event.SecretsImported{Sets: sets})
	}
	return err
}
