package flow

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"provenflow/internal/inbound"
	"provenflow/internal/learn"
	"provenflow/internal/shape"
	"provenflow/internal/suite"
	"provenflow/verdicts"
)

// SchemaRefConflict refuses an edit that would give a smart set two tests of one shape.
type SchemaRefConflict struct{ Set, Test, Other, Ref string }

func (e *SchemaRefConflict) Error() string {
	return fmt.Sprintf("SchemaRefConflict: %s/%s would have the schema_ref of %s (%s), and a smart set keeps one test of each: mark one of them obsolete, or delete it", e.Set, e.Test, e.Other, e.Ref)
}

// unchanged fails if a set's files are no longer those that were loaded.
func (p *Project) unchanged(set *suite.Set) error {
	hashes, err := p.Suite.TestHashes(set.Name)
	mocks, mocksErr := p.Suite.MocksHash(set.Name)
	if err = errors.Join(err, mocksErr); err == nil && (!maps.Equal(hashes, hashesOf(set)) || mocks != "" && mocks != set.MocksHash) {
		err = fmt.Errorf("%s changed meanwhile, so nothing was written", p.Suite.Path(set.Name))
	}
	return err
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

// ResponseEdit is the parts of an expected response to replace. A header that is "" is removed.
type ResponseEdit struct {
	Status int
	Header map[string]string
	Body   *string
}

// SetResponse changes what a test expects. Its values are taken as they are: only Accept learns.
func (p *Project) SetResponse(target string, edit ResponseEdit) error {
	if edit.Status != 0 && (edit.Status < 100 || edit.Status > 999) {
		return Usagef("%d is not an HTTP status", edit.Status)
	}
	if edit.Status == 0 && len(edit.Header) == 0 && edit.Body == nil {
		return Usagef("the response needs a status, a header or a body")
	}
	set, t, err := p.loadTest(target)
	if err != nil {
		return err
	}
	before, response := *t, t.Response
	response.Header = response.Header.Clone()
	if edit.Status != 0 {
		response.Status = edit.Status
	}
	if edit.Body != nil {
		response.Body = *edit.Body
		if response.Header.Get("Content-Length") != "" && t.Request.Method != http.MethodHead {
			response.Header.Set("Content-Length", strconv.Itoa(len(response.Body)))
		}
	}
	for name, value := range edit.Header {
		if response.Header.Set(name, value); value == "" {
			response.Header.Del(name)
		}
	}
	expect(t, p.hideSecrets(set, t, response))
	if err := p.checkRef(set, t, &before); err != nil {
		return err
	}
	if err := p.rewrite(set, t); err != nil {
		return err
	}
	p.Out.Print(append([]string{"UPDATED  " + set.Name + "/" + t.Name}, p.changes(set, &before, t)...)...)
	return nil
}

func expect(t *suite.Test, response inbound.Response) {
	t.Response, t.Learned = response, learn.Surviving(t.Learned, response.Tree(t.Request.Method))
}

// checkRef holds an edited test of a smart set against the others that run.
func (p *Project) checkRef(set *suite.Set, t, before *suite.Test) error {
	ref := shape.Ref(t.Exchange)
	if t.SchemaRef == "" || ref == shape.Ref(before.Exchange) {
		return nil
	}
	list, err := p.readList(set.Name)
	for _, other := range set.Tests {
		if other != t && shape.Ref(other.Exchange) == ref && !isObsolete(list, other) {
			return &SchemaRefConflict{set.Name, t.Name, other.Name, ref}
		}
	}
	return err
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
