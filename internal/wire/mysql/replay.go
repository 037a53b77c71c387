package mysql

import (
	"bufio"
	"io"
	"slices"
	"sync/atomic"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Replies that need no recording.
var (
	// No driver retries error 1105.
	unanswered = tree.Obj(tree.Obj(number("code", 1105), text("state", "HY000"), text("message", "keploy: this call was not recorded")).As("error"))
	plainOK    = tree.Obj()
	one        = tree.Obj(tree.Arr(tree.Obj(text("name", "1"), text("type", "longlong"), number("length", 1), number("charset", 63))).As("columns"),
		tree.Arr(tree.Arr(tree.Int(1))).As("rows"))
	parameter = tree.Obj(text("name", "?"), number("charset", 63))
)

var connections atomic.Uint32

type replayer struct {
	*wire.Replaying
	*session
	sender
	lastID uint64
	missed bool // in the open transaction, whose end is then no further fault
}

func replay(r *wire.Replaying) error {
	rep := &replayer{Replaying: r, sender: sender{Writer: bufio.NewWriter(r.App)}}
	err := rep.open()
	for err == nil {
		err = rep.serve()
	}
	rep.Flush()
	return err
}

// receive sends what is pending, and waits for the app.
func (r *replayer) receive() ([]byte, error) {
	if err := r.Flush(); err != nil {
		return nil, err
	}
	p, sequence, err := readPacket(r.App)
	r.sequence = sequence + 1
	return p, err
}

// setUp answers a step that is a call where it failed, and plumbing where it worked.
// c is the statement that is being prepared, if any.
func (r *replayer) setUp(request, plumbing tree.Node, c *command) tree.Node {
	if reply, ok := r.Offer(request); ok {
		return reply
	}
	if reply, ok := r.plumbing(plumbing); ok {
		return reply
	}
	reply, _ := r.AnswerOrGuess(request, func(*call.Call) (plumbing, reply tree.Node) {
		if c != nil {
			plumbing, reply = r.guessDescription(c)
		}
		return plumbing, reply
	})
	if failed(reply) || reply.Get("params").Exists() { // the latter describes a write, or an ignored statement
		return reply
	}
	r.missed = true
	return unanswered
}

func (r *replayer) plumbing(request tree.Node) (tree.Node, bool) {
	if reply, ok := r.Plumbing(request); ok {
		return reply, true
	}
	return r.PlumbingLike(request)
}

func (r *replayer) open() error {
	greeting := r.setUp(connectRequest, connectRequest, nil)
	if failed(greeting) {
		r.send(encodeError(greeting.Get("error")))
		return io.EOF
	}
	r.send(encodeGreeting(greeting, connections.Add(1)))
	p, err := r.receive()
	if err == nil && asksForTLS(p) {
		if err = r.StartTLS(); err == nil {
			r.Reset(r.App)
			p, err = r.receive()
		}
	}
	if err != nil {
		return err
	}
	l, err := decodeLogin(p, greeting)
	if err != nil {
		return err
	}
	r.session = newSession(l, greeting)
	r.logIn(r.App, l.user)
	verdict := r.setUp(l.request(), l.request(), nil)
	if l.fastAuth && !failed(verdict) {
		const fastAuthWorked = 3
		r.send(packet{moreHeader, fastAuthWorked})
	}
	r.send(r.caps.encodeEnd(okHeader, verdict, r.status))
	if failed(verdict) {
		return io.EOF
	}
	return nil
}

func (r *replayer) serve() error {
	p, err := r.receive()
	if err != nil {
		return err
	} else if len(p) == 1 && p[0] == comQuit {
		return io.EOF
	}
	c, err := r.decode(p)
	switch {
	case c == nil || err != nil:
		return err
	case c.code == comPrepare:
		r.servePrepare(c)
		return nil
	}
	plumbing := r.isPlumbing(c)
	reply, err := r.reply(c)
	switch {
	case err != nil:
		return err
	case !reply.Exists():
		return r.staySilent()
	case reply.Get("closed").True():
		return io.EOF
	}
	r.advance(c, reply)
	r.missed = r.missed && r.inTransaction() && !c.Only(sqltext.Finish)
	return r.sendReply(c, reply, plumbing)
}

// staySilent waits for the app to give up, as it did in the recording.
func (r *replayer) staySilent() error {
	for {
		p, err := r.receive()
		if err != nil {
			return err
		}
		if c, _ := r.decode(p); c != nil && c.code != comPrepare && !r.isPlumbing(c) {
			r.Answer(r.request(c))
		}
	}
}

func (r *replayer) reply(c *command) (tree.Node, error) {
	request, plumbing := r.request(c), r.isPlumbing(c)
	if c.unprepared() {
		return unanswered, nil
	}
	if plumbing && !r.missed && c.Has(sqltext.Finish) { // the end of an empty transaction must not use up that of a real one
		if reply, ok := r.OfferFailure(request, failed); ok {
			return reply, nil
		}
	} else if plumbing || c.Commands[0].Kind == sqltext.LoadFile || r.missed && c.Only(sqltext.Finish) {
		if reply, ok := r.Offer(request); ok {
			return reply, nil
		}
	}
	if plumbing {
		if reply, ok := r.plumbing(r.plumbingRequest(c)); ok {
			return reply, nil
		}
	}
	switch p := c.Commands[0]; {
	case len(c.Commands) == 1 && (plumbing || r.missed) && c.Only(sqltext.Ping, sqltext.Reset, sqltext.Finish):
		if p.Subject == sqltext.SelectsOne {
			return one, nil
		}
		return plainOK, nil
	case p.Kind == sqltext.LoadFile:
		r.send(append(packet{fileHeader}, p.Subject...))
		if err := c.readFile(r.receive); err != nil {
			return tree.Node{}, err
		}
		request = r.request(c)
	}
	reply, ok := r.AnswerOrGuess(request, func(like *call.Call) (tree.Node, tree.Node) {
		if plumbing && len(c.Commands) == 1 && c.Only(sqltext.Begin, sqltext.Set) {
			return r.plumbingRequest(c), plainOK
		}
		if like == nil && len(c.Commands) == 1 && dialect.Defines(c.SQL) && !c.Commands[0].Start.At(1).Is("temporary") { // it commits
			return tree.Node{}, tree.Obj(number("status", r.status&^statusInTransaction))
		}
		return c.guessReply(like)
	})
	if !ok || !c.fits(reply) {
		reply, r.missed = unanswered, true
	}
	return reply, nil
}

// fits reports whether a reply can be sent for c without putting the driver out of
// step. A call that has changed is given the reply of the mock that is most like it.
func (c *command) fits(reply tree.Node) bool {
	all := results(reply)
	if len(all) > 1 && len(c.Commands) == 1 && c.code != comBulkExecute && c.Commands[0].Start.At(0).Is("select", "insert", "update", "delete") {
		return false
	}
	return !slices.ContainsFunc(all, func(result tree.Node) bool {
		columns, rows := result.Get("columns").Kids, result.Get("rows").Kids
		if c.code == comFetch {
			return len(columns) > 0 || len(rows) > 0 && len(rows[0].Kids) != len(c.prepared.columns)
		}
		opensCursor := unsigned(result, "status")&statusCursor != 0 && len(columns) > 0
		return len(columns) == 0 && len(rows) > 0 || opensCursor && !tree.Arr(c.values...).Get("cursor").True()
	})
}

func (r *replayer) servePrepare(c *command) {
	description := r.setUp(r.prepareRequest(c), r.description(c), c)
	if e := description.Get("error"); e.Exists() {
		delete(r.statements, lastPrepared)
		r.send(encodeError(e))
		return
	}
	r.lastID++
	r.prepare(r.lastID, c, description)
	st := r.statements[r.lastID]
	r.send(packet{okHeader}.uint(r.lastID, 4).uint(uint64(len(st.columns)), 2).uint(uint64(st.params), 2).uint(0, 3))
	r.sendColumns(slices.Repeat([]tree.Node{parameter}, st.params), r.status)
	r.sendColumns(st.columns, r.status)
}

func (r *replayer) sendColumns(columns []tree.Node, status uint64) {
	for _, column := range columns {
		r.send(r.caps.encodeColumn(column))
	}
	if len(columns) > 0 && !r.caps.has(capDeprecateEOF) {
		r.send(r.caps.encodeEnd(eofHeader, plainOK, status))
	}
}

func (r *replayer) sendReply(c *command, reply tree.Node, plumbing bool) error {
	all := results(reply)
	for i, result := range all {
		status := unsigned(result, "status") &^ (statusMoreResults | statusTracked)
		if plumbing || !result.Get("status").Exists() {
			status = status&^statusLasting | r.status
		}
		if i < len(all)-1 {
			status |= statusMoreResults
		}
		if err := r.sendResult(c, result, status); err != nil {
			return err
		}
	}
	return nil
}

func (r *replayer) sendResult(c *command, result tree.Node, status uint64) error {
	columns, end := result.Get("columns").Kids, byte(eofHeader)
	switch {
	case c.code == comFetch && c.prepared != nil:
		columns = c.prepared.columns
	case len(columns) > 0:
		header := packet{}.length(uint64(len(columns)))
		if r.caps.has(capCachedMetadata) {
			header = append(header, 1)
		}
		r.send(header)
		r.sendColumns(columns, status)
		if c.prepared != nil {
			c.prepared.columns = columns
		}
		if status&statusCursor != 0 && !r.caps.has(capDeprecateEOF) {
			return nil
		}
	case c.code != comSetOption:
		end = okHeader
	}
	types := typesOf(columns)
	for _, row := range result.Get("rows").Kids {
		p, err := encodeRow(row, types, c.binary())
		if err != nil || len(p) == 0 {
			return errBadMock
		}
		r.send(p)
	}
	r.send(r.caps.encodeEnd(end, result, status))
	return nil
}
