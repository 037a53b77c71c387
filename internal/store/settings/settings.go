// Package settings reads and edits keploy.yml.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"
	"gopkg.in/yaml.v3"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/match/compare"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/ignore"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/store/suite"
)

// FileName is the name of the settings, beside the keploy/ folder.
const FileName = "keploy.yml"

// Settings is keploy.yml. Unknown keys are warned of, so that a typo shows.
type Settings struct {
	Command       string `yaml:"command"`
	ContainerName string `yaml:"containerName"`
	Mock          struct {
		Real     dest.Real    `yaml:"real"`
		Ignore   ignore.Rules `yaml:"ignore"`
		Registry string       `yaml:"registry"`
	} `yaml:"mock"`
	Record struct {
		Reset string `yaml:"reset"` // the shell line that resets and seeds the databases for a refresh
	} `yaml:"record"`
	Files   files.Rules      `yaml:"files"`
	Secrets sensitive.Fields `yaml:"secrets"`
	Test    struct {
		GlobalNoise struct {
			Global noiseByPart            `yaml:"global"`
			Sets   map[string]noiseByPart `yaml:"test-sets"`
		} `yaml:"globalNoise"`
		HealthURL  string  `yaml:"healthUrl"`
		APITimeout float64 `yaml:"apiTimeout"` // seconds
		// IgnoreOrdering frees the order of every JSON list in a response, as it does in Keploy.
		IgnoreOrdering bool `yaml:"ignoreOrdering"`
		// MinKept is the least share of the suite's tests that must not be quarantined.
		MinKept Percent `yaml:"minKept"`
	} `yaml:"test"`

	Path     string   `yaml:"-"`
	Hash     string   `yaml:"-"` // of what was read; empty if there is no file
	Warnings []string `yaml:"-"`

	env env.Env
}

// Percent is a number from 0 to 100, which may be written with its sign.
type Percent float64

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Percent) UnmarshalYAML(node *yaml.Node) error {
	value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(node.Value, "%")), 64)
	if err != nil || !(value >= 0 && value <= 100) || value > 0 && value < 1 {
		return fmt.Errorf("line %d: test.minKept is not a percentage: write 0 or a number from 1 to 100, such as 90", node.Line)
	}
	*p = Percent(value)
	return nil
}

// noiseByPart is patterns by path, under "body" or "header".
type noiseByPart map[string]map[string][]string

// Load reads a project's settings, which are zero if there is no file.
func Load(e env.Env, project string) (*Settings, error) {
	s := &Settings{env: e, Path: filepath.Join(project, FileName)}
	s.warnOfOtherFiles(project)
	data, err := suite.ReadOutside(s.env, s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	s.Hash = suite.HashText(data)
	if err := s.parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	return s, nil
}

func (s *Settings) parse(data []byte) error {
	var document yaml.Node
	if err := suite.DecodeYAML(data, s); err != nil {
		return err
	}
	if err := suite.DecodeYAML(data, &document); err == nil && len(document.Content) > 0 {
		if err := s.checkKeys("", document.Content[0]); err != nil {
			return err
		}
	}
	if s.Test.APITimeout < 0 {
		return errors.New("test.apiTimeout is negative: write a number of seconds")
	}
	if err := cmp.Or(s.Mock.Real.Check(), s.Mock.Ignore.Check(), s.Files.Check(), s.Secrets.Check()); err != nil {
		return err
	}
	for set := range s.Test.GlobalNoise.Sets {
		if _, err := compare.ParseNoise(s.Noise(set)); err != nil {
			return fmt.Errorf("test.globalNoise: %w", err)
		}
	}
	if _, err := compare.ParseNoise(s.Noise("")); err != nil {
		return fmt.Errorf("test.globalNoise: %w", err)
	}
	return nil
}

// Noise returns the noise for every test of a set, by full path.
func (s *Settings) Noise(set string) map[string][]string {
	noise := map[string][]string{}
	for _, parts := range []noiseByPart{s.Test.GlobalNoise.Global, s.Test.GlobalNoise.Sets[set]} {
		for part, fields := range parts {
			for path, patterns := range fields {
				part := strings.ToLower(part)
				noise[part+"."+strings.TrimPrefix(path, part+".")] = patterns
			}
		}
	}
	return noise
}

// APITimeout is test.apiTimeout, or 0.
func (s *Settings) APITimeout() time.Duration {
	return time.Duration(s.Test.APITimeout * float64(time.Second))
}

// Remember saves the command and container name where the file has none, keeping all else that it holds.
func (s *Settings) Remember(command, container string) error {
	now, err := Load(s.env, filepath.Dir(s.Path)) // it may have been edited since it was read
	if err != nil {
		return err
	}
	s.Command, s.ContainerName = now.Command, now.ContainerName
	missing := map[string]string{}
	if s.Command == "" {
		s.Command, missing["command"] = command, command
	}
	if s.ContainerName == "" && container != "" && s.Command == command {
		s.ContainerName, missing["containerName"] = container, container
	}
	if len(missing) == 0 {
		return nil
	}
	data, err := suite.ReadOutside(s.env, s.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = withValues(data, missing); err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	s.Hash = suite.HashText(data)
	return maybe.WriteFile(s.env.Abs(s.Path), data, 0o644)
}

func withValues(data []byte, values map[string]string) ([]byte, error) {
	var document yaml.Node
	if err := suite.DecodeYAML(data, &document); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		// Nothing but comments, which the decoder does not keep.
		if comments := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); bytes.HasPrefix(comments, []byte("#")) {
			out.Write(append(comments, '\n'))
		}
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	for _, key := range []string{"command", "containerName"} {
		if value, ok := values[key]; ok {
			set(document.Content[0], key, tree.Str(value).YAML())
		}
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

func set(mapping *yaml.Node, key string, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			value.LineComment, mapping.Content[i+1] = mapping.Content[i+1].LineComment, value
			return
		}
	}
	mapping.Content = append(mapping.Content, tree.Str(key).YAML(), value)
}
