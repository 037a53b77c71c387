package flow

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/compare"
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

// obsoleteReason is the quarantine of a test that no longer says what the app should do.
var obsoleteReason = verdicts.Reason{Class: "manual", Name: "obsolete"}

// loadTest resolves SET/TEST.
func (p *Project) loadTest(target string) (*suite.Set, *suite.Test, error) {
	name, test, _, err := p.findTest(target)
	if err != nil {
		return nil, nil, err
	}
	set, err := p.loadFinished(name, p.Suite.LoadHidden)
	if err != nil {
		return nil, nil, err
	}
	return set, set.Test(test), nil
}

// loadFinished loads a set that is to be changed, which an unreadable list would not follow.
func (p *Project) loadFinished(name string, load func(string) (*suite.Set, error)) (*suite.Set, error) {
	if _, _, err := p.chooseSets([]string{name}); err != nil {
		return nil, err
	}
	if config, _ := p.Suite.Config(name); config.Recording {
		return nil, fmt.Errorf("%s is still being recorded, or was cut short: run %s", name, p.Shell.Keploy("record", "--resume"))
	}
	if _, err := p.readList(name); err != nil {
		return nil, fmt.Errorf("%w: mend it first", err)
	}
	return load(name)
}

// unchanged reports a set whose files are no longer those that were loaded.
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

// Noise stops a test from comparing the fields at paths.
func (p *Project) Noise(target string, paths []string) error {
	set, t, err := p.loadTest(target)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return Usagef("name a field, as in body.id")
	}
	if t.Noise = maps.Clone(t.Noise); t.Noise == nil {
		t.Noise = map[string][]string{}
	}
	for _, path := range paths {
		if err := checkNoisePath(t, path); err != nil {
			return err
		}
		t.Noise[path] = []string{}
	}
	if err := p.rewrite(set, t); err != nil {
		return err
	}
	p.Out.Printf("NOISE  %s/%s no longer compares %s", set.Name, t.Name, strings.Join(paths, ", "))
	if last, err := p.Reports.Results(""); err == nil {
		p.warnOfIdleNoise(t, paths, last.Find(set.Name, t.Name))
	}
	return nil
}

func checkNoisePath(t *suite.Test, path string) error {
	roots := []string{"body", "header", "trailer"}
	for _, mock := range t.Mocks {
		roots = append(roots, mock.Name)
	}
	at := strings.IndexAny(path, ".[")
	if at < 0 || !slices.Contains(roots, path[:at]) || strings.Trim(path[at:], ".*[]") == "" {
		return Usagef("%q is not one field of %s: write a path below one of %s, as in body.id", path, t.Name, strings.Join(roots, ", "))
	}
	_, err := compare.ParseNoise(map[string][]string{path: nil})
	return err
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

func isObsolete(list verdicts.List, t *suite.Test) bool {
	entry := list.Entries[t.Name]
	return entry.Reason == obsoleteReason && entry.AppliesTo(t.Hash)
}

// SetObsolete keeps a test from running, as a quarantine does, or lets it run again.
func (p *Project) SetObsolete(target string, obsolete bool) error {
	set, test, hash, err := p.findTest(target)
	if err != nil {
		return err
	}
	if err := p.Suite.Init(); err != nil {
		return err
	}
	line := fmt.Sprintf("OBSOLETE  %s/%s does not run, and counts among the quarantined; commit %s", set, test, p.listPath(set))
	_, err = p.updateList(set, func(list verdicts.List) (verdicts.List, error) {
		switch old := list.Entries[test]; {
		case obsolete:
			list.Entries[test] = p.stamp(verdicts.Entry{Reason: obsoleteReason, Comments: old.Comments}, verdicts.ByQuarantine, hash)
		case old.Reason != obsoleteReason:
			return list, fmt.Errorf("%s/%s is not marked obsolete", set, test)
		default:
			delete(list.Entries, test)
			line = fmt.Sprintf("RUNS AGAIN  %s/%s: it is no longer obsolete", set, test)
		}
		return list, nil
	})
	if err == nil {
		p.Out.Print(line)
	}
	return err
}

// PatchMock replaces a mock with a YAML document, and uploads the set's mocks.
func (p *Project) PatchMock(name, mock string, document []byte) error {
	set, err := p.loadFinished(name, p.Suite.LoadHidden)
	if err == nil {
		err = set.PatchMock(mock, document)
	}
	if err != nil {
		return err
	}
	hash, err := p.upload(name)
	if err != nil {
		return fmt.Errorf("%s is patched in %s, but not uploaded: %w", mock, p.Suite.Path(name, suite.MocksFile), err)
	}
	p.Out.Printf("PATCHED  %s/%s; %s is in %s", name, mock, hash, p.Suite.Registry)
	return nil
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
