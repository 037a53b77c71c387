package postgres

import (
	"io"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// abortedRequest is plumbing: how the server turns statements away in a failed transaction.
var abortedRequest = tree.Obj(flag("aborted", true))

// execution is a statement that has run. It is held back until the server has said all about it.
type execution struct {
	at        time.Time
	statement *statement
	request   tree.Node
	plumbing  tree.Node // its request as plumbing, if it may be that
	results   []tree.Node
	extras    []tree.Node // further fields of the reply
	gaveUp    bool
}

// batchError is the error after which the server skips to the next Sync.
type batchError struct {
	at        time.Time
	statement *statement // that failed before its Execute, and is no call yet
	result    tree.Node
}

func (r *recorder) start(at time.Time, p *portal) *execution {
	r.emit()
	x := &execution{at: at, request: r.request(p), statement: p.statement}
	if r.isPlumbing(p.Query) {
		x.plumbing = r.plumbingRequest(p)
	}
	return x
}

func (r *recorder) finish(x *execution, p *portal) {
	refused := r.refuses(p.Query)
	r.advance(p, x.results)
	reply := replyOf(x.results)
	code := errorOf(reply).Get("code").Text
	if refused && code == inFailedTransaction {
		r.Plumbing(abortedRequest, reply)
		return
	}
	// With no error to show for it, a connection that the app closed first was given up.
	x.gaveUp = r.inbox.appLeftBefore(r.answered)
	x.extras = append(x.extras, flag("canceled", code == queryCanceled && r.backend.canceledSince(x.at)))
	r.last = x
}

// appGone reports whether no more replies come because the app has hung up. All that it had sent still counts.
func (r *recorder) appGone() bool { return r.answered.IsZero() && r.inbox.appLeftBefore(r.answered) }

func (r *recorder) recordExecute(m message) error {
	p, err := r.execute(m)
	if err != nil {
		return err
	}
	if f := r.failed; f != nil {
		if f.statement == p.statement {
			x := r.start(f.at, p)
			x.results, f.statement = []tree.Node{f.result}, nil
			r.finish(x, p)
		}
		return nil
	}
	x := r.start(m.at, p)
	result, err := r.readResult(x, p, r.reply())
	if err != nil {
		return err
	}
	x.results = []tree.Node{result}
	if !isFailure(result) {
		r.noteColumns(p)
	} else if !r.appGone() {
		r.failed = &batchError{result: result}
	}
	r.finish(x, p)
	return nil
}

func (r *recorder) recordQuery(m message) error {
	if r.failed != nil {
		return nil
	}
	p := simplePortal(m.text())
	x := r.start(m.at, p)
	for m = r.reply(); m.kind != 'Z'; m = r.reply() {
		p.columns = nil
		result, err := r.readResult(x, p, m)
		if err != nil {
			return err
		}
		x.results = append(x.results, result)
		if result.Get("closed").True() {
			r.finish(x, p)
			return io.EOF
		}
	}
	r.finish(x, p)
	return r.ready(m)
}

// readResult reads one statement's result, from its first message.
func (r *recorder) readResult(x *execution, p *portal, m message) (tree.Node, error) {
	var rows []tree.Node
	var copying tree.Node
	codec, size := newRowCodec(p.columns, p.formats), 0
	for ; ; m = r.reply() {
		size += len(m.body)
		if size > wire.MaxMessage {
			return tree.Node{}, errTooLarge
		}
		var err error
		switch m.kind {
		case 'T':
			p.columns, err = decodeColumns(m)
			codec = newRowCodec(p.columns, nil)
		case 'D':
			var row tree.Node
			row, err = codec.decode(m.body)
			rows = append(rows, row)
		case 'G':
			err = r.recordCopyIn(x, p, m)
		case 'H':
			copying, err = decodeCopyFormat(m)
		case 'd':
			rows = append(rows, tree.Str(string(m.body)))
		case 'c':
		case 'C', 'I', 's', 'E', 0:
			return columnFields(p.columns).With(copying.As("copy"), list("rows", rows)).With(r.ending(m).Kids...), nil
		case 'W':
			err = errUnsupported
		default:
			err = errOutOfStep
		}
		if err != nil {
			return tree.Node{}, err
		}
	}
}

// ending reads the last message of a result.
func (r *recorder) ending(m message) tree.Node {
	switch m.kind {
	case 'C':
		return r.asyncMessages().With(tree.Str(m.text()).As("tag"))
	case 'I', 's':
		return r.asyncMessages().With(flag("suspended", m.kind == 's'))
	}
	return r.errorResult(m)
}

func (r *recorder) recordCopyIn(x *execution, p *portal, m message) error {
	format, err := decodeCopyFormat(m)
	if err != nil {
		return err
	}
	if len(p.Commands) != 1 {
		return errUnsupported
	}
	r.catalogue.noteShape(r.Recording, r.shapeRequest(p.statement, fromCopy), format)
	fields, err := readCopy(func() (message, error) { return r.inbox.next(&r.inbox.app) })
	x.request = x.request.With(fields...)
	return err
}

func (r *recorder) sync() error {
	if r.failed != nil && r.failed.result.Get("closed").True() {
		return io.EOF
	}
	m := r.reply()
	for ; m.kind == 'E'; m = r.reply() { // as from a deferred constraint
		if r.last != nil {
			r.last.plumbing = tree.Node{}
			r.last.extras = append(r.last.extras, decodeReport(m).As("commitError"))
		}
	}
	if m.kind == 0 {
		return io.EOF
	}
	return r.ready(m)
}

// ready takes a ReadyForQuery, which has the last word on the transaction.
func (r *recorder) ready(m message) error {
	if m.kind != 'Z' || len(m.body) != 1 {
		return errOutOfStep
	}
	if x := r.last; x != nil && len(x.results) > 0 && r.failed == nil {
		final := &x.results[len(x.results)-1]
		*final = final.With(r.asyncMessages().Kids...)
		if m.body[0] != r.status {
			x.extras = append(x.extras, field("status", string(m.body)))
		}
	}
	r.endBatch()
	r.setStatus(m.body[0])
	return nil
}

// endBatch records what was held back. A statement that failed without being executed is a call too.
func (r *recorder) endBatch() {
	r.emit()
	if f := r.failed; f != nil && f.statement != nil {
		if r.refuses(f.statement.Query) {
			r.Plumbing(abortedRequest, f.result)
		} else {
			r.Call(f.at, r.prepareRequest(f.statement), f.result)
		}
		r.fail()
	}
	r.failed = nil
}

func (r *recorder) emit() {
	x := r.last
	if x == nil {
		return
	}
	r.last = nil
	reply := replyOf(x.results).With(x.extras...)
	switch {
	case len(x.statement.Commands) == 0: // a ping, even one that finds the connection dead
	case x.plumbing.Exists() && !reply.Get("canceled").True() && (x.gaveUp || !isFailure(reply)):
		if x.gaveUp || x.statement.needsNoMock() {
			return
		}
		r.catalogue.note(r.Recording, x.at, x.plumbing, reply, false)
	case x.gaveUp:
		r.Call(x.at, x.request, tree.Node{})
	default:
		r.Call(x.at, x.request, reply)
	}
}
