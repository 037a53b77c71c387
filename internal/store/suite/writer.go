package suite

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/trigger"
)

// Writer adds to a new set as a recording goes on. Whatever it has written
// outlives a crash, after which Finish still makes a whole set of it. What it is given must be masked.
type Writer struct {
	Set     string
	suite   *Suite
	journal *os.File // mocks.yaml, each document followed by a separator
	mocks   int
	size    int
	named   map[string]int

	hasSecrets bool
}

// Create starts a set, which is given the next name if name is empty.
func (s *Suite) Create(name string, config Config) (*Writer, error) {
	err := s.Init()
	if err == nil && name == "" {
		name, err = s.nextSetName()
	}
	if err == nil {
		err = CheckSetName(name)
	}
	if err != nil {
		return nil, err
	}
	w := s.newWriter(name)
	err = s.inside(name, func(root *os.Root) error { return root.Mkdir(name, 0o777) })
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already exists: choose another name, or delete it", s.Path(name))
	}
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	config.Replaces = s.Replacing
	config.Recording, config.Host, config.Folder = true, text(host), text(s.Env.Dir)
	config.Users = []text{text(s.Env.User())}
	for _, real := range spellings(s.Env.Dir)[1:] {
		config.EarlierFolders = []text{text(real)}
	}
	if home := path.Clean(s.Env.Get("HOME")); path.IsAbs(home) {
		config.Home = text(home)
	}
	if err = s.write(path.Join(name, IgnoreFile), []byte(ignoreUnfinished), durable); err == nil {
		err = s.UpdateConfig(name, func(c *Config) { *c = config })
	}
	if err == nil {
		err = w.openJournal()
	}
	if err != nil {
		return nil, errors.Join(err, s.Remove(name))
	}
	return w, nil
}

func (s *Suite) newWriter(set string) *Writer {
	return &Writer{Set: set, suite: s, named: map[string]int{}}
}

func (w *Writer) openJournal() error {
	return w.suite.inside(w.journalName(), func(root *os.Root) (err error) {
		w.journal, err = root.OpenFile(w.journalName(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		return err
	})
}

func (w *Writer) journalName() string { return path.Join(w.Set, MocksFile) }

// AddMocks names and writes calls.
func (w *Writer) AddMocks(calls []call.Call) error {
	var batch []byte
	for _, c := range calls {
		c.Name = "mock-" + strconv.Itoa(w.mocks)
		w.mocks++
		doc, err := encodeMock(&c)
		if err != nil {
			return w.suite.inFile(w.journalName(), err)
		}
		batch = append(append(batch, doc...), separator...)
	}
	const firstLine = 1 << 10
	if w.size += len(batch); w.size > MaxMocks-firstLine {
		return w.suite.inFile(w.journalName(), fmt.Errorf("a set holds at most %d MiB of mocks: record the rest as another set", MaxMocks>>20))
	}
	_, err := w.journal.Write(batch)
	return err
}

// AddTest names and writes a test.
func (w *Writer) AddTest(recorded trigger.Trigger) (name string, err error) {
	summary := recorded.Summary()
	base := fileName(summary.Name)
	w.named[base]++
	name = base + "-" + strconv.Itoa(w.named[base])
	t := &Test{Name: name, Trigger: recorded, Noise: map[string][]string{}, file: name + ".yaml"}
	for _, path := range summary.Noise {
		t.Noise[path] = []string{}
	}
	return name, w.suite.saveTest(w.Set, t)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func fileName(text string) string {
	const longest = 80
	name := notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), longest)], "-")
}

// Close ends the writing. The set is whole after Finish.
func (w *Writer) Close() error { return w.journal.Close() }

// Finish closes a recording, after CatchUp and KeepFiles: it writes the
// mappings and returns the set. Any other set is only loaded.
func (s *Suite) Finish(name string) (*Set, error) {
	config, w, err := s.mocksState(name)
	if err != nil {
		return nil, err
	}
	if !config.Recording {
		return s.Load(name)
	}
	if w.base == "" {
		whole := w.mocks[:bytes.LastIndex(w.mocks, []byte("\n"+separator))+1]
		if err := s.writeWorkingCopy(name, hashOf(whole), whole, durable); err != nil {
			return nil, err
		}
	}
	set, err := s.Load(name)
	if err == nil {
		err = errors.Join(s.hideLate(set), set.loadFiles())
	}
	if err != nil {
		return nil, err
	}
	if err := set.SaveMappings(); err != nil {
		return nil, err
	}
	return set, s.UpdateConfig(name, func(c *Config) {
		c.Recording, c.Took = false, max(0, c.Ready.Sub(c.Started))
		for _, t := range set.Tests {
			c.Took += t.Trigger.Took
		}
		set.Config = *c
		set.Config.Listened = []Span{set.wholeSpan()}
		set.joinMachines(Config{})
		*c = set.Config
	})
}

// Remove deletes a set.
func (s *Suite) Remove(name string) error {
	return s.inside(name, func(root *os.Root) error { return root.RemoveAll(name) })
}
