package inbound

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/shape"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/urlshape"
)

// CompareResent implements trigger.Driver.
func (Driver) CompareResent(recorded trigger.Trigger, live tree.Node, follow func(string) string) trigger.Change {
	return changeOf(targetOf(recorded), ResponseOf(recorded.Reply), ResponseOf(live), follow)
}

// NewValues implements trigger.Driver. It finds cookies, the ids in a body, and those in a Location,
// which is all that a form's redirect says of what it made.
func (Driver) NewValues(recorded trigger.Trigger, live tree.Node) (values trigger.NewValues) {
	target, was, is := targetOf(recorded), ResponseOf(recorded.Reply), ResponseOf(live)
	cookies := map[string]string{}
	for _, cookie := range (&http.Response{Header: is.Header}).Cookies() {
		cookies[cookie.Name] = cookie.Value
	}
	for _, cookie := range (&http.Response{Header: was.Header}).Cookies() {
		if value := cookies[cookie.Name]; value != "" && cookie.Value != "" {
			values.Sessions = append(values.Sessions, trigger.NewSessionValue{Name: cookie.Name, Recorded: cookie.Value, Live: value})
		}
	}
	ids := shape.IDs(target, is.Body)
	for path, id := range shape.IDs(target, was.Body) {
		values.IDs = append(values.IDs, trigger.NewID{ID: id, Live: ids[path].Value})
	}
	if from, to := was.Header.Get("Location"), is.Header.Get("Location"); sameTarget(target, from, to) {
		before, after := shape.IDsAt(target, from), shape.IDsAt(target, to)
		for i := range min(len(before), len(after)) {
			if before[i] != after[i] && before[i].Of == after[i].Of {
				values.IDs = append(values.IDs, trigger.NewID{ID: before[i], Live: after[i].Value})
			}
		}
	}
	return values
}

// changeOf compares two responses to a request for target. follow gives recorded text its live values.
func changeOf(target string, was, is Response, follow func(string) string) trigger.Change {
	var c trigger.Change
	var parts []string
	if was.Status != is.Status {
		parts, c.OtherOutcome = append(parts, fmt.Sprint(was.Status, " → ", is.Status)), was.Status/100 != is.Status/100 || is.Status >= 400
	}
	if from, to := was.Trailer.Get("Grpc-Status"), is.Trailer.Get("Grpc-Status"); from != to {
		parts, c.OtherOutcome = append(parts, fmt.Sprint("gRPC status ", cmp.Or(from, "none"), " → ", cmp.Or(to, "none"))), true
	}
	if from, to := redirectOf(was), redirectOf(is); (from == "") != (to == "") || !sameTarget(target, follow(from), to) {
		parts, c.OtherOutcome = append(parts, fmt.Sprint("redirect ", cmp.Or(from, "none"), " → ", cmp.Or(to, "none"))), true
	}
	c.Text = strings.Join(parts, ", ")
	return c
}

var refreshURL = regexp.MustCompile(`(?i)url\s*=\s*['"]?([^'"]*)`)

// redirectOf is where a response sends its client, if anywhere. htmx and Inertia follow headers of their own.
func redirectOf(r Response) string {
	if location := r.Header.Get("Location"); r.Status/100 == 3 && location != "" {
		return location
	}
	if refresh := refreshURL.FindStringSubmatch(r.Header.Get("Refresh")); refresh != nil {
		return refresh[1]
	}
	return cmp.Or(r.Header.Get("Hx-Redirect"), r.Header.Get("Hx-Location"), r.Header.Get("X-Inertia-Location"))
}

// resolve reads a reference as the client of a request for base does.
func resolve(base, reference string) (*url.URL, error) {
	from, err := url.Parse(base)
	if err != nil {
		return nil, err
	}
	return from.Parse(reference)
}

// sameTarget reports whether two references differ in nothing but ids and tokens.
func sameTarget(base, first, second string) bool {
	a, errA := resolve(base, first)
	b, errB := resolve(base, second)
	if errA != nil || errB != nil {
		return first == second
	}
	sameValues := func(a, b []string) bool {
		return slices.EqualFunc(a, b, func(a, b string) bool {
			if a != b && isReference(a) && isReference(b) { // as in ?next=/orders/7
				return sameTarget(base, a, b)
			}
			return sameButForID(a, b)
		})
	}
	return strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b) && slices.Equal(outcomes(a), outcomes(b)) &&
		sameValues(strings.Split(a.Path, "/"), strings.Split(b.Path, "/")) &&
		maps.EqualFunc(parameters(a.RawQuery), parameters(b.RawQuery), sameValues) && maps.EqualFunc(parameters(a.Fragment), parameters(b.Fragment), sameValues)
}

func portOf(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

var outcome = regexp.MustCompile(`(?i)/(?:errors?|steps?)[/_-][^/?#]+|[?&#](?:status|err|errors?|step|message|msg|result|reason|success|failed)(?:[_-]?code)?=[^&#]*`)

// outcomes lists the parts of a URL whose number or code says how a request went, and so is no id.
func outcomes(u *url.URL) []string {
	return slices.Sorted(slices.Values(outcome.FindAllString(u.RequestURI()+"#"+u.Fragment, -1)))
}

func isReference(value string) bool {
	return strings.HasPrefix(value, "/") || strings.Contains(value, "://")
}

// parameters reads a query or a fragment. One that is no list of names and values is a single value.
func parameters(text string) url.Values {
	if values, err := url.ParseQuery(text); err == nil && strings.Contains(text, "=") && !strings.HasPrefix(text, "/") {
		return values
	}
	return url.Values{"": {text}}
}

// numbered leaves out 0, which is a flag, as in error=0, rather than a row's number.
var numbered = regexp.MustCompile(`^(.*[-_])?0*[1-9][0-9]*$`)

func sameButForID(a, b string) bool {
	const shortestToken = 8
	isToken := func(s string) bool {
		return len(s) >= shortestToken && urlshape.Segment(s) == urlshape.Value && !strings.ContainsAny(s, " @")
	}
	first, second := numbered.FindStringSubmatch(a), numbered.FindStringSubmatch(b)
	return a == b || isToken(a) && isToken(b) || first != nil && second != nil && first[1] == second[1]
}
