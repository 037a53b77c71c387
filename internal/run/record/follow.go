package record

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
)

// follower carries ids and tokens from live responses into later requests. Unlike
// a replay it must also follow those that a dependency makes, such as row numbers.
type follower struct {
	session *learn.Session
	ids     map[shape.ID]string
	// tokens are followed whole: JWTs, cookies and other credentials. They may hold a row number
	// or an expiry, which repeats in a replay and so is no variable.
	tokens map[string]string
	names  *sensitive.Names
	moved  string // the first row that has another number
}

var (
	jwt  = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)
	word = regexp.MustCompile(`[^\s"';,&?]+`)
)

func newFollower(set *suite.Set) *follower {
	f := &follower{learn.NewSession(), map[shape.ID]string{}, map[string]string{}, sensitive.NewNames(nil), ""}
	for _, t := range set.Tests {
		f.session.Declare(t.Learned)
	}
	return f
}

func (f *follower) begin(t *suite.Test) *learn.Scope {
	content := func() learn.Content { return learn.Content{Made: []tree.Node{t.Trigger.Response()}} }
	scope := f.session.Scope(learn.Recorded{Rules: t.Learned, Start: t.Start(), Took: t.Trigger.Took, Content: content}, 0)
	scope.Begin(time.Since(t.Start()))
	return scope
}

func (f *follower) request(t trigger.Trigger) trigger.Trigger {
	request := t.Driver.RewriteIDs(t, func(id shape.ID) string { return cmp.Or(f.ids[id], id.Value) })
	t.Request = trigger.RewriteNamed(request, func(name, text string) string {
		text = word.ReplaceAllStringFunc(text, f.liveToken)
		return f.session.SendInRequest(name, jwt.ReplaceAllStringFunc(text, func(token string) string { return cmp.Or(f.tokens[token], token) }))
	})
	return t
}

// liveToken follows a word that is a token, or a name and a token.
func (f *follower) liveToken(word string) string {
	if name, value, _ := strings.Cut(word, "="); f.tokens[word] == "" && f.tokens[value] != "" {
		return name + "=" + f.tokens[value]
	}
	return cmp.Or(f.tokens[word], word)
}

func (f *follower) token(was, is string) {
	if sensitive.LooksRandom(was) && is != "" {
		f.tokens[was] = is
	}
}

func (f *follower) response(scope *learn.Scope, t trigger.Trigger, live tree.Node) {
	want, got := t.Response(), t.With(live).Response()
	diffs, _ := scope.Compare(learn.Message{Want: want}, got, true)
	scope.FollowMoves(diffs)
	scope.End()
	leaves := shape.Leaves("", got)
	for path, leaf := range shape.Leaves("", want) {
		was, is := jwt.FindAllString(leaf.Text, -1), jwt.FindAllString(leaves[path].Text, -1)
		for i := range min(len(was), len(is)) {
			f.tokens[was[i]] = is[i]
		}
		if !strings.Contains(path, "[") && f.names.Field(leaf.Key).Kind >= sensitive.Doubtful { // a list may be in another order
			f.token(leaf.Text, leaves[path].Text)
		}
	}
	values := t.Driver.NewValues(t, live)
	for _, s := range values.Sessions {
		f.tokens[s.Name+"="+s.Recorded] = s.Name + "=" + s.Live
		f.token(s.Recorded, s.Live)
	}
	for _, id := range values.IDs {
		f.ids[id.ID] = cmp.Or(f.ids[id.ID], id.Live)
		if _, err := strconv.ParseUint(id.Live, 10, 32); err == nil && f.moved == "" && id.Live != id.Value {
			f.moved = fmt.Sprintf("%s %s is now %s", id.Of, id.Value, id.Live)
		}
	}
}
