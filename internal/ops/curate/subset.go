package curate

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/trigger"
	"provenflow/internal/ops"
	"provenflow/internal/ops/event"
	"provenflow/internal/ops/session"
	"provenflow/internal/store/report"
	"provenflow/internal/store/suite"
)

// subset is a set without some of its tests, such as the duplicates. A test that another builds on is taken back.
type subset struct {
	set    *suite.Set
	drop   map[string]string // the tests that go, a duplicate with the SET/TEST that it repeats
	needed map[string]string // those that were taken back, each with a test that needs it
}

func newSubset(set *suite.Set) *subset {
	return &subset{set: set, drop: map[string]string{}, needed: map[string]string{}}
}

// findDuplicates drops a set's duplicates. seen has the first running test of each schema_ref so far, and gains the set's.
func findDuplicates(set *suite.Set, quarantined map[string]bool, seen map[string]string) *subset {
	sub := newSubset(set)
	refs := map[string]string{}
	for _, t := range set.Tests {
		ref := t.Trigger.Shape()
		refs[t.Name] = ref
		if seen[ref] == "" && !quarantined[t.Name] {
			seen[ref] = set.Name + "/" + t.Name
		}
	}
	for name, ref := range refs {
		if first := seen[ref]; first != "" && first != set.Name+"/"+name {
			sub.drop[name] = first
		}
	}
	sub.keepSources()
	return sub
}

// only drops all but the tests that are wanted.
func only(set *suite.Set, wanted func(name string) bool) *subset {
	sub := newSubset(set)
	for _, t := range set.Tests {
		if !wanted(t.Name) {
			sub.drop[t.Name] = t.Name
		}
	}
	return sub
}

func (sub *subset) keep(name, neededBy string) {
	delete(sub.drop, name)
	sub.needed[name] = neededBy
}

func (sub *subset) dropped() map[string]bool { return ops.NameSet(slices.Collect(maps.Keys(sub.drop))) }

func (sub *subset) draft() *suite.Draft { return sub.set.Without(sub.dropped()) }

// keepSources takes back each test that makes an id or token which a kept test uses.
// In a replay that includes what its mocks read back, such as a password's hash.
func (sub *subset) keepSources() {
	sub.keepSourcesOf(func(t *suite.Test) []string {
		values := usedBy(t)
		for _, mock := range t.Mocks {
			for text := range mock.Reply.Texts() {
				values = append(values, words(text)...)
			}
		}
		return values
	})
}

func (sub *subset) keepSourcesOf(usedBy func(*suite.Test) []string) {
	user := map[string]string{} // by word of the kept tests after this one
	for _, t := range slices.Backward(sub.set.Tests) {
		if sub.drop[t.Name] != "" {
			for _, value := range madeBy(t) {
				if by := user[value]; by != "" {
					sub.keep(t.Name, by)
				}
			}
		}
		if sub.drop[t.Name] == "" {
			for _, value := range usedBy(t) {
				user[value] = t.Name
			}
		}
	}
}

// keepState replays what would be left, since a test may need what others left in the app's memory.
// It takes back the duplicates before each test that breaks: first those that write, then all.
func keepState(ctx context.Context, s *session.Session, sub *subset, skip, failedBefore map[string]bool) error {
	for len(sub.drop) > 0 && len(sub.drop) < len(sub.set.Tests) {
		broken, err := s.Failing(ctx, sub.draft().Set, "without its duplicates", skip)
		maps.DeleteFunc(broken, func(name string, _ bool) bool { return failedBefore[name] })
		if err != nil || len(broken) == 0 {
			return err
		}
		sub.keepBefore(broken)
	}
	return nil
}

// keepBefore takes back what the first of the broken tests may need: always at least one test, so that keepState ends.
func (sub *subset) keepBefore(broken map[string]bool) {
	end, neededBy := slices.IndexFunc(sub.set.Tests, func(t *suite.Test) bool { return broken[t.Name] }), report.OutsideTests
	if end >= 0 {
		neededBy = sub.set.Tests[end].Name
	}
	for _, suspect := range []func(i int, t *suite.Test) bool{
		func(i int, t *suite.Test) bool {
			if i >= end {
				return false
			}
			summary := t.Trigger.Summary()
			return summary.Writes && summary.Outcome < trigger.Refused
		},
		func(i int, _ *suite.Test) bool { return i < end },
		func(int, *suite.Test) bool { return true },
	} {
		dropped := len(sub.drop)
		for i, t := range sub.set.Tests {
			if sub.drop[t.Name] != "" && suspect(i, t) {
				sub.keep(t.Name, neededBy)
			}
		}
		if len(sub.drop) < dropped {
			break
		}
	}
	sub.keepSources()
}

// keepFileWriters takes back the earlier tests that only change files, so that later ones find what they did. It is harmless, as the files are copies.
func (sub *subset) keepFileWriters() {
	isCall := func(mock *call.Call) bool { return !files.IsEffect(mock.Protocol) }
	later := ""
	for _, t := range slices.Backward(sub.set.Tests) {
		if sub.drop[t.Name] == "" {
			later = t.Name
		} else if later != "" && t.Trigger.Lost == "" && len(t.Mocks) > 0 && !slices.ContainsFunc(t.Mocks, isCall) {
			sub.keep(t.Name, later)
		}
	}
}

// emit says what becomes of each duplicate.
func (sub *subset) emit(p *ops.Project, fate event.Fate) {
	for _, t := range sub.set.Tests {
		if first := sub.drop[t.Name]; first != "" {
			p.Emit(event.Duplicate{Set: sub.set.Name, Test: t.Name, Of: first, Fate: fate})
		} else if by := sub.needed[t.Name]; by != "" {
			p.Emit(event.DuplicateKept{Set: sub.set.Name, Test: t.Name, NeededBy: by})
		}
	}
}

// madeBy lists a test's variables, and the path at which what it created is found.
func madeBy(t *suite.Test) (values []string) {
	for _, value := range learned.Variables(t.Learned) {
		values = append(values, longestWord(value))
	}
	if t.Trigger.Summary().Writes {
		for _, id := range t.Trigger.Driver.Created(t.Trigger) {
			values = append(values, id.Of+"/"+id.Value)
		}
	}
	return values
}

// usedBy lists the words of a test that another test may have made, as madeBy writes them.
func usedBy(t *suite.Test) (values []string) {
	texts := slices.AppendSeq(trigger.Values(t.Trigger.Request), t.Trigger.Response().Texts())
	for _, mock := range t.Mocks {
		texts = slices.AppendSeq(texts, mock.Request.Texts())
	}
	for _, text := range texts {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		values = append(values, words(text)...)
	}
	t.Trigger.Driver.RewriteIDs(t.Trigger, func(id shape.ID) string {
		values = append(values, id.Of+"/"+id.Value)
		return id.Value
	})
	return values
}

func headerWords(t *suite.Test) []string {
	return words(strings.Join(trigger.NamedValues(t.Trigger.Request), " "))
}

// longestWord stands for a value, so that it is found in any spelling around it.
func longestWord(value string) string {
	return slices.MaxFunc(append(words(value), ""), func(a, b string) int { return len(a) - len(b) })
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}
