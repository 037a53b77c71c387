package postgres

import (
	"errors"

	"provenflow/internal/wire"
)

func record(*wire.Recording) error { return errors.ErrUnsupported }
