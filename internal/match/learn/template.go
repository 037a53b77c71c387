package learn

import (
	"strings"

	"provenflow/internal/model/learned"
)

// A page's footer may say "1ms" in every round of one test, by luck, and be seen to vary in the others.

// Frame is the text around a duration, by which the same template is known in another page.
type Frame struct{ before, after string }

const frameBefore, frameAfter = 24, 8

// FrameOf returns the frame of a rule's value in its field, if that is a duration with enough text around it.
func FrameOf(rule learned.Rule, text string) (Frame, bool) {
	at := indexAfter(text, rule.Value, rule.After)
	end := at + len(rule.Value)
	if rule.Form != learned.Duration || at < frameBefore || end+frameAfter > len(text) {
		return Frame{}, false
	}
	f := Frame{text[at-frameBefore : at], text[end : end+frameAfter]}
	// A frame that stands twice in a page, as a table's cell does, says nothing of what it holds.
	return f, strings.Count(text, f.before) == 1
}

// Rule returns the rule for the duration that the frame holds in a field of a response, if there is one.
func (f Frame) Rule(path, text string) (learned.Rule, bool) {
	before, rest, _ := strings.Cut(text, f.before)
	value := durationPattern.FindString(rest)
	if value == "" || !strings.HasPrefix(rest[len(value):], f.after) || strings.Contains(rest, f.before) {
		return learned.Rule{}, false
	}
	return ruleFor("", path, text, span{at: len(before) + len(f.before), recorded: value, form: learned.Duration}), true
}
