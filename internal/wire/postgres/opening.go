package postgres

import (
	"encoding/binary"
	"strings"

	"provenflow/internal/wire"
)

// opening is a connection's first message, or its first inside TLS.
type opening struct {
	code uint32 // a protocol version, or a request
	body []byte // what follows the code
}

func readOpening(app *wire.Stream) (opening, error) {
	body, err := readSized(app.In, maxOpening)
	if err != nil {
		return opening{}, err
	}
	if len(body) < 4 {
		return opening{}, errMalformed
	}
	return opening{binary.BigEndian.Uint32(body), body[4:]}, nil
}

func (o opening) bytes() []byte {
	return appendSized(nil, append(binary.BigEndian.AppendUint32(nil, o.code), o.body...))
}

func (o opening) parameters() map[string]string {
	parameters := map[string]string{}
	for parts := strings.Split(string(o.body), "\x00"); len(parts) > 1 && parts[0] != ""; parts = parts[2:] {
		parameters[parts[0]] = parts[1]
	}
	return parameters
}

func (o opening) settings() map[string]string { return map[string]string{} }
