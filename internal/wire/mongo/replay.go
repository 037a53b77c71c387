package mongo

import (
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// failure has the code BadValue and no labels, so no driver retries it or looks for another server.
func failure(cause string) tree.Node {
	return tree.Obj(tree.Num("0.0").As("ok"), tree.Str("keploy: "+cause).As("errmsg"), tree.Int(2).As("code"), tree.Str("BadValue").As("codeName"))
}

type replayer struct {
	*wire.Replaying
	calls wire.Replaying // the same, under callDestination
	scram scram
}

func replay(r *wire.Replaying) error {
	rep := &replayer{Replaying: r, calls: *r, scram: scram{app: r.Launch}}
	for {
		m, err := readMessage(r.App)
		if err != nil {
			return err
		}
		var out []byte
		reply, err := rep.serve(m)
		if err == nil && (m.has(moreToCome) || !reply.Exists()) {
			continue // no reply is wanted, or the recorded app gave up before one came
		}
		if err == nil {
			out, err = m.appendReply(nil, reply)
		}
		if err != nil {
			// Hanging up would make the driver retry.
			r.Answer(tree.Obj(tree.Str(err.Error()).As("cause")))
			out, _ = m.appendReply(nil, failure(err.Error()))
		}
		if _, err := r.App.Write(out); err != nil {
			return err
		}
	}
}

func (r *replayer) serve(m message) (tree.Node, error) {
	command, err := m.document()
	switch verb := name(command); {
	case err != nil:
		return tree.Node{}, err
	case hellos[verb]:
		return r.hello(command), nil
	case logins[verb]:
		noteLogin(r.App, command)
		return r.scram.login(command)
	case maintenance[verb] || inquiries[verb]:
		return r.plumbing(command), nil
	case verb == "getMore":
		return r.getMore(command), nil
	}
	return r.command(command), nil
}

func (r *replayer) answer(request tree.Node) tree.Node {
	if reply, ok := r.calls.Answer(request); ok {
		return reply
	}
	return failure("no recorded reply for this command")
}

func (r *replayer) plumbing(command tree.Node) tree.Node {
	verb := name(command)
	for _, ok := range []bool{true, false} {
		if reply, found := r.calls.Plumbing(plumbing(verb, ok)); found {
			return reply
		}
	}
	if inquiries[verb] {
		return r.answer(plumbing(verb, true))
	}
	return tree.Obj(command.Get("cursors").As("cursorsKilled"), succeeded)
}
