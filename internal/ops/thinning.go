package ops

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/shape"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
)

// thinning is what keeping one test of each shape does to a set.
type thinning struct {
	set    *suite.Set
	drop   map[string]string // the SET/TEST that each duplicate repeats
	needed map[string]string // the duplicates that stay, each with a test that needs it
}

func newThinning(set *suite.Set) *thinning {
	return &thinning{set: set, drop: map[string]string{}, needed: map[string]string{}}
}

// thin finds a set's duplicates. seen has the first running test of each schema_ref so far, and gains the set's.
func thin(set *suite.Set, quarantined map[string]bool, seen map[string]string) *thinning {
	th := newThinning(set)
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
			th.drop[name] = first
		}
	}
	th.keepSources()
	return th
}

// only drops all but the tests that are wanted.
func only(set *suite.Set, wanted func(name string) bool) *thinning {
	th := newThinning(set)
	for _, t := range set.Tests {
		if !wanted(t.Name) {
			th.drop[t.Name] = t.Name
		}
	}
	return th
}

func (th *thinning) keep(name, neededBy string) {
	delete(th.drop, name)
	th.needed[name] = neededBy
}

func (th *thinning) dropped() map[string]bool { return nameSet(slices.Collect(maps.Keys(th.drop))) }

func (th *thinning) without() *suite.Draft { return th.set.Without(th.dropped()) }

// keepSources keeps each duplicate that makes an id or token which a kept test uses.
// In a replay that includes what its mocks read back, such as a password's hash.
func (th *thinning) keepSources() {
	th.keepSourcesOf(func(t *suite.Test) []string {
		values := usedBy(t)
		for _, mock := range t.Mocks {
			for text := range mock.Reply.Texts() {
				values = append(values, words(text)...)
			}
		}
		return values
	})
}

func (th *thinning) keepSourcesOf(usedBy func(*suite.Test) []string) {
	user := map[string]string{} // by word of the kept tests after this one
	for _, t := range slices.Backward(th.set.Tests) {
		if th.drop[t.Name] != "" {
			for _, value := range madeBy(t) {
				if by := user[value]; by != "" {
					th.keep(t.Name, by)
				}
			}
		}
		if th.drop[t.Name] == "" {
			for _, value := range usedBy(t) {
				user[value] = t.Name
			}
		}
	}
}

// keepState replays what would be left, since a test may need what others left in the app's memory.
// It takes back the duplicates before each test that breaks: first those that write, then all.
func (s *session) keepState(ctx context.Context, th *thinning, skip, failedBefore map[string]bool) error {
	for len(th.drop) > 0 && len(th.drop) < len(th.set.Tests) {
		broken, err := s.failing(ctx, th.without().Set, "without its duplicates", skip)
		maps.DeleteFunc(broken, func(name string, _ bool) bool { return failedBefore[name] })
		if err != nil || len(broken) == 0 {
			return err
		}
		th.keepBefore(broken)
	}
	return nil
}

// keepBefore mends the first of the broken tests. It always keeps at least one more.
func (th *thinning) keepBefore(broken map[string]bool) {
	end, neededBy := slices.IndexFunc(th.set.Tests, func(t *suite.Test) bool { return broken[t.Name] }), outsideTests
	if end >= 0 {
		neededBy = th.set.Tests[end].Name
	}
	for _, suspect := range []func(i int, t *suite.Test) bool{
		func(i int, t *suite.Test) bool {
			return i < end && changesState(t) && t.Trigger.Summary().Outcome < trigger.Refused
		},
		func(i int, _ *suite.Test) bool { return i < end },
		func(int, *suite.Test) bool { return true },
	} {
		dropped := len(th.drop)
		for i, t := range th.set.Tests {
			if th.drop[t.Name] != "" && suspect(i, t) {
				th.keep(t.Name, neededBy)
			}
		}
		if len(th.drop) < dropped {
			break
		}
	}
	th.keepSources()
}

func (th *thinning) lines(label string) (lines []string) {
	for _, t := range th.set.Tests {
		if first := th.drop[t.Name]; first != "" {
			lines = append(lines, fmt.Sprintf("%s  %s/%s has the shape of %s", label, th.set.Name, t.Name, first))
		} else if by := th.needed[t.Name]; by == t.Name {
			lines = append(lines, fmt.Sprintf("KEPT  %s/%s repeats a shape, but it fails", th.set.Name, t.Name))
		} else if by != "" {
			lines = append(lines, fmt.Sprintf("KEPT  %s/%s repeats a shape, but %s depends on it", th.set.Name, t.Name, by))
		}
	}
	return lines
}

// madeBy lists a test's variables, and the path at which what it created is found.
func madeBy(t *suite.Test) (values []string) {
	for _, value := range learned.Variables(t.Learned) {
		values = append(values, longestWord(value))
	}
	if changesState(t) {
		for _, id := range t.Trigger.Driver.Created(t.Trigger) {
			values = append(values, id.Of+"/"+id.Value)
		}
	}
	return values
}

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

func changesState(t *suite.Test) bool { return t.Trigger.Summary().Writes }

// longestWord stands for a value, so that it is found in any spelling around it.
func longestWord(value string) string {
	return slices.MaxFunc(append(words(value), ""), func(a, b string) int { return len(a) - len(b) })
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}
