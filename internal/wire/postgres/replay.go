package postgres

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"io"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// replayer stands in for the server on one connection.
type replayer struct {
	*wire.Replaying
	*session
	backend  backend
	channels map[string]func() // ends each subscription

	describing  bool        // the next result also answers a Describe
	skipping    bool        // to the next Sync, after an error
	missedCall  bool        // a call of this transaction went unanswered
	commitError tree.Node   // due at the next Sync
	reports     []tree.Node // settings, due then too

	mu  sync.Mutex // notifications are sent from another goroutine
	out *bufio.Writer
}

func replay(mocks *wire.Replaying) error {
	o, err := replayOpening(mocks)
	if err != nil {
		return err
	}
	outbox := wire.NewOutbox(mocks.App)
	defer outbox.Close()
	r := &replayer{Replaying: mocks, session: newSession(o), channels: map[string]func(){}, out: bufio.NewWriterSize(outbox, 16<<10)}
	defer r.flush()
	defer r.unlisten(func(string) bool { return true })

	key := make([]byte, 8) // a process id and a secret
	rand.Read(key[1:])
	defer r.backend.register(key)()
	if err := r.replayLogin(o, key); err != nil {
		return err
	}
	for {
		m, err := r.next()
		if err == nil && (!r.skipping || m.kind == 'S') {
			err = r.take(m)
		}
		if err != nil {
			return err
		}
	}
}

func replayOpening(r *wire.Replaying) (opening, error) {
	for {
		o, err := readOpening(r.App)
		switch {
		case err != nil:
			return o, err
		case o.code == cancelRequest:
			cancelBackend(o.body)
			return o, io.EOF
		case o.code != sslRequest && o.code != gssRequest:
			return o, nil
		}
		if offer, known := r.Plumbing(tlsOffer); o.code == gssRequest || known && !offer.Get("accepted").True() {
			r.App.Write([]byte{'N'})
			continue
		}
		r.App.Write([]byte{'S'})
		if err := r.StartTLS(); err != nil {
			return o, err
		}
	}
}

// replayLogin lets anyone in, and asks for no password.
func (r *replayer) replayLogin(o opening, key []byte) error {
	r.App.LoggedIn(o.parameters()["user"], o.database())
	if refusal, ok := r.Offer(o.refusedRequest(r.App)); ok {
		r.sendFailure(refusal)
		return io.EOF
	}
	welcome, ok := r.Plumbing(o.loginRequest())
	if !ok {
		welcome, ok = r.Plumbing(anyLogin)
	}
	if !ok {
		r.sendFailure(r.answer(o.refusedRequest(r.App)))
		return io.EOF
	}
	if _, other := r.Plumbing(otherDatabaseRequest(o.database())); other {
		r.database = o.database()
	} else {
		// Requests do not name the recording's first database.
		r.database = catalogueOf(r.Shared, r.Destination).otherDatabase(o.database())
	}
	r.negotiate(o)
	r.sendEncoded(&pgproto3.AuthenticationOk{})
	r.sendAsyncMessages(welcome)
	r.send('K', key)
	return r.ready()
}

// negotiate turns down later versions of the protocol than 3.2, and all extensions.
func (r *replayer) negotiate(o opening) {
	var extensions []byte
	var refused uint32
	for name := range o.parameters() {
		if strings.HasPrefix(name, extensionPrefix) {
			extensions, refused = appendText(extensions, name), refused+1
		}
	}
	if version := min(o.code, pgproto3.ProtocolVersion32); version != o.code || refused > 0 {
		r.send('v', append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, version), refused), extensions...))
	}
}

// next sends what is pending before it waits for the app.
func (r *replayer) next() (message, error) {
	if r.App.In.Buffered() == 0 {
		r.flush()
	}
	return readMessage(r.App.In)
}

