package record

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"

	"provenflow/internal/match/learn"
	"provenflow/internal/match/shape"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/inbound"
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
}

var (
	jwt  = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)
	word = regexp.MustCompile(`[^\s"';,&?]+`)
)

func newFollower(set *suite.Set) *follower {
	f := &follower{learn.NewSession(), map[shape.ID]string{}, map[string]string{}, sensitive.NewNames(nil)}
	for _, t := range set.Tests {
		f.session.Declare(t.Learned)
	}
	return f
}

func (f *follower) begin(t *suite.Test) *learn.Scope {
	content := func() learn.Content { return learn.Content{Made: []tree.Node{t.Response.Tree(t.Request.Method)}} }
	scope := f.session.Scope(learn.Recorded{Rules: t.Learned, Start: t.Start, Took: t.End.Sub(t.Start), Content: content}, 0)
	scope.Begin(time.Since(t.Start))
	return scope
}

func (f *follower) request(t *suite.Test) inbound.Request {
	request := shape.RewriteIDs(t.Request, func(id shape.ID) string { return cmp.Or(f.ids[id], id.Value) })
	return request.Rewrite(func(text string) string {
		text = word.ReplaceAllStringFunc(text, f.liveToken)
		return f.session.Send(jwt.ReplaceAllStringFunc(text, func(token string) string { return cmp.Or(f.tokens[token], token) }))
	})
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

// cookies pairs the cookies of two responses by name.
func (f *follower) cookies(was, is http.Header) {
	live := map[string]string{}
	for _, cookie := range (&http.Response{Header: is}).Cookies() {
		live[cookie.Name] = cookie.Value
	}
	for _, cookie := range (&http.Response{Header: was}).Cookies() {
		if value := live[cookie.Name]; value != "" && cookie.Value != "" {
			f.tokens[cookie.Name+"="+cookie.Value] = cookie.Name + "=" + value
			f.token(cookie.Value, value)
		}
	}
}

func (f *follower) response(scope *learn.Scope, t *suite.Test, live inbound.Response) {
	want, got := t.Response.Tree(t.Request.Method), live.Tree(t.Request.Method)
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
	f.cookies(t.Response.Header, live.Header)
	ids := shape.IDs(t.Request.URL, live.Body)
	for path, id := range shape.IDs(t.Request.URL, t.Response.Body) {
		f.ids[id] = cmp.Or(f.ids[id], ids[path].Value)
	}
	f.location(t.Request.URL, t.Response.Header.Get("Location"), live.Header.Get("Location"))
}

// location follows the ids of a response that names what it made only by where it is, as a form's redirect does.
func (f *follower) location(base, was, is string) {
	if !sameTarget(base, was, is) {
		return
	}
	recorded, live := shape.IDsAt(base, was), shape.IDsAt(base, is)
	for i := range min(len(recorded), len(live)) {
		if id := recorded[i]; id != live[i] && id.Of == live[i].Of {
			f.ids[id] = cmp.Or(f.ids[id], live[i].Value)
		}
	}
}
