package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/host/files"
)

// A set keeps the app's files, as they were when its recording began, in two folders of one format.
const (
	FilesDir      = "app-files"
	localFilesDir = "app-files-local" // for what may not go into git
	// FilesIndex lists what is in FilesDir.
	FilesIndex = FilesDir + "/" + indexFile
	indexFile  = "index.yaml"
)

// FileUse is what a recorded app did to its files. It is empty in a set from before they were watched.
type FileUse string

// The values of files in config.yaml.
const (
	FilesUnchanged FileUse = "unchanged"
	FilesChanged   FileUse = "changed"
	FilesStored    FileUse = "stored" // so FilesIndex must be there
)

type fileIndex struct {
	Version int          `yaml:"version"`
	Files   []storedFile `yaml:"files"`
	Local   []LocalFile  `yaml:"local,omitempty"`
}

type storedFile struct {
	Name    text       `yaml:"name"`
	Kind    files.Kind `yaml:"kind"`
	Changed bool       `yaml:"changed,omitempty"`
	Mode    string     `yaml:"mode,omitempty"`
	Time    time.Time  `yaml:"time,omitempty"`
	Size    int64      `yaml:"size,omitempty"`
	To      text       `yaml:"to,omitempty"`
	Content string     `yaml:"content,omitempty"` // the file beside the index, named by its SHA-256
	// Known is the states in which the recording saw the user's file. In any other it has been edited since.
	Known   []string `yaml:"known,omitempty,flow"`
	Tracked bool     `yaml:"tracked,omitempty"`

	content []byte
	local   bool
}

// LocalFile is a file that the tests need, and that a clone will not have from the set.
type LocalFile struct {
	Name text   `yaml:"name"`
	Why  string `yaml:"why"`
}

// appFiles is a set's stored files, with stand-ins for their secrets.
type appFiles struct {
	stored []storedFile
	local  []LocalFile
	edited map[string]bool // in git, since they were stored
	added  []files.Entry   // to git, in a folder whose listing was stored
}

func (f storedFile) entry() files.Entry {
	mode, _ := strconv.ParseUint(f.Mode, 8, 9)
	e := files.Entry{Name: string(f.Name), Kind: f.Kind, Mode: fs.FileMode(mode), Time: f.Time, Size: f.Size, Content: f.content, Use: files.Read}
	if f.Kind == files.Link {
		e.Content = []byte(f.To)
	}
	if f.Changed {
		e.Use = files.Changed
	}
	return e
}

func storedOf(e files.Entry) storedFile {
	f := storedFile{Name: text(e.Name), Kind: e.Kind, Changed: e.Use == files.Changed}
	switch e.Kind {
	case files.Link:
		f.To = text(e.Content)
	case files.File, files.Listed:
		f.Mode, f.Time, f.Size, f.content = fmt.Sprintf("%04o", e.Mode), e.Time, e.Size, e.Content
	}
	return f
}

func (f storedFile) check() error {
	name := string(f.Name)
	_, badMode := strconv.ParseUint(f.Mode, 8, 9)
	switch {
	case name != path.Clean(name) || name == "/" || strings.Contains(name, "\x00"):
		return fmt.Errorf("%q is not the name of a file", name)
	case !slices.Contains([]files.Kind{files.Absent, files.File, files.Link, files.Folder, files.Listing, files.Listed, files.OnDisk}, f.Kind):
		return fmt.Errorf("%s: kind %q is unknown", name, f.Kind)
	case f.Kind == files.File && !validHash.MatchString(hashPrefix+f.Content):
		return fmt.Errorf("%s: content is not 64 hex digits: restore this file from git", name)
	case (f.Kind == files.File || f.Kind == files.Listed) && (badMode != nil || f.Size < 0):
		return fmt.Errorf("%s: it needs a mode such as \"0644\", and a size that is not negative", name)
	}
	return nil
}

// readIndex returns fs.ErrNotExist if the folder has none.
func (s *Suite) readIndex(set, dir string) (index fileIndex, err error) {
	name := path.Join(set, dir, indexFile)
	data, err := s.readText(name)
	if err != nil {
		return index, err
	}
	if err = decodeStrict(data, &index); index.Version > formatVersion {
		err = newerFormat(index.Version)
	} else if err == nil && index.Version == 0 {
		err = errors.New("it has no version: restore it from git")
	}
	for i := 0; err == nil && i < len(index.Files); i++ {
		err = index.Files[i].check()
	}
	return index, s.inFile(name, err)
}

