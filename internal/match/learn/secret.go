package learn

import (
	"strings"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

// A recording holds stand-ins for secrets, so the app differs from it where it
// writes a real one that it was not given: a key from its own configuration.

// aroundSecret ends a secret, which may have a fixed prefix or punctuation at its edges.
const aroundSecret = " \t\r\n\"'&,;<>/?"

// revealedSpans lists the spans of want whose real value is in got.
func revealedSpans(reveal func(string) string, want, got string) (spans []span) {
	if reveal == nil {
		return nil
	}
	real := reveal(want)
	if real == want {
		return nil
	}
	for at := 0; at < len(want); at++ {
		if want[at] == real[at] {
			continue
		}
		const longestUnchanged = 6 // punctuation, or characters that are equal by chance
		end := at + 1
		for i := end; i < min(len(want), end+longestUnchanged); i++ {
			if want[i] != real[i] {
				end = i + 1
			}
		}
		start := strings.LastIndexAny(want[:at], aroundSecret+"=") + 1
		end += len(runOf(want[end:], func(c byte) bool { return strings.IndexByte(aroundSecret, c) < 0 }))
		if end-start >= learned.MinVariable && strings.Contains(got, real[start:end]) {
			spans = append(spans, span{at: start, recorded: want[start:end], live: real[start:end], form: learned.Secret})
		}
		at = end
	}
	return spans
}

// reproduces reports whether the app wrote the very value that a span stands in for,
// which is then not generated. A JWT's claims are compared either way.
func reproduces(s span, own []span) bool {
	for _, o := range own {
		if s.form != learned.JWT && s.at < o.at+len(o.recorded) && o.at < s.at+len(s.recorded) {
			return true
		}
	}
	return false
}

// measureSecret returns the length of a secret of any form, which ends where the next fixed text begins.
func measureSecret(text string, next follower) int {
	end := strings.Index(text, next.text)
	if next.last {
		end = len(text) - len(next.text)
	}
	if end < 0 || sensitive.Missing(text[:end]) {
		return 0
	}
	return end
}