func (r *replayer) take(m message) (err error) {
	switch m.kind {
	case 'Q':
		return r.replayQuery(m)
	case 'P':
		return r.replayParse(m)
	case 'B':
		_, err = r.bind(m)
		r.send('2', nil)
	case 'D':
		return r.replayDescribe(m)
	case 'E':
		return r.replayExecute(m)
	case 'C':
		err = r.close(m)
		r.send('3', nil)
	case 'S':
		return r.ready()
	case 'H':
		r.flush()
	case 'd', 'c', 'f': // what is left of a COPY that failed
	case 'X':
		return io.EOF
	case 'F':
		return r.replayFunction(m)
	default:
		return errMalformed
	}
	return err
}

func (r *replayer) ready() error {
	if r.commitError.Exists() {
		r.send('E', encodeReport(r.commitError))
	}
	for _, setting := range r.reports {
		r.send('S', appendText(appendText(nil, setting.Key), setting.Text))
	}
	r.commitError, r.reports, r.skipping = tree.Node{}, nil, false
	r.missedCall = r.missedCall && r.status != idle
	r.send('Z', []byte{r.status})
	r.flush()
	return nil
}

func (r *replayer) replayParse(m message) error {
	st, err := r.parse(m)
	if err != nil {
		return err
	}
	if r.refuses(st.Query) {
		return r.failEarly(r.refusal())
	}
	if reply, failed := r.Offer(r.prepareRequest(st)); failed {
		return r.failEarly(reply)
	}
	r.send('1', nil)
	return nil
}

// failEarly fails a statement before its Execute.
func (r *replayer) failEarly(reply tree.Node) error {
	if !isFailure(reply) {
		reply = missed
	}
	r.fail()
	r.skipping = true
	return r.sendFailure(reply)
}

func (r *replayer) replayDescribe(m message) error {
	st, p, err := r.describe(m)
	if err != nil {
		return err
	}
	if st.Has(sqltext.CopyIn) && len(st.Commands) == 1 && p != nil {
		r.sendDescription(nil, nil)
		return nil
	}
	if p != nil && r.executesNext(m) {
		r.describing = true
		return nil
	}
	known, ok := r.lookUpDescription(st)
	if !ok {
		// Only a write and an ignored statement get a description here.
		guess := func(*call.Call) (tree.Node, tree.Node) { return r.guessDescription(st) }
		if known = r.settle(r.AnswerOrGuess(r.prepareRequest(st), guess)); !known.Get("params").Exists() {
			return r.failEarly(known)
		}
	}
	st.columns, st.described = columnsOf(known), true
	if p != nil {
		r.sendDescription(st.columns, p.formats)
		return nil
	}
	st.types = nil
	for i, name := range known.Get("params").Kids {
		oid := typeNamed(name.Text).oid
		if i < len(st.given) {
			oid = cmp.Or(st.given[i], oid)
		}
		st.types = append(st.types, oid)
	}
	r.sendEncoded(&pgproto3.ParameterDescription{ParameterOIDs: st.types})
	r.sendDescription(st.columns, nil)
	return nil
}

// executesNext reports whether the portal of a Describe is executed at once. It
// may wait, since an app gets no reply until it has sent something more.
func (r *replayer) executesNext(describe message) bool {
	header, err := r.App.In.Peek(5)
	if err != nil || header[0] != 'E' {
		return false
	}
	execute, _ := r.App.In.Peek(1 + int(binary.BigEndian.Uint32(header[1:])))
	return len(execute) > 5 && strings.HasPrefix(string(execute[5:]), string(describe.body[1:]))
}

func (r *replayer) lookUpDescription(st *statement) (tree.Node, bool) {
	for _, plumbing := range lookUps(r.Replaying) {
		if known, ok := recall(r.Replaying, r.describeRequest(st), plumbing); ok {
			return known, true
		}
		for _, from := range []string{fromDescribe, fromExecution} {
			if known, ok := plumbing(r.shapeRequest(st, from)); ok {
				return known, true
			}
		}
	}
	if st.needsNoMock() {
		return st.standardReply(), true
	}
	return tree.Node{}, false
}
