package postgres

import (
	"errors"
	"os"
	"strings"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// missed is an internal error, which drivers do not retry.
var missed = failure("XX000", "keploy: no recorded answer for this statement")

func (r *replayer) replayQuery(m message) error {
	reply, err := r.run(simplePortal(m.text()))
	if err != nil {
		return err
	}
	for _, result := range resultsOf(reply) {
		r.sendColumns(columnsOf(result), nil)
		if err := r.sendResult(result, nil); err != nil {
			return err
		}
	}
	return r.ready()
}

func (r *replayer) replayExecute(m message) error {
	p, err := r.execute(m)
	if err != nil {
		return err
	}
	reply, err := r.run(p)
	if err != nil {
		return err
	}
	if r.describing && (reply.Get("columns").Exists() || !isFailure(reply)) {
		r.sendDescription(columnsOf(reply), p.formats)
	}
	if !r.describing && p.described {
		reply = asDescribed(reply, p.columns)
	}
	r.describing, r.skipping = false, isFailure(reply)
	return r.sendResult(reply, p.formats)
}

// run finds a portal's reply, and applies it to the session.
func (r *replayer) run(p *portal) (reply tree.Node, err error) {
	if p.Has(sqltext.CopyIn) && !r.refuses(p.Query) {
		reply, err = r.replayCopyIn(p)
	} else {
		reply = r.lookUp(p)
	}
	if err != nil {
		return reply, err
	}
	r.advance(p, resultsOf(reply))
	if status := reply.Get("status").Text; len(status) == 1 {
		r.setStatus(status[0])
	}
	r.commitError = reply.Get("commitError")
	if !isFailure(reply) {
		r.subscribe(p.Query)
	}
	return reply, nil
}

func (r *replayer) lookUp(p *portal) tree.Node {
	if r.refuses(p.Query) {
		return r.refusal()
	}
	if r.missedCall && len(p.Commands) == 1 && p.Has(sqltext.Finish, sqltext.RollbackTo) {
		if reply, ok := r.Offer(r.request(p)); ok && reply.Get("tag").Text == "ROLLBACK" {
			return reply
		}
		return tree.Obj(field("tag", "ROLLBACK")) // the miss is reason enough
	}
	request := r.request(p)
	if !r.isPlumbing(p.Query) {
		reply := r.settle(r.AnswerOrGuess(request, func(like *call.Call) (tree.Node, tree.Node) { return guessReply(p, like) }))
		if !p.fits(reply) {
			reply, r.missedCall = missed, true
		}
		return reply
	}
	if reply, ok := r.offerPlumbing(p, request); ok {
		return r.await(reply)
	}
	if p.needsNoMock() {
		return p.standardReply()
	}
	for _, plumbing := range lookUps(r.Replaying) {
		if reply, ok := recall(r.Replaying, r.plumbingRequest(p), plumbing); ok {
			return reply
		}
	}
	return r.settle(r.AnswerOrGuess(request, func(*call.Call) (plumbing, reply tree.Node) {
		if len(p.Commands) == 1 && p.Only(sqltext.Begin, sqltext.Set, sqltext.Reset) && !p.Commands[0].Start[0].Is("select") {
			plumbing, reply = r.plumbingRequest(p), p.standardReply()
		}
		return plumbing, reply
	}))
}

// offerPlumbing finds plumbing that was recorded as a call. The end of an empty transaction must not use up that of a real one.
func (r *replayer) offerPlumbing(p *portal, request tree.Node) (tree.Node, bool) {
	if !p.Has(sqltext.Finish) {
		return r.Offer(request)
	}
	return r.OfferFailure(request, func(reply tree.Node) bool { return isFailure(reply) || reply.Get("canceled").True() })
}

func (r *replayer) answer(request tree.Node) tree.Node { return r.settle(r.Answer(request)) }

// settle returns what to send for the book's answer.
func (r *replayer) settle(reply tree.Node, ok bool) tree.Node {
	if !ok {
		r.missedCall = true
		return missed
	}
	return r.await(reply)
}

// await holds back a reply that the app gave up on, until it does so again.
func (r *replayer) await(reply tree.Node) tree.Node {
	if reply.Exists() && !reply.Get("canceled").True() {
		return reply
	}
	r.flush()
	for asked := r.App.Arrived(); !r.backend.canceledSince(asked); {
		if _, err := r.App.Await(2 * time.Millisecond); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return tree.Obj(flag("closed", !wire.Ended(err))) // if the app has gone, the rest of its pipeline is still read
		}
	}
	if !reply.Exists() {
		return failure(queryCanceled, "canceling statement due to user request")
	}
	return reply
}

func (r *replayer) refusal() tree.Node {
	if reply, ok := r.Plumbing(abortedRequest); ok {
		return reply
	}
	return failure(inFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
}

// replayCopyIn takes the app's rows, which are part of the request.
func (r *replayer) replayCopyIn(p *portal) (tree.Node, error) {
	request := r.request(p)
	if reply, failed := r.Offer(request); failed {
		return reply, nil
	}
	format, ok := r.Plumbing(r.shapeRequest(p.statement, fromCopy))
	if !ok {
		format, ok = r.PlumbingLike(r.shapeRequest(p.statement, fromCopy))
	}
	if !ok {
		if reply := r.answer(request); isFailure(reply) {
			return reply, nil
		}
		return missed, nil
	}
	r.send('G', encodeCopyFormat(format))
	r.flush()
	fields, err := readCopy(r.next)
	if err != nil {
		return tree.Node{}, err
	}
	return r.answer(request.With(fields...)), nil
}

func (st *statement) standardReply() tree.Node {
	if len(st.Commands) == 0 {
		return tree.Obj()
	}
	c := st.Commands[0]
	tag := strings.ToUpper(c.Start[0].Text)
	switch {
	case c.Kind == sqltext.Ping:
		one := columnFields([]column{{Name: []byte("?column?"), DataTypeOID: 23, DataTypeSize: 4, TypeModifier: -1}})
		return one.With(tree.Arr(tree.Arr(tree.Int(1))).As("rows"), field("tag", "SELECT 1"))
	case c.Start[len(c.Start)-1].Is("all"):
		tag += " ALL"
	case tag == "END":
		tag = "COMMIT"
	case tag == "ABORT":
		tag = "ROLLBACK"
	}
	return tree.Obj(field("tag", tag))
}

func (r *replayer) subscribe(q *sqltext.Query) {
	for _, c := range q.Commands {
		if channel := c.Subject; c.Kind == sqltext.Listen && r.channels[channel] == nil {
			r.channels[channel] = r.Subscribe(subscription(channel), func(message tree.Node) { r.notify(channel, message) })
		} else if c.Kind == sqltext.Unlisten || resets(c, "channels") {
			r.unlisten(func(name string) bool { return c.Kind == sqltext.Reset || name == channel })
		}
	}
}

func (r *replayer) unlisten(ends func(channel string) bool) {
	for channel, cancel := range r.channels {
		if ends(channel) {
			cancel()
			delete(r.channels, channel)
		}
	}
}
