package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"provenflow/internal/call"
	"provenflow/internal/secret"
	"provenflow/internal/shape"
)

// Test returns the set's test of that name, or nil.
func (set *Set) Test(name string) *Test {
	if i := slices.IndexFunc(set.Tests, func(t *Test) bool { return t.Name == name }); i >= 0 {
		return set.Tests[i]
	}
	return nil
}

// Rewrite is SaveTests for files that people may have added to: their comments and keys stay.
func (set *Set) Rewrite(tests []*Test) (err error) {
	for _, t := range tests {
		if t.previous, err = set.suite.readText(path.Join(set.Name, TestsDir, t.file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if t.SchemaRef != "" {
			t.SchemaRef = shape.Ref(t.Exchange)
		}
	}
	return set.SaveTests(tests)
}

// overlay adds to a test's new text what people wrote in its previous one.
func overlay(previous, text []byte) ([]byte, error) {
	var old, fresh yaml.Node
	if len(previous) == 0 {
		return text, nil
	}
	if err := errors.Join(yaml.Unmarshal(previous, &old), yaml.Unmarshal(text, &fresh)); err != nil {
		return nil, err
	}
	carry("", &old, &fresh)
	return encode(&fresh)
}

var (
	// openParts are the mappings of a test that may hold keys which we do not write.
	openParts = []string{"", ".spec", ".spec.metadata", ".spec.assertions"}
	// optionalKeys are ours, so one that the new text lacks is gone.
	optionalKeys = []string{"lost", "wait", "schema_ref", "noise", "learned", "req", "resp", "grpcReq", "grpcResp", "app_port", "curl"}
)

func carry(at string, old, fresh *yaml.Node) {
	fresh.HeadComment, fresh.LineComment, fresh.FootComment = old.HeadComment, old.LineComment, old.FootComment
	switch {
	case old.Kind != fresh.Kind:
		return
	case old.Kind != yaml.MappingNode:
		for i := range min(len(old.Content), len(fresh.Content)) {
			carry(at, old.Content[i], fresh.Content[i])
		}
		return
	}
	for pair := range slices.Chunk(old.Content, 2) {
		key, i := pair[0].Value, 0
		for i < len(fresh.Content) && fresh.Content[i].Value != key {
			i += 2
		}
		if i == len(fresh.Content) && key == "assertions" && at == ".spec" {
			fresh.Content = append(fresh.Content, pair[0], &yaml.Node{Kind: yaml.MappingNode})
		}
		if i < len(fresh.Content) {
			carry(at, pair[0], fresh.Content[i])
			carry(at+"."+key, pair[1], fresh.Content[i+1])
		} else if slices.Contains(openParts, at) && !slices.Contains(optionalKeys, key) {
			fresh.Content, fresh.Style = append(fresh.Content, pair...), 0
		}
	}
}

var documentStart = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\n`)

// PatchMock replaces one mock in the set's working copy, leaving the text of the others as it is.
func (set *Set) PatchMock(name string, document []byte) error {
	s, mocks := set.suite, set.allMocks()
	at := slices.IndexFunc(mocks, func(c *call.Call) bool { return c.Name == name })
	if at < 0 {
		return fmt.Errorf("%s has no mock named %q: their names are in %s", set.Name, name, s.Path(set.Name, MappingsFile))
	}
	patch, err := readPatch(mocks[at], clean(document))
	if err != nil {
		return &BadPatch{err}
	}
	secrets, _, _ := s.Secrets(set.Name, set.Config) // those at hand are all that can be told
	if document, err = encodeMock(new(secret.Hiding(secrets, s.SecretFields).OnlyUnnamed().Call(*patch))); err != nil {
		return err
	}
	config, w, err := s.mocksState(set.Name)
	if err != nil {
		return err
	}
	if !w.standsFor(config.MockRegistry.Mock) {
		return s.strayEdit(set.Name, w)
	}
	documents := documentStart.Split(string(w.mocks), -1)
	var whole [][]byte
	for _, text := range documents {
		whole = append(whole, []byte(text))
	}
	at = slices.IndexFunc(whole, func(text []byte) bool {
		var named struct{ Name string }
		return bytes.Contains(text, []byte(name)) && yaml.Unmarshal(text, &named) == nil && named.Name == name
	})
	if at < 0 {
		return s.blame(path.Join(set.Name, MocksFile), fmt.Errorf("%s does not stand below a --- line of its own: edit the file itself", name))
	}
	whole[at] = document
	return s.writeEdit(set.Name, config, bytes.Join(whole, []byte(separator)))
}

// writeEdit writes mocks.yaml as an edit of the committed mocks, which Upload then takes.
func (s *Suite) writeEdit(set string, config Config, mocks []byte) error {
	base := config.MockRegistry.Mock
	if base == "" {
		base = hashOf(mocks)
	}
	return s.writeWorkingCopy(set, base, mocks, durable)
}

// BadPatch says why a document cannot take a mock's place.
type BadPatch struct{ error }

func readPatch(old *call.Call, document []byte) (*call.Call, error) {
	mocks, err := decodeMocks(document)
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
	return patch, nil
}

// AddTestConfig writes a test config's file, but never over one.
func (s *Suite) AddTestConfig(file string, data []byte) error {
	name := path.Join(TestConfigsDir, file)
	if s.exists(name) {
		return s.blame(name, errors.New("it exists already: edit it, or choose another name"))
	}
	if err := s.Init(); err != nil {
		return err
	}
	return s.write(name, data, durable)
}
