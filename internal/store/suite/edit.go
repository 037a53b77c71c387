package suite

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"gopkg.in/yaml.v3"
)

// Rewrite is SaveTests for files that people may have added to: their comments and keys stay.
func (set *Set) Rewrite(tests []*Test) (err error) {
	for _, t := range tests {
		if t.previous, err = set.suite.readText(path.Join(set.Name, TestsDir, t.file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if t.SchemaRef != "" {
			t.SchemaRef = t.Trigger.Shape()
		}
	}
	if slices.ContainsFunc(tests, func(t *Test) bool { return t.renamed }) { // its file is about to lose its former name
		if err := set.SaveMappings(); err != nil {
			return err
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
	optionalKeys = []string{"lost", "wait", "schema_ref", "noise", "learned", "checks", "req", "resp", "grpcReq", "grpcResp", "app_port", "curl"}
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

// AddTestConfig writes a test config's file, but never over one.
func (s *Suite) AddTestConfig(file string, data []byte) error {
	name := path.Join(TestConfigsDir, file)
	if s.exists(name) {
		return s.inFile(name, errors.New("it exists already: edit it, or choose another name"))
	}
	if err := s.Init(); err != nil {
		return err
	}
	return s.write(name, data, durable)
}
