package suite

import (
	"slices"
	"time"
)

// Span is a stretch of recorded time.
type Span struct {
	From time.Time `yaml:"from"`
	To   time.Time `yaml:"to"`
}

// Covers reports whether a moment lies in the span.
func (s Span) Covers(moment time.Time) bool { return !moment.Before(s.From) && !moment.After(s.To) }

// Listened lists the spans in which every call of the app was recorded, so that a replay may let their time pass.
func (set *Set) Listened() []Span {
	spans := slices.Clone(set.Config.Listened)
	for _, t := range set.Tests {
		if t.Wait > 0 || t.Paced {
			spans = append(spans, Span{t.Start().Add(-t.Wait), t.End()})
		}
	}
	return spans
}

// wholeSpan is that of a set which is one recording.
func (set *Set) wholeSpan() Span {
	span := Span{set.Config.Started, set.Config.Started}
	for _, t := range set.Tests {
		if t.End().After(span.To) {
			span.To = t.End()
		}
	}
	for _, mock := range set.Mocks() {
		if replied := mock.At.Add(mock.Took); replied.After(span.To) {
			span.To = replied
		}
	}
	return Span{span.From.UTC(), span.To.UTC()}
}