func (set *Set) loadFiles() error {
	switch set.Config.Files {
	case "", FilesUnchanged:
		return nil
	case FilesChanged, FilesStored:
	default:
		return set.suite.inFile(path.Join(set.Name, ConfigFile), fmt.Errorf("files is %q, and not %s, %s or %s", set.Config.Files, FilesUnchanged, FilesChanged, FilesStored))
	}
	err := set.loadFolder(FilesDir)
	if errors.Is(err, fs.ErrNotExist) && set.Config.Files == FilesStored {
		return fmt.Errorf("%w: the tests start from the files in %s, so it must be committed whole", err, set.suite.Path(set.Name, FilesDir))
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer set.findEdits()
	if set.suite.exists(path.Join(set.Name, localFilesDir, indexFile)) {
		return set.loadFolder(localFilesDir)
	}
	for _, f := range set.files.local {
		set.Warnings = append(set.Warnings, fmt.Sprintf("%s starts from this machine's %s, not the recording's, which was not committed: %s", set.Name, f.Name, f.Why))
	}
	return nil
}

func (set *Set) loadFolder(dir string) error {
	s := set.suite
	index, err := s.readIndex(set.Name, dir)
	if err != nil {
		return err
	}
	err = onAllCores(len(index.Files), func(i int) (err error) {
		f := &index.Files[i]
		if f.local = dir == localFilesDir; f.Kind != files.File {
			return nil
		}
		name := path.Join(set.Name, dir, f.Content)
		if f.content, err = s.readLimited(name, maxAsset); err == nil && hashOf(f.content) != hashPrefix+f.Content {
			err = s.inFile(name, fmt.Errorf("this copy of %s has changed: restore it from git, or record the set again", f.Name))
		}
		return err
	})
	set.files.stored, set.files.local = append(set.files.stored, index.Files...), append(set.files.local, index.Local...)
	return err
}

// writeFiles replaces a set's stored files, and says what config.yaml must then have if the app changed any.
func (s *Suite) writeFiles(set string, all appFiles) (FileUse, error) {
	committed, local := fileIndex{Version: formatVersion, Local: all.local}, fileIndex{Version: formatVersion}
	for _, f := range all.stored {
		if f.local {
			local.Files = append(local.Files, f)
		} else {
			committed.Files = append(committed.Files, f)
		}
	}
	// Without its attributes, core.autocrlf would rewrite the line ends of a copy.
	err := errors.Join(s.writeFolder(path.Join(set, localFilesDir), IgnoreFile, "*\n", local), s.writeFolder(path.Join(set, FilesDir), ".gitattributes", "* -text\n", committed))
	if len(committed.Files)+len(committed.Local) == 0 {
		return FilesChanged, err
	}
	return FilesStored, err
}

func (s *Suite) writeFolder(dir, gitFile, gitText string, index fileIndex) error {
	if len(index.Files)+len(index.Local) == 0 {
		return s.Remove(dir)
	}
	if err := s.write(path.Join(dir, gitFile), []byte(gitText), quick); err != nil {
		return err
	}
	slices.SortFunc(index.Files, func(a, b storedFile) int { return strings.Compare(string(a.Name), string(b.Name)) })
	inUse := map[string]bool{gitFile: true, indexFile: true}
	for i := range index.Files {
		f := &index.Files[i]
		if f.Kind != files.File {
			continue
		}
		f.Content, f.Size = strings.TrimPrefix(hashOf(f.content), hashPrefix), int64(len(f.content))
		if name := path.Join(dir, f.Content); !s.exists(name) {
			if err := s.write(name, f.content, quick); err != nil {
				return err
			}
		}
		inUse[f.Content] = true
	}
	if err := s.writeYAML(path.Join(dir, indexFile), index, durable); err != nil {
		return err
	}
	present, err := s.list(dir)
	for _, entry := range present {
		if !inUse[entry.Name()] {
			err = errors.Join(err, s.Remove(path.Join(dir, entry.Name())))
		}
	}
	return err
}

// LocalFiles lists what a set's tests need, and a clone will not have from it.
func (s *Suite) LocalFiles(set string) []LocalFile {
	index, _ := s.readIndex(set, FilesDir) // a run says what is wrong with it
	return index.Local
}

// CommittedFiles lists the app's files whose content goes into git with the set.
func (set *Set) CommittedFiles() (entries []files.Entry) {
	for _, f := range set.files.stored {
		if f.Kind == files.File && !f.local {
			entries = append(entries, f.entry())
		}
	}
	return entries
}

// joined adds what a later recording has of other files, for the tests that come from it.
func (a appFiles) joined(later appFiles) appFiles {
	a.stored = slices.Clone(a.stored)
	at := map[text]int{}
	for i, f := range a.stored {
		at[f.Name] = i
	}
	for _, f := range later.stored {
		if i, known := at[f.Name]; !known {
			a.stored = append(a.stored, f)
		} else {
			a.stored[i].Known = sortedSet(slices.Concat(a.stored[i].Known, f.Known))
		}
	}
	for _, f := range later.local {
		if _, known := at[f.Name]; !known {
			a.local = append(slices.Clip(a.local), f)
		}
	}
	return a
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
