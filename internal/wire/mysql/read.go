package mysql

import (
	"bytes"
	"errors"
	"io"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// replyReader decodes the reply to one command.
type replyReader struct {
	in   io.Reader
	caps capabilities
	file func() ([]byte, error) // the app's next packet
	size int
}

// progressReport opens what MariaDB sends during a long statement: an error with no code.
var progressReport = []byte{errHeader, 0xff, 0xff}

// next never returns an empty packet.
func (r *replyReader) next() ([]byte, error) {
	p, _, err := readPacket(r.in)
	for err == nil && bytes.HasPrefix(p, progressReport) {
		p, _, err = readPacket(r.in)
	}
	r.size += len(p)
	if r.size > wire.MaxMessage {
		return nil, errTooLarge
	} else if err == nil && len(p) == 0 {
		return nil, errMalformed
	}
	return p, err
}

// read also returns the id of the statement that c prepared.
func (r *replyReader) read(c *command) (reply tree.Node, id uint64, err error) {
	switch c.code {
	case comPrepare:
		reply, id, err = r.prepared()
	case comChangeUser:
		reply, err = r.login()
	default:
		reply, err = r.results(c)
	}
	if c.Masked && failed(reply) {
		reply = withoutMessage(reply)
	}
	return reply, id, err
}

// withoutMessage masks an error's text, which may quote the statement.
func withoutMessage(reply tree.Node) tree.Node {
	all := results(reply)
	message := all[len(all)-1].Get("error").Get("message").Text
	return reply.Rewrite(func(s string) string {
		if s == message {
			return sensitive.Masked
		}
		return s
	})
}

// login passes over the challenges, and returns the verdict.
func (r *replyReader) login() (tree.Node, error) {
	for {
		p, _, err := readPacket(r.in)
		if err != nil {
			return tree.Node{}, err
		} else if len(p) > 0 && (p[0] == okHeader || p[0] == errHeader) {
			verdict, _, err := r.caps.decodeEnd(p, 0)
			return verdict, err
		}
	}
}

func (r *replyReader) prepared() (description tree.Node, id uint64, err error) {
	p, err := r.next()
	if err != nil {
		return description, 0, err
	}
	f := fields{rest: p}
	if !f.skip(okHeader) {
		description, _, err = r.caps.decodeEnd(p, 0)
		return description, 0, err
	}
	id, columnCount, paramCount := f.uint(4), f.uint(2), f.uint(2)
	var columns []tree.Node
	for _, count := range []uint64{paramCount, columnCount} {
		if columns, err = r.columns(count); err == nil && count > 0 {
			_, err = r.separator()
		}
		if err != nil {
			return description, 0, err
		}
	}
	return tree.Obj(number("params", paramCount), tree.Arr(columns...).OmitEmpty().As("columns")), id, f.err
}

func (r *replyReader) columns(count uint64) (columns []tree.Node, err error) {
	for range count {
		p, err := r.next()
		if err != nil {
			return nil, err
		}
		column, err := r.caps.decodeColumn(p)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// separator reads the EOF packet that older clients get after a list of columns.
func (r *replyReader) separator() (status uint64, err error) {
	if r.caps.has(capDeprecateEOF) {
		return 0, nil
	}
	p, err := r.next()
	if err == nil {
		_, status, err = r.caps.decodeEnd(p, 0)
	}
	return status, err
}

func (r *replyReader) results(c *command) (tree.Node, error) {
	var all []tree.Node
	for more := true; more; {
		result, status, err := r.result(c, len(all) == 0)
		if err != nil {
			return tree.Node{}, err
		}
		all, more = append(all, result), status&statusMoreResults != 0
	}
	if len(all) == 1 {
		return all[0], nil
	}
	return tree.Obj(tree.Arr(all...).As("results")), nil
}

func (r *replyReader) result(c *command, first bool) (result tree.Node, status uint64, err error) {
	if c.code == comFetch && c.prepared != nil {
		return r.rows(c, c.prepared.columns, 0)
	}
	p, err := r.next()
	if err == nil && p[0] == fileHeader {
		if !first || c.Commands[0].Kind != sqltext.LoadFile {
			return result, 0, errors.New("LOAD DATA LOCAL is recorded only as a query's first statement")
		} else if err = c.readFile(r.file); err == nil {
			p, err = r.next()
		}
	}
	if err != nil {
		return result, 0, err
	} else if p[0] == okHeader || p[0] >= eofHeader {
		return r.caps.decodeEnd(p, 0)
	}
	columns, err := r.resultColumns(c, &fields{rest: p})
	if err == nil {
		status, err = r.separator()
	}
	if err != nil {
		return result, 0, err
	}
	if status&statusCursor != 0 {
		return tree.Obj(tree.Arr(columns...).As("columns"), number("status", status)), status, nil
	}
	result, status, err = r.rows(c, columns, status&statusOutParameters)
	return tree.Obj(tree.Arr(columns...).As("columns")).With(result.Kids...), status, err
}

// resultColumns fills in those that MariaDB leaves out because it has sent them before.
func (r *replyReader) resultColumns(c *command, header *fields) ([]tree.Node, error) {
	count := header.length()
	if r.caps.has(capCachedMetadata) && header.skip(0) {
		if c.prepared == nil || uint64(len(c.prepared.columns)) != count {
			return nil, errMalformed
		}
		return c.prepared.columns, nil
	}
	columns, err := r.columns(count)
	if c.prepared != nil {
		c.prepared.columns = columns
	}
	return columns, err
}

func (r *replyReader) rows(c *command, columns []tree.Node, extraStatus uint64) (result tree.Node, status uint64, err error) {
	var rows []tree.Node
	types := typesOf(columns)
	for {
		p, err := r.next()
		if err != nil {
			return result, 0, err
		}
		// A row starts like an EOF packet only if its first value fills a frame.
		if p[0] >= eofHeader && len(p) < maxChunk {
			result, status, err = r.caps.decodeEnd(p, extraStatus)
			return tree.Obj(tree.Arr(rows...).As("rows")).With(result.Kids...), status, err
		}
		row, err := decodeRow(p, types, c.binary())
		if err != nil {
			return result, 0, err
		}
		rows = append(rows, row)
	}
}
