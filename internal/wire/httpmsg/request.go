package httpmsg

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/urlshape"
)

// Request is what an app sent to a dependency.
type Request struct {
	Method, Target string
	Header         http.Header // with Host
	Trailer        http.Header
	Body           string // as it was sent
	Destination    string
	// Extra fields follow the others in the tree. Key and Label must allow for them.
	Extra []tree.Node
}

// Tree is the request as it is stored and compared.
func (r Request) Tree() (tree.Node, error) { return r.tree(sensitive.IsWithheld) }

// Withheld lists the credentials that Tree masks.
func (r Request) Withheld() []tree.Node { return r.withheld(sensitive.IsWithheld) }

func (r Request) withheld(secret credentialRule) []tree.Node {
	_, query, _ := strings.Cut(r.Target, "?")
	fields := pairs(query)
	for name := range r.Header {
		fields = append(fields, tree.Str(r.Header.Get(name)).As(name))
	}
	return slices.DeleteFunc(fields, func(field tree.Node) bool { return !secret(field.Key, field.Text) })
}

type credentialRule func(name, value string) bool

func (r Request) tree(secret credentialRule) (tree.Node, error) {
	header := comparedHeader(r.Header, secret)
	target := r.Target
	if _, rest, absolute := strings.Cut(target, "://"); absolute && !strings.HasPrefix(target, "/") {
		end := strings.IndexAny(rest+"/", "/?")
		host := rest[strings.LastIndex(rest[:end], "@")+1 : end]
		header["Host"], target = []string{host}, "/"+strings.TrimPrefix(rest[end:], "/")
	}
	if r.Destination == "" || names(header.Get("Host"), r.Destination) {
		delete(header, "Host")
	}
	content, err := requestContent(header, r.Body)
	path, query, _ := strings.Cut(maskQuery(target, secret), "?")
	return tree.Obj(append([]tree.Node{
		tree.Str(r.Method).As("method"),
		tree.Str(readablePath(path)).As("path"),
		tree.Grouped(pairs(query)).OmitEmpty().As("query"),
		HeaderTree(header).OmitEmpty().As("header"),
		content,
		HeaderTree(comparedHeader(r.Trailer, secret)).OmitEmpty().As("trailer"),
	}, r.Extra...)...), err
}

func comparedHeader(sent http.Header, secret credentialRule) http.Header {
	header := EndToEnd(sent)
	for name, values := range header {
		values = withoutTracing(name, values)
		switch header[name] = values; {
		case len(values) == 0 || ofRuntime(name):
			delete(header, name)
		case name == "User-Agent":
			header[name] = Each(values, product)
		case name == "Referer": // a client that follows a redirect puts the first URL here
			header[name] = Each(values, func(value string) string { return maskQuery(value, secret) })
		case name == "Cookie": // HTTP/2 may send each cookie by itself
			header[name] = []string{strings.Join(values, "; ")}
		case slices.ContainsFunc(values, func(value string) bool { return secret(name, value) }):
			header[name] = Each(values, sensitive.Mask)
		}
	}
	return header
}

func maskQuery(target string, secret credentialRule) string {
	path, query, ok := strings.Cut(target, "?")
	if !ok {
		return target
	}
	return path + "?" + strings.Join(Each(strings.Split(query, "&"), func(pair string) string {
		if name, value, _ := strings.Cut(pair, "="); value != "" && secret(unescape(name), unescape(value)) {
			return name + "=" + sensitive.Mask(unescape(value))
		}
		return pair
	}), "&")
}

// Each returns values, each passed through change.
func Each(values []string, change func(string) string) []string {
	changed := make([]string, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}

// names reports whether a Host header says no more than the destination does.
func names(host, destination string) bool {
	u := url.URL{Host: strings.ToLower(host)}
	name, ports := u.Hostname(), []string{u.Port()}
	if net.ParseIP(name).IsLoopback() {
		name = "localhost"
	}
	if u.Port() == "" {
		ports = []string{"80", "443"}
	}
	return slices.ContainsFunc(ports, func(port string) bool { return net.JoinHostPort(name, port) == destination })
}

var structuralEscapes = strings.NewReplacer("%2F", "%252F", "%2f", "%252F", "%3F", "%253F", "%3f", "%253F", "%25", "%2525")

// readablePath undoes a path's escapes, so that a generated value in it is
// seen, but for those that would turn it into another path.
func readablePath(path string) string {
	if plain, err := url.PathUnescape(structuralEscapes.Replace(path)); err == nil {
		return plain
	}
	return path
}

// Key is the wire.Protocol.Key of a request: any other part may hold a generated value.
func Key(request tree.Node) string { return request.Get("method").Text }

// Label is the wire.Protocol.Label of a request.
func Label(request tree.Node) string {
	target, separator := request.Get("path").Text, "?"
	for _, parameter := range request.Get("query").Kids {
		target += separator + url.QueryEscape(parameter.Key) + "="
		separator = "&"
	}
	return Key(request) + " " + urlshape.URL(target)
}
