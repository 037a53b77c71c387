package postgres

import (
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

var errOutOfStep = errors.New("a PostgreSQL message came out of turn")

// recorder follows a connection some way behind its traffic. It takes the app's
// messages in order and, for each, the replies that the protocol promises.
type recorder struct {
	*wire.Recording
	*session
	inbox     *inbox
	catalogue *catalogue
	backend   backend

	answered            time.Time   // when the latest reply came; zero if none did
	notices, parameters []tree.Node // not yet part of a result
	last                *execution
	failed              *batchError
}

func record(live *wire.Recording) error {
	o, err := recordOpening(live)
	if err != nil {
		return err
	}
	r := &recorder{Recording: live, session: newSession(o), inbox: newInbox(), catalogue: catalogueOf(live.Shared, live.Destination)}
	live.Answered = func() time.Time { return r.answered }
	began := live.App.Arrived()
	var following sync.WaitGroup
	following.Go(func() {
		cause := wire.Guard(func() error { return r.follow(o, began) })
		if !wire.Ended(cause) {
			live.Lost(cause.Error())
		}
		r.inbox.abandon(cause)
	})
	live.Relay(r.inbox.filler(&r.inbox.app, live.App), r.inbox.filler(&r.inbox.server, live.Server))
	following.Wait()
	return nil
}

// recordOpening settles encryption, and forwards the start-up message.
func recordOpening(r *wire.Recording) (opening, error) {
	for {
		o, err := readOpening(r.App)
		if err != nil {
			return o, err
		}
		switch o.code {
		case gssRequest: // what GSSAPI encrypts could not be read
			r.App.Write([]byte{'N'})
		case sslRequest:
			r.Server.Write(o.bytes())
			if err := recordTLSOffer(r); err != nil {
				return o, err
			}
		case cancelRequest:
			cancelBackend(o.body)
			r.Server.Write(o.bytes())
			wire.Pipe(r.App, r.Server, nil)
			return o, io.EOF
		default:
			r.Server.Write(o.bytes())
			if r.App.Secure() {
				err = loginUnbound(r.App, r.Server)
			}
			if err == errNoPassword && o.parameters()["application_name"] == "pg_isready" {
				err = io.EOF // being asked for one was all that it came for
			}
			return o, err
		}
	}
}

func recordTLSOffer(r *wire.Recording) error {
	answer := nextKind(r.Server)
	if answer != 'S' && answer != 'N' { // an error, with which the server hangs up
		wire.Pipe(r.App, r.Server, nil)
		return io.EOF
	}
	r.Server.In.Discard(1)
	r.App.Write([]byte{answer})
	r.Plumbing(tlsOffer, tree.Obj(tree.Boolean(answer == 'S').As("accepted")))
	if answer == 'N' {
		return nil
	}
	return r.StartTLS()
}

// follow always ends with an error, which is io.EOF if all went well.
func (r *recorder) follow(o opening, began time.Time) error {
	key, err := r.recordLogin(o, began)
	if err != nil {
		return err
	}
	defer r.backend.register(key)()
	defer r.endBatch()
	for {
		m, err := r.inbox.nextRequest()
		if err == nil {
			err = r.take(m)
		}
		if err != nil {
			return err
		}
	}
}

func (r *recorder) recordLogin(o opening, began time.Time) (key []byte, err error) {
	r.App.LoggedIn(o.parameters()["user"], o.database())
	r.database = r.catalogue.otherDatabase(o.database())
	if r.database != "" {
		r.Plumbing(otherDatabaseRequest(r.database), tree.Obj())
	}
	for {
		switch m := r.reply(); m.kind {
		case 'R', 'v':
		case 'K':
			key = m.body
		case 'Z':
			r.notices = nil
			welcome := r.asyncMessages()
			r.Plumbing(o.loginRequest(), welcome)
			r.Plumbing(anyLogin, welcome)
			return key, nil
		case 'E':
			r.Call(began, o.refusedRequest(r.App), r.errorResult(m))
			return nil, io.EOF
		case 0:
			return nil, io.EOF
		default:
			return nil, errOutOfStep
		}
	}
}

func (r *recorder) take(m message) error {
	switch m.kind {
	case 'Q':
		return r.recordQuery(m)
	case 'P':
		st, err := r.parse(m)
		if err == nil {
			_, err = r.expect(m, st, "1")
		}
		return err
	case 'B':
		p, err := r.bind(m)
		if err == nil {
			_, err = r.expect(m, p.statement, "2")
		}
		return err
	case 'D':
		return r.recordDescribe(m)
	case 'E':
		return r.recordExecute(m)
	case 'C':
		if _, err := r.expect(m, nil, "3"); err != nil {
			return err
		}
		return r.close(m)
	case 'S':
		return r.sync()
	case 'A':
		r.recordNotification(m)
	case 'H', 'd', 'c', 'f': // Flush, and what is left of a COPY that failed
	case 'X':
		return io.EOF
	case 'F':
		return r.recordFunction(m)
	default:
		return errMalformed
	}
	return nil
}

// expect takes the reply to a step before Execute. It has kind 0 if the step failed or was skipped.
func (r *recorder) expect(step message, st *statement, kinds string) (message, error) {
	if r.failed != nil {
		return message{}, nil
	}
	switch m := r.reply(); {
	case r.appGone():
		return m, nil
	case m.kind == 'E' || m.kind == 0:
		r.failed = &batchError{at: step.at, statement: st, result: r.errorResult(m)}
		return message{}, nil
	case strings.IndexByte(kinds, m.kind) >= 0:
		return m, nil
	}
	return message{}, errOutOfStep
}

func (r *recorder) recordDescribe(m message) error {
	st, p, err := r.describe(m)
	if err != nil {
		return err
	}
	if p == nil {
		types, err := r.expect(m, st, "t")
		if types.kind == 0 {
			return err
		}
		var parameters pgproto3.ParameterDescription
		if err := types.decode(&parameters); err != nil {
			return err
		}
		st.types = parameters.ParameterOIDs
	}
	columns, err := r.expect(m, st, "Tn")
	if columns.kind == 'T' {
		st.columns, err = decodeColumns(columns)
	}
	if columns.kind == 0 || err != nil {
		return err
	}
	if p != nil {
		r.noteColumns(p)
		return nil
	}
	reply := description(st.types, st.columns)
	implied := r.catalogue.noteShape(r.Recording, r.shapeRequest(st, fromDescribe), reply)
	r.catalogue.note(r.Recording, m.at, r.describeRequest(st), reply, implied)
	st.described = true
	return nil
}

// noteColumns keeps a description for a replay in which the driver asks for one that it did not here.
func (r *recorder) noteColumns(p *portal) {
	if !p.described && !p.needsNoMock() {
		r.catalogue.noteShape(r.Recording, r.shapeRequest(p.statement, fromExecution), description(p.parameterTypes(), p.columns))
		p.described = true
	}
}

// reply returns the server's next message but for those that may come at any time. At the end its kind is 0.
func (r *recorder) reply() message {
	for {
		m, _ := r.inbox.next(&r.inbox.server)
		r.answered = m.at
		switch m.kind {
		case 'N':
			r.notices = append(r.notices, decodeReport(m))
		case 'S':
			name, value := m.textPair(0)
			r.parameters = append(r.parameters, tree.Str(value).As(name))
		case 'A':
			r.recordNotification(m)
		default:
			return m
		}
	}
}

// asyncMessages returns an object of the notices and parameters that came since it was last called.
func (r *recorder) asyncMessages() tree.Node {
	asyncMessages := tree.Obj(list("notices", r.notices), tree.Obj(r.parameters...).OmitEmpty().As("parameters"))
	r.notices, r.parameters = nil, nil
	return asyncMessages
}

// errorResult reads an ErrorResponse, or the end of the connection.
func (r *recorder) errorResult(m message) tree.Node {
	report := decodeReport(m)
	fatal := report.Get("level").Text == "FATAL" || report.Get("severity").Text == "FATAL"
	return r.asyncMessages().With(report.OmitEmpty().As("error"), flag("closed", m.kind == 0 || fatal))
}

func (r *recorder) recordNotification(m message) {
	if len(m.body) > 4 {
		channel, payload := m.textPair(4)
		r.Pushed(subscription(channel), tree.Obj(tree.Str(payload).As("payload"), tree.Int(signed(m.body[:4])).As("pid")))
	}
}

func subscription(channel string) tree.Node { return tree.Obj(tree.Str(channel).As("listen")) }
