package httpmsg

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// maskings are the rules by which a request may have been recorded, since a
// dummy such as key=x or token=DUMMY does not look like the credential that it stands for.
var maskings = []credentialRule{
	sensitive.IsWithheld,
	func(name, value string) bool {
		return sensitive.WithholdingOf(name) == sensitive.IfRandom || sensitive.IsWithheld(name, value)
	},
	func(name, value string) bool {
		return sensitive.WithholdingOf(name) == sensitive.Always || sensitive.IsWithheld(name, value)
	},
	func(name, _ string) bool { return mayBeCredential(name) },
}

func mayBeCredential(name string) bool { return sensitive.WithholdingOf(name) != 0 }

// Mask reduces a credential to its presence and scheme.
func Mask(value string) string {
	scheme, rest, _ := strings.Cut(value, " ")
	switch known := sensitive.IsScheme(scheme); {
	case value == "" || wire.Missing(value) || known && (rest == "" || wire.Missing(rest)):
		return value
	case known:
		return scheme + " " + wire.Masked
	}
	return wire.Masked
}

// labelled is a credential after a scheme of the service's own, or after a name such as token=.
var labelled = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]*([ =])"?([^\s"=][^\s"]*)"?$`)

// MaskParts is Mask, but shows which parts of an Authorization header are there:
// a Basic login's user and password, or a label and what follows it.
func MaskParts(value string) string {
	masked := Mask(value)
	scheme, hidden := strings.CutSuffix(masked, wire.Masked)
	if !hidden {
		return masked
	}
	rest := value[len(scheme):]
	login, err := base64.StdEncoding.DecodeString(rest)
	if user, password, ok := strings.Cut(string(login), ":"); ok && err == nil && strings.EqualFold(scheme, "Basic ") {
		return scheme + presence(user) + ":" + presence(password)
	}
	if match := labelled.FindStringSubmatch(rest); match != nil && !wire.Missing(match[2]) {
		return masked + match[1] + wire.Masked
	}
	return masked
}

func presence(part string) string {
	if part == "" || wire.Missing(part) {
		return ""
	}
	return wire.Masked
}

// MaskLike hides as much of a live credential as is hidden of the recorded one, which may be nothing.
func MaskLike(recorded, live string) string {
	whole, parts := Mask(recorded), MaskParts(live)
	switch {
	case recorded == whole:
		return Mask(live)
	case !strings.Contains(recorded, wire.Masked) && !strings.HasSuffix(recorded, " :"):
		return live
	case parts == whole && strings.Contains(recorded, ":"): // a dummy for a login that is configured in base64
		return recorded
	}
	return parts
}

// Unmask returns a request's tree with what show makes of each withheld credential in place of its mask.
// part is "query" or "header".
func Unmask(request tree.Node, withheld []tree.Node, show func(part string, credential tree.Node) string) tree.Node {
	for _, credential := range withheld {
		request = withValues(request, func(part string, field tree.Node) string {
			if field.Key == credential.Key && strings.HasSuffix(field.Text, wire.Masked) {
				return show(part, credential)
			}
			return field.Text
		})
	}
	return request
}

// WithCredentialsOf returns a request's tree with the credentials of another in place of those that do as well.
func WithCredentialsOf(other, request tree.Node, doesAsWell func(others, own string) bool) tree.Node {
	return withValues(request, func(part string, field tree.Node) string {
		if others := other.Get(part).Get(field.Key).Text; others != field.Text && sensitive.IsWithheld(field.Key, others) && doesAsWell(others, field.Text) {
			return others
		}
		return field.Text
	})
}

// withValues changes the query and the header of a tree, if it is an HTTP request's.
func withValues(request tree.Node, change func(part string, field tree.Node) string) tree.Node {
	for i, part := range request.Kids {
		if part.Key != "query" && part.Key != "header" || Key(request) == "" {
			continue
		}
		for j, field := range part.Kids {
			if text := change(part.Key, field); text != field.Text {
				request.Kids, part.Kids = slices.Clone(request.Kids), slices.Clone(part.Kids)
				part.Kids[j].Text = text
				request.Kids[i] = part
			}
		}
	}
	return request
}
