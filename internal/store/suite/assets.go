package suite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"unicode/utf8"
)

// maxInline is the size of the largest body that stands in a test's own file.
const maxInline = 256 << 10

// bodyFile is a body, or the place of one that is large or binary.
type bodyFile struct {
	Body   bodyText `yaml:"body"`
	Layout layout   `yaml:"body_layout,omitempty"`
	Ref    *bodyRef `yaml:"body_ref,omitempty"`
}

type bodyRef struct {
	Path string `yaml:"path"` // from the set's folder
	Size int    `yaml:"size"`
}

func (s *Suite) writeBody(set, test, part, body string) (bodyFile, error) {
	if len(body) <= maxInline && utf8.ValidString(body) && !strings.Contains(body, "\x00") {
		laidOut, style := byLine(body)
		return bodyFile{Body: bodyText(laidOut), Layout: style}, nil
	}
	// Without this, core.autocrlf would rewrite the line ends of a body.
	if attributes := path.Join(set, AssetsDir, ".gitattributes"); !s.exists(attributes) {
		if err := s.write(attributes, []byte("* -text\n"), quick); err != nil {
			return bodyFile{}, err
		}
	}
	ref := &bodyRef{Path: path.Join(AssetsDir, test, part), Size: len(body)}
	return bodyFile{Ref: ref}, s.writeParts(path.Join(set, ref.Path), []byte(body))
}

func (s *Suite) readBody(set string, file bodyFile) (string, error) {
	if file.Ref == nil || file.Ref.Path == "" {
		return file.Layout.undo(string(file.Body))
	}
	if file.Body != "" {
		return "", errors.New("a message has both a body and a body_ref: keep one")
	}
	body, err := s.readAsset(set, file.Ref)
	return string(body), err
}

func (s *Suite) readAsset(set string, ref *bodyRef) (data []byte, err error) {
	name := strings.TrimPrefix(path.Clean(ref.Path), set+"/")
	if !strings.HasPrefix(name, AssetsDir+"/") {
		return nil, fmt.Errorf("body_ref.path %q is not inside the set's %s folder", ref.Path, AssetsDir)
	}
	err = s.inside(path.Join(set, name), func(root *os.Root) error {
		data, err = readParts(root, path.Join(set, name), maxAsset)
		return err
	})
	return data, err
}

func mayNameAssets(test []byte) bool { return bytes.Contains(test, []byte("body_ref")) }

// hashTest hashes a test's text and the assets that it names.
func (s *Suite) hashTest(set string, text []byte) (string, error) {
	hash := hashOf(text)
	var f testFile
	if !mayNameAssets(text) || DecodeYAML(text, &f) != nil {
		return hash, nil // one that cannot be decoded never runs
	}
	for _, ref := range f.refs() {
		if ref == nil || ref.Path == "" {
			continue
		}
		data, err := s.readAsset(set, ref)
		if err != nil {
			return "", err
		}
		hash = hashOf([]byte(hash + hashOf(data)))
	}
	return hash, nil
}

func (f *testFile) refs() (refs []*bodyRef) {
	if f.Spec.Request != nil && f.Spec.Response != nil {
		refs = append(refs, f.Spec.Request.Ref, f.Spec.Response.Ref)
	}
	if f.Spec.GRPCRequest != nil && f.Spec.GRPCResponse != nil {
		refs = append(refs, f.Spec.GRPCRequest.Body.Ref, f.Spec.GRPCResponse.Body.Ref)
	}
	return refs
}
