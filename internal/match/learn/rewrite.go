package learn

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"provenflow/internal/model/learned"
)

func (s *Session) replace(text string, with func(sp spelling, recorded, before string) string) string {
	var out strings.Builder
	done := 0
	for h, ok := s.nextVariable(text, 0); ok; h, ok = s.nextVariable(text, done) {
		out.WriteString(text[done:h.start])
		out.WriteString(with(h.spelling, text[h.start:h.end], text[:h.start]))
		done = h.end
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// HasVariables reports whether Send can change any text.
func (s *Session) HasVariables() bool { return len(s.spellings)+len(s.instants) > 0 }

// HasVariable reports whether recorded text holds one.
func (s *Session) HasVariable(text string) bool {
	_, found := s.nextVariable(text, 0)
	return found
}

// Live returns recorded text with each bound variable as it reads in this run.
func (s *Session) Live(text string) string {
	return s.replace(text, func(sp spelling, recorded, _ string) string {
		if live, ok := sp.now(); ok {
			return live
		}
		return recorded
	})
}

// Send is Live for text that goes to the app. A variable that is not bound,
// because the test that makes it was skipped, keeps its recorded value until it is made.
func (s *Session) Send(text string) string { return s.send(text, false) }

// SendInRequest is Send for a value of a request, with its name as trigger.RewriteNamed gives it.
// In a query or a form it escapes a token as a client would, even if the recorded one needed no escape.
// A header is left alone, since a cookie looks the same and goes back as it came.
func (s *Session) SendInRequest(name, text string) string { return s.send(text, name == "") }

// parameterName ends the text before a value in a query or a form.
var parameterName = regexp.MustCompile(`(?:^|[?&])[\w%.\[\]-]+=$`)

func (s *Session) send(text string, escapes bool) string {
	const longestName = 200
	if s.wholes != nil {
		text = s.wholes.Live(text)
	}
	text = s.replace(text, func(sp spelling, recorded, before string) string {
		if sp.live == "" && sp.form == learned.Secret { // only the app says what its secret is
			return recorded
		} else if sp.live == "" {
			s.bind(sp.variable, sp.recorded)
			sp.assumed = true
		}
		live, _ := sp.now()
		if escapes && sp.spell == nil && live != recorded && url.QueryEscape(recorded) == recorded && parameterName.MatchString(before[max(0, len(before)-longestName):]) {
			return url.QueryEscape(unescapedChars(live))
		}
		return live
	})
	return s.liveInstants(text)
}

// Blank returns text with each variable, recorded or live, written "{}".
func (s *Session) Blank(text string) string {
	text = s.replace(text, func(spelling, string, string) string { return "{}" })
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r > 127 || !isAlnum(byte(r)) }) {
		if s.owners[word] != nil {
			text = strings.ReplaceAll(text, word, "{}")
		}
	}
	return text
}

// Name returns recorded text with each variable written as names has it, by its recorded value.
func (s *Session) Name(text string, names map[string]string) string {
	return s.replace(text, func(sp spelling, _, _ string) string { return names[sp.recorded] })
}

// Recorded returns the inverse of Send: it puts back, in text from this run,
// the recorded value of each variable and of each precise time.
func (s *Session) Recorded() func(text string) string {
	inverse := NewSession()
	for live, v := range s.owners {
		if len(live) >= learned.MinVariable {
			inverse.declare(learned.Rule{Form: v.form, Value: live})
			if sp := inverse.spellings[live]; sp.variable != nil {
				sp.live = v.recorded
			}
		}
	}
	for _, recorded := range slices.Sorted(maps.Keys(s.instants)) {
		for _, live := range s.instants[recorded].live {
			if inverse.instants[live.UnixMicro()] == nil {
				inverse.instants[live.UnixMicro()] = &instant{live: []time.Time{time.UnixMicro(recorded)}}
			}
		}
	}
	return inverse.Send
}
