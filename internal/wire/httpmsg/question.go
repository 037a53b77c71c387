package httpmsg

import (
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Question is a request in a replay, ready to be looked up any number of times.
type Question struct {
	replay   *wire.Replaying
	asked    Request
	request  tree.Node
	guesses  []tree.Node // how it may have been recorded, if it is in doubt what is a credential
	withheld []tree.Node
	doubtful []tree.Node // all that a guess may withhold
}

// Question fails only for the request's body.
func (r Request) Question(replay *wire.Replaying) (q Question, err error) {
	inDoubt := false
	q.replay, q.asked, q.withheld = replay, r, r.Withheld()
	q.request, err = r.tree(func(name, value string) bool {
		credential := sensitive.IsWithheld(name, value)
		inDoubt = inDoubt || !credential && mayBeCredential(name)
		return credential
	})
	if inDoubt && err == nil {
		q.doubtful = r.withheld(maskings[len(maskings)-1])
		for _, masking := range maskings {
			guess, _ := r.tree(masking)
			q.guesses = append(q.guesses, guess)
		}
	}
	return q, err
}

// Answer finds the reply to the request with these Extra fields, as wire.Replaying.Answer does.
func (q Question) Answer(extra ...tree.Node) (reply tree.Node, ok bool) {
	if reply, ok = q.find(extra, q.replay.Answer); !ok && q.replay.Dial != nil && !strings.HasPrefix(MediaType(q.asked.Header), "application/grpc") {
		return q.forward()
	}
	return reply, ok
}

// Offer is Answer for a call that may have no mock: finding none does not fail the run.
func (q Question) Offer(extra ...tree.Node) (reply tree.Node, ok bool) {
	return q.find(extra, q.replay.Offer)
}

func (q Question) find(extra []tree.Node, last func(tree.Node, ...tree.Node) (tree.Node, bool)) (reply tree.Node, ok bool) {
	for _, guess := range q.guesses {
		if reply, ok = q.replay.Offer(guess.With(extra...), q.doubtful...); ok {
			return reply, true
		}
	}
	return last(q.request.With(extra...), q.withheld...)
}
