// Package grpcmsg reads and writes gRPC messages without their .proto: as trees
// for comparing and for mocks, and as text for tests.
package grpcmsg

import (
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"

	"provenflow/internal/wire"
	"provenflow/internal/wire/httpmsg"
)

// prefix is the size of the compression flag and length before each message.
const prefix = 5

// ErrFraming says that a body is not made of messages that can be read.
var ErrFraming = errors.New("a gRPC message is badly framed, or compressed in an unknown way")

// Is reports whether a body is made of gRPC messages.
func Is(header http.Header) bool {
	media, _, _ := strings.Cut(httpmsg.MediaType(header), "+")
	return media == "application/grpc"
}

func codings(header http.Header) httpmsg.Codings {
	return httpmsg.ParseCodings(header.Get("Grpc-Encoding"))
}

// Compressed reports whether the messages under a header are compressed.
func Compressed(header http.Header) bool { return len(codings(header)) > 0 }

// Ready reports whether Read can tell from these bytes what the next message is.
func Ready(buffered []byte) bool {
	return len(buffered) >= prefix && int64(len(buffered)-prefix) >= int64(binary.BigEndian.Uint32(buffered[1:]))
}

// Read returns the next message of a body, decompressed, or io.EOF after the last.
func Read(body io.Reader, header http.Header) (string, error) {
	var start [prefix]byte
	if _, err := io.ReadFull(body, start[:]); err != nil {
		return "", err
	}
	flag, length := start[0], int64(binary.BigEndian.Uint32(start[1:]))
	if flag > 1 || flag == 1 && !Compressed(header) {
		return "", ErrFraming
	} else if length > wire.MaxMessage {
		return "", httpmsg.ErrTooLarge
	}
	message, err := httpmsg.ReadAll(io.LimitReader(body, length))
	if err == nil && int64(len(message)) < length {
		err = io.ErrUnexpectedEOF
	}
	if err != nil || flag == 0 {
		return message, err
	}
	return codings(header).Decode(message)
}

// Frame appends a message to a body, compressed as its header says.
func Frame(body []byte, header http.Header, message string) []byte {
	var flag byte
	if Compressed(header) && message != "" {
		flag, message = 1, codings(header).Encode(message)
	}
	return append(binary.BigEndian.AppendUint32(append(body, flag), uint32(len(message))), message...)
}
