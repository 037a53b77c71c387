package postgres

import (
	"errors"

	"provenflow/internal/wire"
)

func replay(*wire.Replaying) error { return errors.ErrUnsupported }
