package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// formatVersion is the version of config.yaml and mappings.yaml.
const formatVersion = 1

// Config is a set's config.yaml.
type Config struct {
	Version      int `yaml:"version"` // 0 if Keploy wrote it
	MockRegistry struct {
		Mock   string `yaml:"mock,omitempty"`   // the hash of the set's mocks in a registry
		Folder string `yaml:"folder,omitempty"` // MocksDir, if they are committed with the set
	} `yaml:"mockRegistry,omitempty"`
	TimeZone string    `yaml:"timeZone,omitempty"`
	Started  time.Time `yaml:"started,omitempty"`  // when the recorded app was started
	Ready    time.Time `yaml:"ready,omitempty"`    // when it began to listen
	Listened []Span    `yaml:"listened,omitempty"` // one for each recording that its tests are from
	// Env has the variables, as NAME=value, that were set for the app while recording, and so are in a replay.
	Env   []string `yaml:"env,omitempty"`
	Files FileUse  `yaml:"files,omitempty"`
	// Host, Folder and Home say where it was recorded, if the recording mentions them.
	Host   text `yaml:"host,omitempty"`
	Folder text `yaml:"folder,omitempty"`
	Home   text `yaml:"home,omitempty"`
	// EarlierHosts, EarlierFolders and EarlierHomes are those of the tests that were not recorded again since.
	// The real path of a Folder that was reached through a symbolic link is among them.
	EarlierHosts   []text `yaml:"earlierHosts,omitempty"`
	EarlierFolders []text `yaml:"earlierFolders,omitempty"`
	EarlierHomes   []text `yaml:"earlierHomes,omitempty"`
	// Users are the accounts that made its recordings, if a call logs in under such a name, as drivers do by default.
	Users []text `yaml:"users,omitempty"`
	// Took is the time that the app spent starting and answering, by which shards are balanced.
	Took time.Duration `yaml:"took,omitempty"`
	// Recording is true until a recording has been closed by Finish.
	Recording bool `yaml:"recording,omitempty"`
	Judged    bool `yaml:"judged"`
	// Replaces is the set whose tests this one holds again, while record --from runs.
	Replaces string `yaml:"replaces,omitempty"`
	// Secrets has the stand-in, by name, of each secret whose real value the app needs.
	Secrets map[string]text `yaml:"secrets,omitempty"`

	Other map[string]yaml.Node `yaml:",inline"` // kept, but not honoured

	file          string // what it was read from
	folder        folder // see mocksState
	inKeployCloud bool
}

// Uploaded reports whether the config says where a clone finds the set's mocks.
func (c Config) Uploaded() bool { return c.MockRegistry.Mock != "" || c.MockRegistry.Folder != "" }

var validHash = regexp.MustCompile(`^` + hashPrefix + `[0-9a-f]{64}$`)

// Config reads a set's config, which is zero if there is none.
func (s *Suite) Config(set string) (Config, error) {
	var config Config
	name, text, err := s.readOptional(set, ConfigFile)
	if err == nil {
		err = s.inFile(name, DecodeYAML(text, &config))
	}
	if config.file = path.Base(name); err == nil {
		err = s.inFile(name, migrations.config.apply(&config))
	}
	switch {
	case err != nil:
		return Config{}, err
	case slices.ContainsFunc(config.Env, func(variable string) bool { return strings.Index(variable, "=") < 1 }):
		return Config{}, s.inFile(name, errors.New("each entry of env must be NAME=value"))
	case config.Version > formatVersion:
		return Config{}, s.inFile(name, newerFormat(config.Version))
	case config.MockRegistry.Folder != "" && (config.MockRegistry.Folder != MocksDir || config.MockRegistry.Mock != ""):
		return Config{}, s.inFile(name, fmt.Errorf("mockRegistry has either mock, or folder: %s", MocksDir))
	case config.MockRegistry.Mock != "" && !validHash.MatchString(config.MockRegistry.Mock):
		return Config{}, s.inFile(name, errors.New("mockRegistry.mock is not sha256: and 64 hex digits: restore it from git"))
	}
	return config, nil
}

// UpdateConfig edits a set's config.
func (s *Suite) UpdateConfig(set string, edit func(*Config)) error {
	config, err := s.Config(set)
	if err != nil {
		return err
	}
	edit(&config)
	config.Version = formatVersion
	return s.writeYAML(path.Join(set, ConfigFile), config, durable)
}

func newerFormat(version any) error {
	return fmt.Errorf("format version %v is not one that this keploy reads: use the keploy that wrote it, or a newer one", version)
}

// readOptional reads a set's YAML file, or its JSON twin. The name is empty if it has neither.
func (s *Suite) readOptional(set, file string) (name string, text []byte, err error) {
	for _, name := range []string{path.Join(set, file), path.Join(set, stem(file)+".json")} {
		if text, err := s.readText(name); !errors.Is(err, fs.ErrNotExist) {
			return name, text, err
		}
	}
	return "", nil, nil
}

func stem(file string) string { return file[:len(file)-len(path.Ext(file))] }
