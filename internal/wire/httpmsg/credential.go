package httpmsg

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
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

// labelled is a credential after a scheme of the service's own, or after a name such as token=.
var labelled = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]*([ =])"?([^\s"=][^\s"]*)"?$`)

// maskParts is sensitive.Mask, but shows which parts of an Authorization header are there:
// a Basic login's user and password, or a label and what follows it.
func maskParts(value string) string {
	masked := sensitive.Mask(value)
	scheme, hidden := strings.CutSuffix(masked, sensitive.Masked)
	if !hidden {
		return masked
	}
	rest := value[len(scheme):]
	login, err := base64.StdEncoding.DecodeString(rest)
	if user, password, ok := strings.Cut(string(login), ":"); ok && err == nil && strings.EqualFold(scheme, "Basic ") {
		return scheme + presence(user) + ":" + presence(password)
	}
	if match := labelled.FindStringSubmatch(rest); match != nil && !sensitive.Missing(match[2]) {
		return masked + match[1] + sensitive.Masked
	}
	return masked
}

func presence(part string) string {
	if part == "" || sensitive.Missing(part) {
		return ""
	}
	return sensitive.Masked
}

// maskLike hides as much of a live credential as is hidden of the recorded one, which may be nothing.
func maskLike(recorded, live string) string {
	whole, parts := sensitive.Mask(recorded), maskParts(live)
	switch {
	case recorded == whole:
		return sensitive.Mask(live)
	case !strings.Contains(recorded, sensitive.Masked) && !strings.HasSuffix(recorded, " :"):
		return live
	case parts == whole && strings.Contains(recorded, ":"): // a dummy for a login that is configured in base64
		return recorded
	}
	return parts
}

// Credentials implements call.Credentials for the headers and query parameters of a request.
type Credentials struct{}

// Unmask implements call.Credentials.
func (Credentials) Unmask(c *call.Call, show func(credential tree.Node) bool) tree.Node {
	return withWithheld(c, func(_ string, credential tree.Node) string {
		switch {
		case show(credential):
			return credential.Text
		case strings.EqualFold(credential.Key, "Authorization"):
			return maskParts(credential.Text)
		}
		return sensitive.Mask(credential.Text)
	})
}

// MaskLike implements call.Credentials.
func (Credentials) MaskLike(recorded tree.Node, c *call.Call) tree.Node {
	return withWithheld(c, func(part string, credential tree.Node) string {
		return maskLike(recorded.Get(part).Get(credential.Key).Text, credential.Text)
	})
}

// Substitute implements call.Credentials. Two credentials are of one kind if their schemes agree.
func (Credentials) Substitute(recorded, live tree.Node, interchangeable func(recorded, live string) bool) tree.Node {
	token := func(credential string) string { return credential[strings.LastIndexByte(credential, ' ')+1:] }
	return withValues(live, func(part string, field tree.Node) string {
		was, is := recorded.Get(part).Get(field.Key).Text, field.Text
		if was != is && sensitive.IsWithheld(field.Key, was) && sensitive.Mask(was) == sensitive.Mask(is) && interchangeable(token(was), token(is)) {
			return was
		}
		return is
	})
}

// MayBeData implements call.Credentials: ?token=ethereum is no credential.
func (Credentials) MayBeData(request tree.Node, name string) bool {
	return request.Get("query").Get(name).Exists()
}

// withWithheld returns c's request with what show makes of each withheld credential in place of its mask.
func withWithheld(c *call.Call, show func(part string, credential tree.Node) string) tree.Node {
	request := c.Request
	for _, credential := range c.Withheld {
		request = withValues(request, func(part string, field tree.Node) string {
			if field.Key == credential.Key && strings.HasSuffix(field.Text, sensitive.Masked) {
				return show(part, credential)
			}
			return field.Text
		})
	}
	return request
}

// withValues changes the fields in the parts "query" and "header" of a request.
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
