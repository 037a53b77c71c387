package inbound

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/httpmsg"
	"provenflow/urlshape"
)

// Driver is the trigger.Driver of HTTP and gRPC requests.
type Driver struct{}

// Summarize implements trigger.Driver.
func (Driver) Summarize(t trigger.Trigger) trigger.Summary {
	method := methodOf(t)
	s := trigger.Summary{Endpoint: method + " {}", Name: method + " " + nameOf(targetOf(t)), Writes: method != http.MethodGet && method != http.MethodHead}
	s.Route = s.Endpoint
	if target, err := url.Parse(targetOf(t)); err == nil {
		s.Endpoint, s.Route, s.Path = method+" "+urlshape.URL(target.EscapedPath()), method+" "+urlshape.URL(target.RequestURI()), target.Path
	}
	switch s.Status = int(t.Reply.Get("status").Int()); {
	case s.Status >= 500:
		s.Outcome = trigger.Failed
	case s.Status >= 400:
		s.Outcome = trigger.Refused
	case s.Status != 0:
		s.Outcome = trigger.Succeeded
	}
	const permissionDenied, unauthenticated = "7", "16"
	grpcStatus := cmp.Or(t.Reply.Get("trailer").Get("Grpc-Status").Text, t.Reply.Get("header").Get("Grpc-Status").Text)
	s.Denies = slices.Contains([]int{400, 401, 403, 410, 419, 422}, s.Status) || grpcStatus == permissionDenied || grpcStatus == unauthenticated
	if t.Reply.Get("header").Get("Date").Exists() {
		s.Noise = []string{"header.Date"}
	}
	return s
}

// nameOf is a URL's path with words in place of its values. It also takes a URL that cannot be parsed.
func nameOf(target string) string {
	_, rest, _ := strings.Cut(target, "://")
	rest, _, _ = strings.Cut(rest, "?")
	_, route, _ := strings.Cut(rest, "/")
	if route = strings.ReplaceAll(urlshape.URL("/"+route), "{}", "by-id"); route == "/" {
		return "root"
	}
	return route
}

// Request implements trigger.Driver.
func (Driver) Request(t trigger.Trigger) tree.Node {
	r := requestOf(t.Request)
	_, target, _ := strings.Cut(strings.TrimPrefix(r.URL, "http://"), "/")
	return tree.Obj(tree.Str(r.Method+" /"+target).As("url"), httpmsg.HeaderTree(httpmsg.EndToEnd(r.Header)).As("header"), tree.Str(r.Body).OmitEmpty().As("body"))
}

// Response implements trigger.Driver.
func (Driver) Response(t trigger.Trigger) tree.Node { return ResponseOf(t.Reply).compared(methodOf(t)) }

// Shape implements trigger.Driver.
func (Driver) Shape(t trigger.Trigger) string {
	e := ExchangeOf(t)
	target, _ := url.Parse(e.Request.URL)
	if target == nil {
		target = &url.URL{}
	}
	response := e.Response.compared(e.Request.Method)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		e.Request.Method, urlshape.URL(target.EscapedPath()), names(target.Query()),
		httpmsg.MediaType(e.Request.Header), bodyShape(e.Request.Header, e.Request.Body),
		strconv.Itoa(e.Response.Status), e.Response.Trailer.Get("Grpc-Status"),
		httpmsg.MediaType(e.Response.Header), shape.Of("", response.Get("body"), shape.Key).String(),
	}))
	return fmt.Sprintf("%x", sum[:8])
}

func bodyShape(header http.Header, body string) string {
	if _, isJSON := tree.FromJSON(body); !isJSON && httpmsg.MediaType(header) == "application/x-www-form-urlencoded" {
		form, _ := url.ParseQuery(body)
		return names(form)
	}
	return shape.Of("", httpmsg.BodyTree(header, body).OmitEmpty(), shape.Key).String()
}

func names(values url.Values) string { return fmt.Sprintf("%q", slices.Sorted(maps.Keys(values))) }

// Edit implements trigger.Driver.
func (Driver) Edit(t trigger.Trigger, edit trigger.Edit) (tree.Node, error) {
	if edit.Status != 0 && (edit.Status < 100 || edit.Status > 999) {
		return tree.Node{}, fmt.Errorf("%d is not an HTTP status", edit.Status)
	}
	r := ResponseOf(t.Reply)
	r.Status = cmp.Or(edit.Status, r.Status)
	if edit.Body != nil {
		r.Body = *edit.Body
		if r.Header.Get("Content-Length") != "" && methodOf(t) != http.MethodHead {
			r.Header.Set("Content-Length", strconv.Itoa(len(r.Body)))
		}
	}
	for name, value := range edit.Header {
		if value == "" {
			r.Header.Del(name)
		} else {
			r.Header.Set(name, value)
		}
	}
	return r.Node(), nil
}

// Accept implements trigger.Driver.
func (Driver) Accept(recorded trigger.Trigger, live tree.Node) tree.Node {
	was, is := ResponseOf(recorded.Reply), ResponseOf(live)
	if was.Header["Date"] != nil && is.Header["Date"] != nil {
		is.Header["Date"] = was.Header["Date"] // it is noise, and would only fill the git diff
	}
	is.Joined = was.Joined
	return is.Node()
}

// Created implements trigger.Driver: the ids in the body, and those in a Location that the request did not have.
func (Driver) Created(t trigger.Trigger) []shape.ID {
	target, r := targetOf(t), ResponseOf(t.Reply)
	ids := slices.Collect(maps.Values(shape.IDs(target, r.Body)))
	for _, id := range shape.IDsAt(target, r.Header.Get("Location")) {
		if urlshape.Segment(id.Value) == urlshape.Value && !slices.Contains(shape.IDsAt(target, target), id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// RewriteIDs implements trigger.Driver.
func (Driver) RewriteIDs(t trigger.Trigger, change func(shape.ID) string) tree.Node {
	r := requestOf(t.Request)
	r.URL, r.Body = shape.RewriteURL(r.URL, change), shape.RewriteFields(r.Body, change)
	return r.Node()
}
