// Package postgres records and replays PostgreSQL's wire protocol.
package postgres

import (
	"encoding/binary"
	"errors"

	"provenflow/internal/tree"
	"provenflow/internal/wire"
)

// Protocol is PostgreSQL's frontend/backend protocol, version 3.
var Protocol = &wire.Protocol{
	Name: "Postgres",
	Opens: func(first []byte) bool {
		return len(first) >= 8 && binary.BigEndian.Uint32(first) <= 10000 && (first[4] == 0 && first[5] == 3 || first[4] == 4 && first[5] == 210)
	},
	Record: func(*wire.Recording) error { return errors.ErrUnsupported },
	Replay: func(*wire.Replaying) error { return errors.ErrUnsupported },
	Key:    func(request tree.Node) string { return request.Get("sql").Text },
}
