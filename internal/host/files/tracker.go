package files

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"provenflow/internal/host/files/sqlite"
)

// How is the way in which a file is about to be changed.
type How uint8

// The ways to change a file.
const (
	Writing      How = iota // opened, to write anywhere in it
	Appending               // opened, to write at its end
	Replacing               // emptied, made, removed or renamed
	CreatingNew             // made with a name that must be new, as a temporary file is
	ChangingMode            // its permissions
	Touching                // its times, owner or the like
)

// Tracker follows what an app does to its files. It is safe for concurrent use.
type Tracker struct {
	site      Site
	filter    Filter
	disk      Disk
	recording bool

	mu          sync.Mutex
	serving     bool
	wrote       bool
	files       map[string]*file // by path
	active      []*file          // those that each sample looks at, as the app may have them open: writes are not trapped
	pruneAt     int
	buildOutput map[string]bool // by name
	tempNames   map[string]bool // what the app made in the temporary folder, by path
	layouts     sqlite.Layouts
	pending     pending
	originals   originals
}

// Disk is the files as the app sees them.
type Disk interface {
	// Real is where the file is that the app sees at a path.
	Real(path string) string
	Names(folder string) []string
	// Open is the real paths of the files that the app has open.
	Open() map[string]bool
}

// NewTracker returns a Tracker for a recording or a replay.
func NewTracker(site Site, rules Rules, recording bool, disk Disk) *Tracker {
	return &Tracker{
		site: site, filter: rules.Filter(site.Roots.Name(site.temp)), disk: disk, recording: recording,
		files: map[string]*file{}, buildOutput: map[string]bool{}, tempNames: map[string]bool{},
		pending:   pending{effects: map[subject]*change{}},
		originals: originals{read: map[string]access{}, kept: map[string]Kind{}, needed: map[string]bool{}},
	}
}

// Close frees its memory.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.layouts.Close()
	t.layouts = sqlite.Layouts{}
}

// realPaths returns where a file really is, and where its write-ahead log would be if it is a database.
func (t *Tracker) realPaths(path string) (main, log string) {
	return t.disk.Real(path), t.disk.Real(path + "-wal")
}

// Ignores reports whether writes to a path count for nothing.
func (t *Tracker) Ignores(path string) bool { return t.filter.Ignores(t.site.Roots.Name(path)) }

// Changing is told before the process with the given arguments changes a file.
func (t *Tracker) Changing(path string, how How, argv func() []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wrote = true
	if database, ok := sqlite.DatabaseOf(path); ok && (t.files[database] != nil || isDatabase(t.disk.Real(database))) {
		path, how = database, Writing
	}
	f := t.files[path]
	if f == nil {
		if f = t.track(path, how, argv); f == nil {
			return
		}
	}
	f.note(how)
	if !f.active {
		f.active, t.active = true, append(t.active, f)
	}
}

// track begins to compare a file. It returns nil for one whose changes do not count: a temporary or ignored file, or a build's output.
func (t *Tracker) track(path string, how How, argv func() []string) *file {
	name, root := t.site.Roots.locate(path)
	keep := t.recording && !root.Fresh && !t.buildOutput[name]
	switch temporary := t.hasTempName(path, how); {
	case temporary || t.filter.Ignores(name):
		if keep && !isCode(name) && !t.isBuildOutput(name, path, how, argv) {
			t.keepTransient(name, path, temporary)
		}
		return nil
	case t.isBuildOutput(name, path, how, argv):
		t.buildOutput[name] = true
		return nil
	}
	f := &file{path: path, name: name, appendOnly: true}
	f.begin(t.realPaths(path))
	t.files[path] = f
	if keep {
		t.originals.add(t.entryAt(name, path, Opened))
		t.keepFolder(filepath.Dir(path))
	}
	return f
}

// hasTempName reports whether a path is, or is in, something that the app made in a temporary folder under a name
// that will not repeat: one that had to be new, as mkstemp's does, or that holds digits.
func (t *Tracker) hasTempName(file string, how How) bool {
	for _, temp := range tempFolders(t.site.temp) {
		rest, ok := Within(file, temp)
		if !ok {
			continue
		}
		first, _, _ := strings.Cut(rest, "/")
		top := path.Join(temp, first)
		if top == file && (how == CreatingNew || strings.ContainsAny(first, "0123456789") && !isDatabaseName(first)) {
			// In a replay, one that the set does not store was left by an earlier run.
			if _, err := os.Lstat(t.disk.Real(top)); err != nil || !t.recording && t.disk.Real(top) == top {
				t.tempNames[top] = true
			}
		}
		if t.tempNames[top] {
			return true
		}
	}
	return false
}

// isBuildOutput reports whether a write comes from building the app, as go run or npm start may do before the first request.
func (t *Tracker) isBuildOutput(name, file string, how How, argv func() []string) bool {
	if t.serving || how == Appending || isDatabaseName(name) || isDatabase(t.disk.Real(file)) || t.filter.Includes(name) {
		return false
	}
	return t.buildOutput[name] || isCode(name) || InProject(name) && buildFolders.Match(name) || t.site.inCache(file) || isBuildTool(argv())
}

// Mapping is told before the app maps a file that it has open for writing. What it then writes need not change the file's times.
func (t *Tracker) Mapping(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.files[path]; f != nil {
		f.mapped = true
	}
}

// Moving is told before a file or folder is renamed.
func (t *Tracker) Moving(from, to string, argv func() []string) {
	below := []string{""}
	if info, err := os.Lstat(t.disk.Real(from)); err == nil && info.IsDir() && !(t.Ignores(from) && t.Ignores(to)) {
		below = nil
		_ = fs.WalkDir(os.DirFS(t.disk.Real(from)), ".", func(name string, _ fs.DirEntry, _ error) error {
			below = append(below, name)
			return nil
		})
	}
	for _, rest := range below {
		t.Changing(path.Join(from, rest), Replacing, argv)
		t.Changing(path.Join(to, rest), Replacing, argv)
	}
}

// Sample drops the effects that the caller has taken, compares the active files, and returns what is new.
func (t *Tracker) Sample(q Query) Sample {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending.dropTaken(q.Taken)
	sample := Sample{Wrote: t.wrote}
	for _, f := range t.active {
		changed, busy := f.sample(t)
		sample.Busy = sample.Busy || busy
		if changed && !f.changed && t.originals.kept[f.name] != "" {
			f.changed, sample.Changed = true, append(sample.Changed, f.name)
		}
	}
	for s, c := range t.pending.effects {
		if c.folder != "" && len(t.disk.Names(c.folder)) > 0 { // the files in it imply its making
			t.pending.drop(s)
		}
	}
	t.serving = t.serving || q.Serving
	t.prune()
	t.keepReads(q.Folders)
	sample.Effects = t.pending.list()
	sample.Entries, t.originals.unreported = t.originals.unreported, nil
	return sample
}

// prune stops looking at the files that nobody has open, so that a sample's cost does not grow with the run.
func (t *Tracker) prune() {
	const fewest = 32                  // to look at so few costs less than to list the app's open files
	const lag = 200 * time.Millisecond // the tap tells of a change before the app has made it
	if len(t.active) < max(t.pruneAt, fewest) {
		return
	}
	open := t.disk.Open()
	t.active = slices.DeleteFunc(t.active, func(f *file) bool {
		// It may have been written, and closed, since it was last looked at.
		f.active = open[t.disk.Real(f.path)] || f.changeDue && time.Since(f.notified) < lag || f.racy || f.stamps != t.stampsOf(f)
		return !f.active
	})
	t.pruneAt = 2 * len(t.active)
}
