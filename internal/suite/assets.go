package suite

import (
	"fmt"
	"path"
	"strings"
	"unicode/utf8"
)

// maxInline is the size of the largest body that stands in a test's own file.
const maxInline = 256 << 10

// bodyFile is a body, or the place of one that is large or binary.
type bodyFile struct {
	Body text     `yaml:"body"`
	Ref  *bodyRef `yaml:"body_ref,omitempty"`
}

type bodyRef struct {
	Path string `yaml:"path"` // from the set's folder
	Size int    `yaml:"size"`
}

func (s *Suite) writeBody(set, test, part, body string) (bodyFile, error) {
	if len(body) <= maxInline && utf8.ValidString(body) && !strings.Contains(body, "\x00") {
		return bodyFile{Body: text(body)}, nil
	}
	// Without this, core.autocrlf would rewrite the line ends of a body.
	if attributes := path.Join(set, AssetsDir, ".gitattributes"); !s.exists(attributes) {
		if err := s.write(attributes, []byte("* -text\n"), quick); err != nil {
			return bodyFile{}, err
		}
	}
	ref := &bodyRef{Path: path.Join(AssetsDir, test, part), Size: len(body)}
	return bodyFile{Ref: ref}, s.write(path.Join(set, ref.Path), []byte(body), quick)
}

func (s *Suite) readBody(set string, file bodyFile) (string, error) {
	if file.Ref == nil || file.Ref.Path == "" {
		return string(file.Body), nil
	}
	name := strings.TrimPrefix(path.Clean(file.Ref.Path), set+"/")
	if !strings.HasPrefix(name, AssetsDir+"/") {
		return "", fmt.Errorf("body_ref.path %q is not inside the set's %s folder", file.Ref.Path, AssetsDir)
	}
	body, err := s.read(path.Join(set, name))
	return string(body), err
}

// hashTest hashes a test's text and, if it has any, the files in its folder of assets.
func (s *Suite) hashTest(set, test string, text []byte, hasAssets bool) (string, error) {
	hash := hashOf(text)
	if !hasAssets {
		return hash, nil
	}
	folder := path.Join(set, AssetsDir, test)
	assets, err := s.list(folder)
	if err != nil {
		return "", err
	}
	for _, asset := range assets {
		if strings.HasPrefix(asset.Name(), ".") {
			continue
		}
		data, err := s.read(path.Join(folder, asset.Name()))
		if err != nil {
			return "", err
		}
		hash = hashOf([]byte(hash + asset.Name() + hashOf(data)))
	}
	return hash, nil
}
