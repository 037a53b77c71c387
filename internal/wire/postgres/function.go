package postgres

import (
	"io"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/tree"
)

// functionPortal makes a statement of a fast-path call, with which drivers move large objects.
func functionPortal(m message) (*portal, error) {
	var function pgproto3.FunctionCall
	if err := m.decode(&function); err != nil {
		return nil, err
	}
	p := simplePortal("FASTPATH function_" + strconv.Itoa(int(function.Function)))
	for _, argument := range function.Arguments {
		p.params = append(p.params, guessValue(argument))
	}
	return p, nil
}

func (r *recorder) recordFunction(m message) error {
	p, err := functionPortal(m)
	if err != nil || r.failed != nil {
		return err
	}
	x := r.start(m.at, p)
	m = r.reply()
	switch value, _, ok := cutValue(m.body); {
	case m.kind == 'V' && ok:
		x.results = []tree.Node{r.asyncMessages().With(typeOf(0).decodeValue(value, true).As("value"))}
	case m.kind == 'E' || m.kind == 0:
		x.results = []tree.Node{r.errorResult(m)}
	default:
		return errOutOfStep
	}
	r.finish(x, p)
	if x.results[0].Get("closed").True() {
		return io.EOF
	}
	return r.ready(r.reply())
}

func (r *replayer) replayFunction(m message) error {
	p, err := functionPortal(m)
	if err != nil {
		return err
	}
	reply, _ := r.run(p)
	if err := r.sendFailure(reply); err != nil {
		return err
	}
	if !isFailure(reply) {
		value, ok := typeOf(0).appendValue(nil, reply.Get("value"), true)
		if !ok {
			return errMalformed
		}
		r.send('V', value)
	}
	return r.ready()
}
