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
	Writing    How = iota // opened, to write anywhere in it
	Appending             // opened, to write at its end
	Replacing             // emptied, made, removed or renamed
	Reserving             // made with a name that must be new, as a temporary file is
	ChangeMode            // its permissions
	Touching              // its times, owner or the like
)

// Tracker follows what an app does to its files. It is safe for concurrent use.
type Tracker struct {
	site      Site
	filter    Filter
	disk      Disk
	recording bool

	mu        sync.Mutex
	serving   bool
	wrote     bool
	files     map[string]*file // by path
	active    []*file          // those that may change without a word from the tap
	pruneAt   int
	built     map[string]bool // by name
	generated map[string]bool // what the app made in the temporary folder, by path
	layouts   sqlite.Layouts
	pending   pending
	originals originals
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
		files: map[string]*file{}, built: map[string]bool{}, generated: map[string]bool{},
		originals: originals{read: map[string]access{}, taken: map[string]Kind{}, needed: map[string]bool{}},
	}
}

// Close frees its memory.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.layouts.Close()
	t.layouts = sqlite.Layouts{}
}

// Ignores reports whether writes to a path count for nothing.
func (t *Tracker) Ignores(path string) bool { return t.filter.Ignores(t.site.Roots.Name(path)) }

// Changing is told before the process with the given arguments changes a file.
func (t *Tracker) Changing(path string, how How, argv func() []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wrote = true
	if database, ok := sqlite.Owner(path); ok && (t.files[database] != nil || isDatabase(t.disk.Real(database))) {
		path, how = database, Writing
	}
	f := t.files[path]
	if f == nil {
		if f = t.follow(path, how, argv); f == nil {
			return
		}
	}
	f.note(how)
	if !f.active {
		f.active, t.active = true, append(t.active, f)
	}
}

// follow begins to follow a file, unless its changes do not count.
func (t *Tracker) follow(path string, how How, argv func() []string) *file {
	name := t.site.Roots.Name(path)
	root, _ := t.site.Roots.of(path)
	keep := t.recording && !root.Fresh && !t.built[name]
	switch generated := t.isGenerated(path, how); {
	case generated || t.filter.Ignores(name):
		if keep && !isCode(name) && !t.isBuild(name, path, how, argv) {
			t.keepTransient(name, path, generated)
		}
		return nil
	case t.isBuild(name, path, how, argv):
		t.built[name] = true
		return nil
	}
	f := &file{path: path, name: name, appendOnly: true}
	f.begin(t.disk.Real(path), t.disk.Real(path+"-wal"))
	if t.files[path] = f; keep {
		t.originals.add(t.entryAt(name, path, Opened))
		t.keepFolder(filepath.Dir(path))
	}
	return f
}

// isGenerated reports whether a path is in something that the app made in the temporary folder under a name of its own invention.
func (t *Tracker) isGenerated(file string, how How) bool {
	for _, temp := range []string{t.site.temp, "/tmp", "/var/tmp"} {
		rest, ok := Within(file, temp)
		if !ok {
			continue
		}
		first, _, _ := strings.Cut(rest, "/")
		top := path.Join(temp, first)
		if top == file && (how == Reserving || strings.ContainsAny(first, "0123456789") && !isDatabaseName(first)) {
			if _, err := os.Lstat(t.disk.Real(top)); err != nil {
				t.generated[top] = true
			}
		}
		if t.generated[top] {
			return true
		}
	}
	return false
}

func (t *Tracker) isBuild(name, file string, how How, argv func() []string) bool {
	if t.serving || how == Appending || isDatabaseName(name) || isDatabase(t.disk.Real(file)) || t.filter.Includes(name) {
		return false
	}
	return t.built[name] || isCode(name) || InProject(name) && buildFolders.Match(name) || t.site.inCache(file) || isBuildTool(argv())
}

// Mapping is told before the app maps a file that it has open for writing. What it then writes leaves no stamp.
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

// Sample looks for changes.
func (t *Tracker) Sample(q Query) Sample {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range q.Taken {
		if s, ok := t.pending.byID[id]; ok {
			t.pending.drop(s)
		}
	}
	sample := Sample{Wrote: t.wrote}
	for _, f := range t.active {
		changed, busy := f.sample(t)
		if sample.Busy = sample.Busy || busy; changed && !f.changed && t.originals.taken[f.name] != "" {
			f.changed, sample.Changed = true, append(sample.Changed, f.name)
		}
	}
	for s, c := range t.pending.effects {
		if c.folder != "" && len(t.disk.Names(c.folder)) > 0 { // what is in it implies its making
			t.pending.drop(s)
		}
	}
	t.serving = t.serving || q.Serving
	t.prune()
	t.keepReads(q.Folders)
	sample.Effects = t.pending.list()
	sample.Entries, t.originals.fresh = t.originals.fresh, nil
	return sample
}

// prune stops looking at the files that nobody has open, so that a sample's cost does not grow with the run.
func (t *Tracker) prune() {
	// The change that the tap told of may not have been made yet.
	const fewest, lag = 32, 200 * time.Millisecond
	if len(t.active) < max(t.pruneAt, fewest) {
		return
	}
	open := t.disk.Open()
	t.active = slices.DeleteFunc(t.active, func(f *file) bool {
		// It may have been written, and closed, since it was last looked at.
		f.active = open[t.disk.Real(f.path)] || f.awaited && time.Since(f.told) < lag || f.unsettled || f.stamps != t.stampsOf(f)
		return !f.active
	})
	t.pruneAt = 2 * len(t.active)
}
