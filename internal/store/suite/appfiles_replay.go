package suite

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
)

// FileSpec says how a replay in a project folder and a home folder treats the app's files.
// Its copies name those folders, and hold the real values that the set's tests do.
func (set *Set) FileSpec(folder, home string) (files.Spec, error) {
	spec := files.Spec{Rules: set.suite.FileRules, Unchecked: set.Config.Files == "", ReadOnly: !set.WritesFiles && set.Config.Files != FilesChanged && set.Config.Files != FilesStored}
	var err error
	if set.restored == nil && len(set.revealed) > 0 {
		set.restored, err = set.revealFiles(set.suite.Masking.Revealing(set.revealed))
	} else if set.restored == nil {
		set.restored, err = set.revealFiles(nil)
	}
	moved := set.Moved(folder, home)
	for _, e := range set.restored {
		e.Content = files.Relocate(e, moved)
		spec.Stored = append(spec.Stored, e)
	}
	return spec, err
}

// revealFiles passes the copies through swap, if there is one.
func (set *Set) revealFiles(swap Swap) (entries []files.Entry, err error) {
	for _, f := range set.files.stored {
		e := f.entry()
		if swap != nil {
			f.Name, f.To = text(swap.Text(e.Name)), text(swap.Text(string(f.To)))
			e = f.entry()
		}
		if set.files.edited[e.Name] {
			e = files.Entry{Name: e.Name, Kind: files.OnDisk}
		} else if swap != nil && e.Kind == files.File {
			if e.Content, err = files.Swap(e, swap.Call); err != nil && !f.local {
				return nil, fmt.Errorf("the real secrets cannot be put into the copy of %s: %w", e.Name, err)
			} else if err != nil { // it was never masked
				e.Content = f.content
			}
		}
		entries = append(entries, e)
	}
	return append(entries, set.files.added...), nil
}

// stateOf is how storedFile.Known writes a file's state.
func stateOf(content []byte, mode fs.FileMode) string {
	const digits = 16
	state := strings.TrimPrefix(HashText(content), hashPrefix)[:digits]
	if mode&0o100 != 0 { // all that git keeps of a mode
		state += "+x"
	}
	return state
}

func stateOnDisk(name string) string {
	if target, err := os.Readlink(name); err == nil {
		return stateOf([]byte(target), 0)
	}
	info, err := os.Stat(name)
	if err != nil {
		return string(files.Absent)
	}
	content, _ := readPlain(os.OpenFile, name, maxAsset) // a folder has none
	return stateOf(content, info.Mode())
}

// statesOf is a file before its recording, after it, and in git at the time.
func (s *Suite) statesOf(e files.Entry, tracked bool) []string {
	if e.Kind != files.File && e.Kind != files.Link && e.Kind != files.Absent {
		return nil
	}
	states := []string{stateOf(e.Content, e.Mode), stateOnDisk(s.Env.Abs(e.Name))}
	if e.Kind == files.Absent {
		states[0] = string(files.Absent)
	}
	if tracked {
		if staged, err := git.In(s.Env).Staged(e.Name); err == nil {
			states = append(states, stateOf(staged, e.Mode))
		}
	}
	return sortedSet(states)
}

// findEdits finds the stored files that git tracks and that someone has edited since, which
// must then come from the disk, and the tracked files that a stored listing would hide.
func (set *Set) findEdits() {
	var names []string
	stored := map[string]storedFile{}
	for _, f := range set.files.stored {
		if name := string(f.Name); files.InProject(name) && f.Kind != files.Folder {
			names, stored[name] = append(names, name), f
		}
	}
	tracked := git.In(set.suite.Env).Tracked(names)
	set.files.edited = map[string]bool{}
	var elsewhere map[text][]string
	for _, name := range names {
		f := stored[name]
		if f.Kind == files.Listing || f.Kind == files.OnDisk || !tracked[name] && !f.Tracked {
			continue
		}
		state := stateOnDisk(set.suite.Env.Abs(name))
		if slices.Contains(f.Known, state) || !tracked[name] && git.In(set.suite.Env).Ignored([]string{name})[name] {
			continue
		}
		if elsewhere == nil {
			elsewhere = set.suite.knownStates()
		}
		if !slices.Contains(elsewhere[f.Name], state) {
			set.files.edited[name] = true
			set.Warnings = append(set.Warnings, fmt.Sprintf("%s starts from %s as it is now, not as recorded: git tracks it, and it has been edited since", set.Name, name))
		}
	}
	for name := range tracked {
		if _, known := stored[name]; !known {
			set.files.added = append(set.files.added, files.Entry{Name: name, Kind: files.OnDisk})
		}
	}
}

// knownStates is what every set knows, as a later recording changes the same files again.
func (s *Suite) knownStates() map[text][]string {
	known := map[text][]string{}
	sets, _ := s.SetNames()
	for _, set := range sets {
		index, _ := s.readIndex(set, FilesDir)
		for _, f := range index.Files {
			known[f.Name] = append(known[f.Name], f.Known...)
		}
	}
	return known
}

// Migrated lists the stored databases whose twin on the disk has a definition that the recording never saw.
func (set *Set) Migrated() (names []string) {
	for _, f := range set.files.stored {
		if name := string(f.Name); f.Kind == files.File && !set.files.edited[name] && files.HasNewSchema(set.suite.Env, f.entry(), set.Mocks()) {
			names = append(names, name)
		}
	}
	return names
}
