package files

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"provenflow/internal/host/files/sqlite"
)

// originals is what a recording knows of the files as they were before the app changed any.
type originals struct {
	read       map[string]access // by name
	newReads   []string          // the names read since the last sample
	folders    []string          // the names of those in which all that is read is kept
	kept       map[string]Kind   // by name, the entries made so far
	needed     map[string]bool   // by keepFolder
	unreported []Entry           // for the next sample
}

// access is how much of a file the app has looked at.
type access struct {
	path   string
	listed bool
}

func (o *originals) add(e Entry) {
	if e.Use > Transient || o.kept[e.Name] == "" {
		o.kept[e.Name], o.unreported = e.Kind, append(o.unreported, e)
	}
}

// Reading is told, while recording, before the app reads a file, asks about it or lists it.
func (t *Tracker) Reading(path string, listing bool) {
	name, root := t.site.Roots.locate(path)
	if root.Fresh || !InProject(name) && !t.filter.Includes(name) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if before, known := t.originals.read[name]; !known || listing && !before.listed {
		t.originals.read[name], t.originals.newReads = access{path, listing}, append(t.originals.newReads, name)
	}
}

// NeedingFolder is told, while recording, of a folder that the app would have made if it were not there.
func (t *Tracker) NeedingFolder(folder string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if name := t.site.Roots.Name(folder); t.serving && InProject(name) && !t.filter.Ignores(name) {
		t.keepFolder(folder)
	}
}

// keepFolder notes that the app needs a folder to write in, which a clone may lack.
func (t *Tracker) keepFolder(folder string) {
	name, root := t.site.Roots.locate(folder)
	inEveryClone := name == "/" || name == "~" || path.Base(name) == "." || path.Base(name) == ".." || folder == t.site.temp
	if !inEveryClone && !root.Fresh && !t.buildOutput[name] && !t.originals.needed[name] && t.originals.kept[name] != Absent {
		t.originals.needed[name] = true
		t.originals.add(t.entryAt(name, folder, Changed))
	}
}

// keepTransient is for a log, a cache or the like. That it was not there at first is all that a replay needs to know.
func (t *Tracker) keepTransient(name, file string, temporary bool) {
	const shallow = 4 // deeper folders are a cache's own, which it makes as it needs them
	if stampOf(t.disk.Real(file)).kind() == Absent {
		t.originals.add(Entry{Name: name, Kind: Absent})
	}
	if !temporary && strings.Count(name, "/") <= shallow {
		t.keepFolder(path.Dir(file))
	}
}

// keepReads makes entries of what the app has read in the kept folders, to which it adds more.
// That can wait until now, since a file that the app has changed meanwhile has its entry already.
func (t *Tracker) keepReads(more []string) {
	o := &t.originals
	if o.folders = append(o.folders, more...); len(more) > 0 {
		for name := range o.read {
			o.newReads = append(o.newReads, name)
		}
		slices.Sort(o.newReads)
	}
	for _, name := range o.newReads {
		if t.filter.Includes(name) || slices.ContainsFunc(o.folders, func(folder string) bool { return IsWithin(name, folder) }) {
			t.keepRead(name, o.read[name])
		}
	}
	o.newReads = nil
}

// keepRead makes the entry of a file that was read and, for a folder that was listed, one for each name in it.
func (t *Tracker) keepRead(name string, a access) {
	o := &t.originals
	if s := stampOf(t.disk.Real(a.path)); !t.isData(name, a.path) {
		if s.kind() == Folder && t.isData(path.Dir(name), path.Dir(a.path)) && o.kept[name] == "" { // such as an empty cache, which the app may insist on
			o.add(entryOf(name, s, Read))
		}
		return
	}
	if kind := o.kept[name]; kind == "" || kind == Listed {
		o.add(t.entryAt(name, a.path, Read))
	}
	if !a.listed || o.kept[name] != Folder {
		return
	}
	listing := entryOf(name, stampOf(t.disk.Real(a.path)), Read)
	listing.Kind = Listing
	o.add(listing)
	for _, each := range t.disk.Names(a.path) {
		kid, at := path.Join(name, each), path.Join(a.path, each)
		switch s := stampOf(t.disk.Real(at)); {
		case o.kept[kid] != "" || t.isSidecar(kid):
		case s.kind() != Folder && !t.isData(kid, at):
			o.add(Entry{Name: kid, Kind: OnDisk, Use: Read})
		case s.kind() == File:
			e := entryOf(kid, s, Read)
			e.Kind = Listed
			o.add(e)
		default:
			o.add(t.entryAt(kid, at, Read))
		}
	}
}

// isData reports whether a file that the app only reads may be stored. A copy of code would hide a later build.
func (t *Tracker) isData(name, file string) bool {
	if t.isSidecar(name) || t.filter.Ignores(name) || t.buildOutput[name] || buildCaches.Match(name) || IsPrivate(name) {
		return false
	}
	return t.filter.Includes(name) || !isCode(name) && !buildFolders.Match(name) && !isProgram(t.disk.Real(file))
}

func (t *Tracker) isSidecar(name string) bool {
	owner, ok := sqlite.DatabaseOf(name)
	return ok && t.originals.kept[owner] != ""
}

func entryOf(name string, s stamp, use Use) Entry {
	e := Entry{Name: name, Kind: s.kind(), Use: use}
	if e.Kind == File || e.Kind == Folder {
		e.Mode = s.mode.Perm()
	}
	if e.Kind == File {
		e.Size, e.Time = s.size, time.Unix(0, s.modified).UTC()
	}
	return e
}

// entryAt reads a file from the disk. One that cannot be read, or is too large, stays OnDisk.
func (t *Tracker) entryAt(name, file string, use Use) Entry {
	real, log := t.realPaths(file)
	e := entryOf(name, stampOf(real), use)
	var err error
	switch {
	case e.Kind == Link:
		var target string
		target, err = os.Readlink(real)
		e.Content = []byte(target)
	case e.Kind != File:
	case e.Size > MaxFile:
		e.Kind = OnDisk
	case isDatabase(real):
		var image sqlite.Image
		image, err = readImage(real, log, sqlite.Image{})
		e.Content = image.Bytes()
	default:
		e.Content, err = os.ReadFile(real)
	}
	if err != nil {
		e.Kind, e.Content = OnDisk, nil
	}
	return e
}
