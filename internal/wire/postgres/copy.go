package postgres

import (
	"bytes"
	"encoding/binary"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// copyHeader opens binary COPY data: a signature, no flags and no extension.
const copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// decodeCopyFormat reads a CopyInResponse or CopyOutResponse.
func decodeCopyFormat(m message) (tree.Node, error) {
	if len(m.body) < 3 {
		return tree.Node{}, errMalformed
	}
	return tree.Obj(tree.Int(int64(binary.BigEndian.Uint16(m.body[1:]))).As("columns"), flag("binary", m.body[0] == 1)), nil
}

func encodeCopyFormat(format tree.Node) []byte {
	code, columns := byte(0), uint16(format.Get("columns").Int())
	if format.Get("binary").True() {
		code = 1
	}
	return append(binary.BigEndian.AppendUint16([]byte{code}, columns), bytes.Repeat([]byte{0, code}, int(columns))...)
}

// copiedRows shows what the app sent to COPY FROM, however it was cut into messages.
func copiedRows(data []byte) tree.Node {
	rest, isBinary := bytes.CutPrefix(data, []byte(copyHeader))
	if !isBinary {
		return tree.Strings(strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")).As("copy")
	}
	var rows []tree.Node
	for len(rest) > 0 && string(rest) != "\xff\xff" {
		row, after, ok := cutRow(rest, func(_ int, value []byte) tree.Node { return guessValue(value) })
		if !ok {
			row = exactBytes(rest)
		}
		rows, rest = append(rows, row), after
	}
	return tree.Arr(rows...).As("copy")
}

// readCopy takes the app's messages up to the end of its COPY data, and returns
// the request's fields for them. The server ignores Flush and Sync meanwhile.
func readCopy(next func() (message, error)) ([]tree.Node, error) {
	var data []byte
	for {
		m, err := next()
		switch {
		case err != nil:
			return nil, err
		case len(data)+len(m.body) > wire.MaxMessage:
			return nil, errTooLarge
		case m.kind == 'd':
			data = append(data, m.body...)
		case m.kind != 'H' && m.kind != 'S':
			return []tree.Node{copiedRows(data), flag("abandoned", m.kind != 'c')}, nil
		}
	}
}
