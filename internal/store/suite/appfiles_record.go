package suite

import (
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
	"provenflow/internal/model/sensitive"
)

// originalsFile holds the app's files, unmasked, until KeepFiles has chosen and masked those that the set keeps.
const originalsFile = stagedPrefix + "files"

// The most that a set keeps of the app's files: in git, and in all.
const (
	MaxCommittedFiles = 50 << 20
	maxStoredFiles    = 1 << 30
)

// Originals keeps safe from a crash how the app's files were before it changed them.
type Originals struct {
	spool // of a files.Sample for each that held anything to keep
	size  int
}

// Originals returns an empty one. known are the environment's secrets.
func (w *Writer) Originals(known []sensitive.Secret) *Originals {
	return &Originals{spool: spool{suite: w.suite, name: path.Join(w.Set, originalsFile), head: spoolHead{formatVersion, known}}}
}

// Add keeps what a sample says of the files as they were.
func (o *Originals) Add(sample files.Sample) error {
	if len(sample.Entries)+len(sample.Changed) == 0 && (o.file != nil || !sample.Wrote) {
		return nil
	}
	for i, e := range sample.Entries {
		if o.size+len(e.Content) > maxStoredFiles {
			sample.Entries[i].Kind, sample.Entries[i].Content = files.OnDisk, nil
		}
		o.size += len(sample.Entries[i].Content)
	}
	return o.add(files.Sample{Entries: sample.Entries, Changed: sample.Changed})
}

// readOriginals merges the samples into one entry for each name.
func (s *Suite) readOriginals(name string) (entries map[string]files.Entry, known []sensitive.Secret, err error) {
	entries = map[string]files.Entry{}
	err = s.readSpool(name, formatVersion, func(head spoolHead, samples *gob.Decoder, _ io.Reader) error {
		var sample files.Sample
		known = head.Known
		if err := samples.Decode(&sample); err != nil {
			return err
		}
		for _, e := range sample.Entries {
			if was := entries[e.Name]; e.Use < was.Use && e.Kind == files.Listing {
				e.Use = was.Use
			} else if was.Kind == files.Listing && e.Kind == files.Folder {
				e.Kind = was.Kind
			}
			entries[e.Name] = e
		}
		for _, name := range sample.Changed {
			e := entries[name]
			e.Use = files.Changed
			entries[name] = e
		}
		return nil
	})
	return entries, known, err
}

// FileMasker finds the secrets in an app's files. It returns the swap that hides them, and what then saves
// those that were used. It sees all the files before any is masked, as one may repeat what another names.
type FileMasker func(w *Writer, known []sensitive.Secret, entries []files.Entry) (hiding Swap, save func() error)

// KeepFiles makes a recording's stored files of its originals.
func (s *Suite) KeepFiles(set string, masker FileMasker) error {
	name := path.Join(set, originalsFile)
	if !s.exists(name) {
		return nil
	}
	entries, known, err := s.readOriginals(name)
	if err != nil {
		return err
	}
	kept := s.chooseFiles(entries)
	if err = s.maskFiles(set, &kept, known, masker); err != nil {
		return err
	}
	kept.limit()
	use, err := s.writeFiles(set, kept)
	if err == nil {
		err = s.UpdateConfig(set, func(c *Config) { c.Files = use })
	}
	if err != nil {
		return err
	}
	return s.Remove(name)
}

// chooseFiles says which files a set keeps, and which of those stay out of git.
func (s *Suite) chooseFiles(entries map[string]files.Entry) (kept appFiles) {
	filter, checkout := s.FileRules.Filter(""), git.In(s.Env)
	names := slices.Sorted(maps.Keys(entries))
	inProject := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !files.InProject(name) || entries[name].Use == files.Transient })
	ignored, tracked := checkout.Ignored(inProject), checkout.Tracked(inProject)
	for _, name := range names {
		e, outside := entries[name], !files.InProject(name) && !filter.Includes(name)
		f := storedOf(e)
		switch unchanged := e.Use == files.Read || e.Use == files.Opened; {
		case wasInsideNothing(name, entries):
			continue
		case unchanged && tracked[name], e.Use == files.Opened && !ignored[name] && !filter.Includes(name) && !outside:
			if f = storedOf(files.Entry{Name: name, Kind: files.OnDisk}); entries[path.Dir(name)].Kind != files.Listing {
				continue
			}
		case e.Use == files.Opened && e.Kind == files.Absent: // it came and went
			continue
		case e.Use == files.Transient:
			f.local = true
		case e.Kind == files.OnDisk && e.Size > 0:
			kept.local = append(kept.local, LocalFile{f.Name, fmt.Sprintf("it is unreadable, or a set keeps at most %d MiB of one file and %d MiB in all", files.MaxFile>>20, maxStoredFiles>>20)})
		case e.Kind == files.File && files.IsPrivate(name):
			kept.keepLocal(&f, "it holds keys or settings, so CI must supply its own")
		case outside && (e.Kind == files.File || e.Kind == files.Link):
			kept.keepLocal(&f, "it is outside the project; to commit it, list it under files.include in keploy.yml and record again")
		case files.InProject(name) && (!ignored[name] || tracked[name]):
			f.Known, f.Tracked = s.statesOf(e, tracked[name]), tracked[name]
		}
		kept.stored = append(kept.stored, f)
	}
	return kept
}

// wasInsideNothing reports whether a folder above a name was not there yet, which says it all.
func wasInsideNothing(name string, entries map[string]files.Entry) bool {
	for folder := path.Dir(name); folder != path.Dir(folder); folder = path.Dir(folder) {
		if e := entries[folder]; e.Kind == files.Absent && e.Use != files.Opened && (e.Use != files.Transient || entries[name].Use == files.Transient) {
			return true
		}
	}
	return false
}

func (a *appFiles) keepLocal(f *storedFile, why string) {
	if !f.local {
		f.local, a.local = true, append(a.local, LocalFile{f.Name, why})
	}
}

// limit keeps the largest files out of git until the rest fit.
func (a *appFiles) limit() {
	slices.SortStableFunc(a.stored, func(a, b storedFile) int { return len(a.content) - len(b.content) })
	size := 0
	for i := range a.stored {
		if f := &a.stored[i]; !f.local {
			if size += len(f.content); size > MaxCommittedFiles {
				a.keepLocal(f, fmt.Sprintf("a set commits at most %d MiB of the app's files; record with less data", MaxCommittedFiles>>20))
			}
		}
	}
}

func (s *Suite) maskFiles(set string, kept *appFiles, known []sensitive.Secret, masker FileMasker) error {
	w, onFile, err := s.resumeSecrets(set)
	if err != nil {
		return err
	}
	var entries []files.Entry
	for _, f := range kept.stored {
		if !files.IsPrivate(string(f.Name)) {
			entries = append(entries, f.entry())
		}
	}
	hiding, save := masker(w, append(onFile, known...), entries)
	for i := range kept.stored {
		f := &kept.stored[i]
		// A session's file may be named after its token.
		if f.Name, f.To = text(hiding.Text(string(f.Name))), text(hiding.Text(string(f.To))); f.Kind != files.File || files.IsPrivate(string(f.Name)) {
			continue
		}
		if content, err := files.Swap(f.entry(), hiding.Call); err != nil {
			kept.keepLocal(f, "its secrets cannot be masked: "+err.Error())
		} else {
			f.content = content
		}
	}
	for i, f := range kept.local {
		kept.local[i].Name = text(hiding.Text(string(f.Name)))
	}
	return save()
}
