package ops

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
	"provenflow/verdicts"
)

// unchanged fails if a set's files are no longer those that were loaded.
func (p *Project) unchanged(set *suite.Set) error {
	hashes, err := p.Suite.TestHashes(set.Name, set.Doomed...)
	mocks, mocksErr := p.Suite.MocksHash(set.Name)
	if err := errors.Join(err, mocksErr); err != nil {
		return err
	}
	if !maps.Equal(hashes, hashesOf(set)) || mocks != "" && mocks != set.MocksHash {
		return fmt.Errorf("%s changed meanwhile, so nothing was written", p.Suite.Path(set.Name))
	}
	return nil
}

// rewrite saves edited tests, and keeps those quarantined that were.
func (p *Project) rewrite(set *suite.Set, tests ...*suite.Test) error {
	before := hashesOf(set)
	if err := errors.Join(p.Suite.Init(), p.unchanged(set)); err != nil {
		return err
	}
	err := set.Rewrite(tests)
	_, listErr := p.updateList(set.Name, func(list verdicts.List) (verdicts.List, error) {
		for _, t := range tests {
			list.Move(t.Name, before[t.Name], t.Hash)
		}
		return list, nil
	})
	return errors.Join(err, listErr)
}

// SetResponse changes what a test expects. Its values are taken as they are: only Accept learns.
func (p *Project) SetResponse(target string, edit trigger.Edit) error {
	if edit.Status == 0 && len(edit.Header) == 0 && edit.Body == nil {
		return Usagef("the response needs a status, a header or a body")
	}
	set, t, err := p.loadTest(target)
	if err != nil {
		return err
	}
	edited, before := []*suite.Test{t}, map[string]*suite.Test{t.Name: new(*t)}
	reply, err := t.Trigger.Driver.Edit(t.Trigger, edit)
	if err != nil {
		return UsageError(err.Error())
	}
	expect(t, p.censorOf(set).Response(t.Trigger, reply)) // credentials get stand-ins, as in a recording
	if err := p.checkRefs(set, edited, before); err != nil {
		return err
	}
	if err := p.rewrite(set, t); err != nil {
		return err
	}
	p.printEdits("UPDATED", set, edited, before)
	return nil
}

func expect(t *suite.Test, reply tree.Node) {
	t.Trigger.Reply = reply
	t.Learned = learned.Surviving(t.Learned, t.Trigger.Response())
}

// checkRefs refuses an edit that would give a smart set two running tests of one shape.
func (p *Project) checkRefs(set *suite.Set, edited []*suite.Test, before map[string]*suite.Test) error {
	byRef := sync.OnceValue(func() map[string][]*suite.Test { return testsByRef(set) })
	list, err := p.readList(set.Name)
	errs := []error{err}
	for _, t := range edited {
		ref := t.Trigger.Shape()
		if t.SchemaRef == "" || ref == before[t.Name].Trigger.Shape() {
			continue
		}
		twins := byRef()[ref]
		if i := slices.IndexFunc(twins, func(twin *suite.Test) bool { return twin != t && !isObsolete(list, twin) }); i >= 0 {
			errs = append(errs, fmt.Errorf("SchemaRefConflict: %s/%s would have the schema_ref of %s (%s), and a smart set keeps one test of each: mark one of them obsolete, or delete it", set.Name, t.Name, twins[i].Name, ref))
		}
	}
	return errors.Join(errs...)
}

// DeleteSet removes a set, unless it is the last.
func (p *Project) DeleteSet(name string) error {
	_, all, err := p.chooseSets([]string{name})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(all, func(other string) bool {
		hashes, _ := p.Suite.TestHashes(other)
		return other != name && len(hashes) > 0
	}) {
		return fmt.Errorf("%s is the last test set, so it is kept: record its successor first", name)
	}
	return p.removeSet(name)
}

func (p *Project) removeSet(name string) error {
	unlock, err := p.lockRecording()
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.Suite.Remove(name); err != nil {
		return err
	}
	p.Out.Printf("DELETED  %s", p.Suite.Path(name))
	return nil
}
