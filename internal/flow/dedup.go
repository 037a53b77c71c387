package flow

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"provenflow/gate"
	"provenflow/internal/learn"
	"provenflow/internal/replay"
	"provenflow/internal/shape"
	"provenflow/internal/suite"
	"provenflow/verdicts"
)

// thinning is what keeping one test of each shape does to a set.
type thinning struct {
	set    *suite.Set
	drop   map[string]string // the SET/TEST that each duplicate repeats
	needed map[string]string // the duplicates that stay, each with a test that needs it
}

// thin finds a set's duplicates. seen has the first running test of each schema_ref so far, and gains the set's.
func thin(set *suite.Set, quarantined map[string]bool, seen map[string]string) *thinning {
	th := &thinning{set: set, drop: map[string]string{}, needed: map[string]string{}}
	refs := map[string]string{}
	for _, t := range set.Tests {
		if refs[t.Name] = shape.Ref(t.Exchange); seen[refs[t.Name]] == "" && !quarantined[t.Name] {
			seen[refs[t.Name]] = set.Name + "/" + t.Name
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

func (th *thinning) keep(name, neededBy string) {
	delete(th.drop, name)
	th.needed[name] = neededBy
}

func (th *thinning) without() *suite.Draft {
	return th.set.Without(nameSet(slices.Collect(maps.Keys(th.drop))))
}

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

// longestWord stands for a value, so that it is found in any spelling around it.
func longestWord(value string) string {
	return slices.MaxFunc(append(words(value), ""), func(a, b string) int { return len(a) - len(b) })
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

// madeBy lists a test's variables, and the path at which what it created is found.
func madeBy(t *suite.Test) (values []string) {
	for _, value := range learn.Variables(t.Learned) {
		values = append(values, longestWord(value))
	}
	if changesState(t) {
		for _, id := range shape.IDs(t.Request.URL, t.Response.Body) {
			values = append(values, id.Of+"/"+id.Value)
		}
	}
	return values
}

func usedBy(t *suite.Test) (values []string) {
	texts := []string{t.Request.URL, t.Request.Body}
	for _, header := range t.Request.Header {
		texts = append(texts, header...)
	}
	texts = slices.AppendSeq(texts, t.Response.Tree(t.Request.Method).Texts())
	for _, mock := range t.Mocks {
		texts = slices.AppendSeq(texts, mock.Request.Texts())
	}
	for _, text := range texts {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		values = append(values, words(text)...)
	}
	shape.RewriteIDs(t.Request, func(id shape.ID) string {
		values = append(values, id.Of+"/"+id.Value)
		return id.Value
	})
	return values
}

func changesState(t *suite.Test) bool {
	return t.Request.Method != http.MethodGet && t.Request.Method != http.MethodHead
}

// failing replays a set once, and names the tests that fail, in order.
func (s *session) failing(ctx context.Context, set *suite.Set, title string, skip map[string]bool) (names []string, err error) {
	result := replay.Run(ctx, set, s.replayOptions(set, title, skip))
	for _, t := range result.Tests {
		if !t.Passed() {
			names = append(names, t.Name)
		}
	}
	if result.SetFailed() {
		names = append(names, outsideTests)
	}
	if result.Stopped != nil && (len(result.Tests) == 0 || !result.Tests[0].Ran || ctx.Err() != nil) {
		s.Out.Print(s.appOutput()...)
		return nil, fmt.Errorf("%s could not be replayed: %w", set.Name, result.Stopped)
	}
	return names, nil
}

// keepState replays what would be left, since a test may need what others left in the app's memory.
// It takes back the duplicates before each test that breaks: first those that write, then all.
func (s *session) keepState(ctx context.Context, th *thinning, skip map[string]bool, failing []string) error {
	for len(th.drop) > 0 && len(th.drop) < len(th.set.Tests) {
		broken, err := s.failing(ctx, th.without().Set, "without its duplicates", skip)
		if broken = slices.DeleteFunc(broken, func(name string) bool { return slices.Contains(failing, name) }); err != nil || len(broken) == 0 {
			return err
		}
		th.keepBefore(broken[0])
	}
	return nil
}

// keepBefore always keeps at least one more test.
func (th *thinning) keepBefore(broken string) {
	end := slices.IndexFunc(th.set.Tests, func(t *suite.Test) bool { return t.Name == broken })
	for _, suspect := range []func(i int, t *suite.Test) bool{
		func(i int, t *suite.Test) bool { return i < end && changesState(t) && t.Response.Status < 400 },
		func(i int, _ *suite.Test) bool { return i < end },
		func(int, *suite.Test) bool { return true },
	} {
		dropped := len(th.drop)
		for i, t := range th.set.Tests {
			if th.drop[t.Name] != "" && suspect(i, t) {
				th.keep(t.Name, broken)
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

// DedupOptions say which sets to thin out.
type DedupOptions struct {
	App
	Sets  []string // none for all
	Write bool
}

// Dedup shows the tests that repeat an earlier one's shape and, with Write, removes them.
func (p *Project) Dedup(ctx context.Context, opts DedupOptions) error {
	chosen, _, err := p.chooseSets(opts.Sets)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		return fmt.Errorf("%s holds no test set", p.Suite.Dir)
	}
	s, err := p.beginAsLast("dedup", opts.App)
	if err != nil {
		return err
	}
	defer s.close()
	var work []*thinning
	seen, total, dropped := map[string]string{}, 0, 0
	for _, name := range chosen {
		set, err := p.loadFinished(name, p.Suite.Load)
		if err != nil {
			return err
		}
		th, err := s.thinOut(ctx, set, seen)
		if err != nil {
			return fmt.Errorf("nothing was removed: %w", err)
		}
		work, total, dropped = append(work, th), total+len(set.Tests), dropped+len(th.drop)
	}
	label, outcome := "DUPLICATE", "would go"
	if opts.Write {
		label, outcome = "REMOVED", "removed"
	}
	for _, th := range work {
		if opts.Write && len(th.drop) > 0 {
			if err := p.removeDuplicates(th); err != nil {
				return err
			}
		}
		p.Out.Print(th.lines(label)...)
	}
	if !opts.Write && dropped > 0 {
		words := []string{"dedup", "--write"}
		if len(opts.Sets) > 0 {
			words = append(words, "-t", strings.Join(chosen, ","))
		}
		outcome += ", with the values that only they check; to remove them → " + p.Shell.Command(s.args, words...)
	}
	p.Out.Printf("DEDUP  %d of %s %s", dropped, gate.Count(total, "test"), outcome)
	return nil
}

// thinOut keeps a duplicate that fails, since removing it would turn the gate green.
func (s *session) thinOut(ctx context.Context, set *suite.Set, seen map[string]string) (*thinning, error) {
	skip := s.quarantined(set)
	th := thin(set, skip, seen)
	if len(th.drop) == 0 {
		return th, nil
	}
	failing, err := s.failing(ctx, set, "as it is", skip)
	if err != nil {
		return nil, err
	}
	for _, name := range failing {
		if th.drop[name] != "" {
			th.keep(name, name)
		}
	}
	th.keepSources()
	return th, s.keepState(ctx, th, skip, failing)
}

func (p *Project) removeDuplicates(th *thinning) error {
	if err := p.unchanged(th.set); err != nil {
		return err
	}
	if len(th.drop) == len(th.set.Tests) {
		return p.DeleteSet(th.set.Name)
	}
	if err := p.commit(th.without()); err != nil {
		return err
	}
	_, err := p.updateList(th.set.Name, func(list verdicts.List) (verdicts.List, error) {
		maps.DeleteFunc(list.Entries, func(name string, _ verdicts.Entry) bool { return th.drop[name] != "" })
		return list, nil
	})
	return err
}

func (p *Project) commit(draft *suite.Draft) error {
	if err := draft.Commit(); err != nil {
		return err
	}
	_, err := p.upload(draft.Name)
	return err
}
