package mongo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

const (
	opReply      = 1
	opQuery      = 2004
	opCompressed = 2012
	opMsg        = 2013

	// Flags of OP_MSG.
	checksumPresent = 1 << 0
	moreToCome      = 1 << 1

	headerSize = 16
	maxMessage = 64 << 20 // servers take 48 MB
)

var (
	errSyntax = errors.New("a message is not valid in MongoDB's protocol")
	errLegacy = errors.New("a message is of a kind that MongoDB 5.1 removed: update the driver, or list this destination in mock.real")
	errSize   = fmt.Errorf("a message is larger than %d MiB, has over %d values or is nested deeper than %d levels", maxMessage>>20, maxValues, maxDepth)
)

type header struct{ length, id, responseTo, opcode uint32 }

func readHeader(b []byte) header {
	return header{le.Uint32(b), le.Uint32(b[4:]), le.Uint32(b[8:]), le.Uint32(b[12:])}
}

// message is one frame, decompressed.
type message struct {
	header
	body []byte
}

func readMessage(in io.Reader) (m message, err error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return m, err
	}
	m.header = readHeader(head[:])
	if m.length > maxMessage {
		return m, errSize
	}
	m.body, err = readExactly(in, int64(m.length)-headerSize)
	if err == nil && m.opcode == opCompressed {
		m.opcode, m.body, err = decompress(m.body)
	}
	return m, err
}

func readExactly(in io.Reader, size int64) ([]byte, error) {
	b, _ := wire.AppendNext(nil, in, int(size))
	if int64(len(b)) != size {
		return nil, errors.New("a message is shorter than it says")
	}
	return b, nil
}

func decompress(b []byte) (opcode uint32, body []byte, err error) {
	if len(b) < 9 {
		return 0, nil, errSyntax
	}
	opcode, size, compressor, packed := le.Uint32(b), int64(le.Uint32(b[4:])), b[8], b[9:]
	if size > maxMessage {
		return 0, nil, errSize
	}
	var plain io.Reader
	switch compressor {
	case 0:
		return opcode, packed, nil
	case 1:
		if n, _ := snappy.DecodedLen(packed); int64(n) == size {
			body, err = snappy.Decode(nil, packed)
			plain = bytes.NewReader(body)
		}
	case 2:
		plain, err = zlib.NewReader(bytes.NewReader(packed))
	case 3:
		plain, err = zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*maxMessage))
	}
	if plain == nil || err != nil {
		return 0, nil, errSyntax
	}
	body, err = readExactly(plain, size)
	return opcode, body, err
}

func (m message) has(flag uint32) bool {
	return m.opcode == opMsg && len(m.body) >= 4 && le.Uint32(m.body)&flag != 0
}

// document returns the command or the reply that the message carries.
func (m message) document() (doc tree.Node, err error) {
	const replyPrefix = 20 // flags, cursor id, starting point and count
	var d decoder
	switch {
	case m.opcode == opMsg && m.has(checksumPresent) && len(m.body) >= 8:
		doc = d.sections(m.body[4 : len(m.body)-4])
	case m.opcode == opMsg && len(m.body) >= 4:
		doc = d.sections(m.body[4:])
	case m.opcode == opQuery && len(m.body) >= 4:
		doc = d.query(m.body[4:])
	case m.opcode == opReply && len(m.body) >= replyPrefix:
		doc, _ = d.document(m.body[replyPrefix:], 0)
	default:
		return doc, errLegacy
	}
	return doc, d.err
}

// sections puts each document sequence into the body, as the list that it stands for.
func (d *decoder) sections(b []byte) (body tree.Node) {
	var sequences []tree.Node
	for len(b) > 0 && d.err == nil {
		section, rest, ok := bsoncore.ReadDocument(b[1:]) // both kinds start with their length
		switch {
		case ok && b[0] == 0 && !body.Exists():
			body, _ = d.document(section, 0)
		case ok && b[0] == 1 && len(section) > 4:
			sequences = append(sequences, d.sequence(section[4:]))
		default:
			d.fail(errSyntax)
		}
		b = rest
	}
	if !body.Exists() {
		d.fail(errSyntax)
	}
	return body.With(sequences...)
}

func (d *decoder) sequence(b []byte) tree.Node {
	key, b, _ := bytes.Cut(b, []byte{0})
	list := tree.Arr().As(string(key))
	for len(b) > 0 && d.err == nil {
		var doc tree.Node
		doc, b = d.document(b, 1)
		list.Kids = append(list.Kids, doc)
	}
	return list
}

// query reads a command in the old form, with which connections still open.
func (d *decoder) query(b []byte) tree.Node {
	const counts = 8 // to skip and to return
	namespace, b, _ := bytes.Cut(b, []byte{0})
	db, isCommand := strings.CutSuffix(string(namespace), ".$cmd")
	if !isCommand || len(b) < counts {
		return d.fail(errLegacy)
	}
	command, _ := d.document(b[counts:], 0)
	if wrapped := command.Get("$query"); wrapped.Exists() {
		command = wrapped
	}
	return command.With(tree.Str(db).As("$db"))
}

// appendReply answers m in m's own form. It is never compressed, which is always allowed.
func (m message) appendReply(b []byte, reply tree.Node) ([]byte, error) {
	start, b := bsoncore.ReserveLength(b)
	b = le.AppendUint32(le.AppendUint32(b, m.id), m.id)
	if m.opcode == opQuery {
		b = append(le.AppendUint32(b, opReply), make([]byte, 16)...)
		b = le.AppendUint32(b, 1)
	} else {
		b = append(le.AppendUint32(b, opMsg), make([]byte, 5)...)
	}
	e := encoder{b: b}
	if reply.Kind != tree.Object {
		e.err = errMock
	}
	e.document(reply)
	return bsoncore.UpdateLength(e.b, start, int32(len(e.b))-start), e.err
}
