package suite

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"provenflow/internal/model/call"
)

var documentStart = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\n`)

// PatchMock replaces one mock in the set's working copy, leaving the text of the others as it is.
func (set *Set) PatchMock(name string, document []byte) error {
	s, mocks := set.suite, set.Mocks()
	at := slices.IndexFunc(mocks, func(c *call.Call) bool { return c.Name == name })
	if at < 0 {
		return fmt.Errorf("%s has no mock named %q: their names are in %s", set.Name, name, s.Path(set.Name, MappingsFile))
	}
	patch, err := s.readPatch(mocks[at], clean(document))
	if err != nil {
		return &BadPatch{err}
	}
	secrets, _, _ := s.Secrets(set.Name, set.Config) // those at hand are all that can be told
	if document, err = encodeMock(new(s.Masking.HidingAgain(secrets).Call(*patch))); err != nil {
		return err
	}
	config, w, err := s.mocksState(set.Name)
	if err != nil {
		return err
	}
	if !w.standsFor(config.MockRegistry.Mock) {
		return s.editOfOtherMocks(set.Name, w)
	}
	documents := documentStart.Split(string(w.mocks), -1)
	at = slices.IndexFunc(documents, func(text string) bool {
		var named struct{ Name string }
		return strings.Contains(text, name) && yaml.Unmarshal([]byte(text), &named) == nil && named.Name == name
	})
	if at < 0 {
		return s.inFile(path.Join(set.Name, MocksFile), fmt.Errorf("%s does not stand below a --- line of its own: edit the file itself", name))
	}
	documents[at] = string(document)
	return s.writeEdit(set.Name, config, []byte(strings.Join(documents, separator)))
}

// BadPatch says why a document cannot take a mock's place.
type BadPatch struct{ error }

func (s *Suite) readPatch(old *call.Call, document []byte) (*call.Call, error) {
	mocks, err := s.decodeMocks(document)
	if err != nil {
		return nil, err
	}
	if len(mocks) != 1 {
		return nil, fmt.Errorf("it holds %d mocks: give one, as it stands in %s", len(mocks), MocksFile)
	}
	patch := mocks[0]
	// What orders it among the others stays, unless the patch says otherwise.
	patch.At, patch.Took, patch.Connection = cmp.Or(patch.At, old.At), cmp.Or(patch.Took, old.Took), cmp.Or(patch.Connection, old.Connection)
	switch {
	case patch.Name != old.Name:
		return nil, fmt.Errorf("it is named %s, not %s", patch.Name, old.Name)
	case patch.Protocol != old.Protocol || patch.Role != old.Role:
		return nil, fmt.Errorf("it changes the kind or role of %s: record the test again instead", old.Name)
	case patch.Destination == "" && old.Destination != "":
		return nil, errors.New("it has no spec.destination, so it would answer for any")
	case patch.Request.Kind != old.Request.Kind:
		return nil, fmt.Errorf("its spec.request is %v, and that of %s is %v", patch.Request.Kind, old.Name, old.Request.Kind)
	case old.Reply.Exists() && !patch.Reply.Exists():
		return nil, errors.New("it has no spec.reply")
	}
	// What is wrong with the recorded reply too is some form that only its connection explains.
	if err := s.Protocols.CheckReply(patch); err != nil && s.Protocols.CheckReply(old) == nil {
		return nil, err
	}
	return patch, nil
}
