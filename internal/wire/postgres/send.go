package postgres

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/tree"
)

func (r *replayer) send(kind byte, body []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out.Write(appendSized(append(r.out.AvailableBuffer(), kind), body))
}

// sendEncoded drops a message that has more fields than the protocol can count, as only an edited mock's has.
func (r *replayer) sendEncoded(m pgproto3.BackendMessage) {
	if encoded, err := m.Encode(nil); err == nil {
		r.send(encoded[0], encoded[5:])
	}
}

func (r *replayer) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out.Flush()
}

func (r *replayer) notify(channel string, message tree.Node) {
	sender := binary.BigEndian.AppendUint32(nil, uint32(message.Get("pid").Int()))
	r.send('A', appendText(appendText(sender, channel), message.Get("payload").Text))
	r.flush()
}

// sendAsyncMessages sends a result's notices. Its changed settings are reported just before ReadyForQuery.
func (r *replayer) sendAsyncMessages(result tree.Node) {
	for _, f := range result.Kids {
		switch f.Key {
		case "notices":
			for _, notice := range f.Kids {
				r.send('N', encodeReport(notice))
			}
		case "parameters":
			r.reports = append(r.reports, f.Kids...)
		}
	}
}

func (r *replayer) sendColumns(columns []column, formats formats) {
	if columns == nil {
		return
	}
	columns = slices.Clone(columns)
	for i := range columns {
		if formats.binary(i) {
			columns[i].Format = pgproto3.BinaryFormat
		}
	}
	r.sendEncoded(&pgproto3.RowDescription{Fields: columns})
}

// sendDescription answers a Describe, which also says when there will be no rows.
func (r *replayer) sendDescription(columns []column, formats formats) {
	r.sendColumns(columns, formats)
	if columns == nil {
		r.send('n', nil)
	}
}

// sendFailure returns io.EOF if the server then hung up.
func (r *replayer) sendFailure(result tree.Node) error {
	r.sendAsyncMessages(result)
	if report := result.Get("error"); report.Exists() {
		r.send('E', encodeReport(report))
	}
	if result.Get("closed").True() {
		return io.EOF
	}
	return nil
}

// sendResult sends all of a result but the description of its columns.
func (r *replayer) sendResult(result tree.Node, formats formats) error {
	if err := r.sendRows(result, formats); err != nil {
		return err
	}
	if isFailure(result) {
		return r.sendFailure(result)
	}
	r.sendAsyncMessages(result)
	if result.Get("copy").Exists() {
		r.send('c', nil)
	}
	switch tag := result.Get("tag"); {
	case tag.Exists():
		r.send('C', appendText(nil, tag.Text))
	case result.Get("suspended").True():
		r.send('s', nil)
	default:
		r.send('I', nil)
	}
	return nil
}

func (r *replayer) sendRows(result tree.Node, formats formats) (err error) {
	rows := result.Get("rows").Kids
	if format := result.Get("copy"); format.Exists() {
		r.send('H', encodeCopyFormat(format))
		for _, row := range rows {
			r.send('d', []byte(row.Text))
		}
		return nil
	}
	codec := newRowCodec(columnsOf(result), formats)
	var body []byte
	for _, row := range rows {
		if body, err = codec.encode(body[:0], row); err != nil {
			return err
		}
		r.send('D', body)
	}
	return nil
}
