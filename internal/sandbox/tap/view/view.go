//go:build linux && (amd64 || arm64)

// Package view answers an app's calls on files, so that in a replay it changes only copies.
//
// It is an overlay file system in user space; a real one would be cheaper, but needs a user namespace.
// The copies are in a private folder, the upper layer, which has the shape of the disk's tree. A path
// is shadowed once the upper layer alone says what is there: a changed file, a new one or nothing.
//
// A trapped call (calls.go) has its names resolved (resolve.go). If it changes nothing and meets no
// shadowed path, it runs as it is. Otherwise what it changes is copied up (change.go, upper.go), and
// we make the call on the upper layer and pass back the result (execute.go).
//
// A first recording has no upper layer: calls are only reported to the files.Tracker.
package view

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/host/proc"
)

// View is the files of one start of the app.
type View struct {
	Tracker *files.Tracker

	site     files.Site
	upper    string                  // empty if the app has the real files, or may change none
	watching bool                    // reads are reported too, as a recording keeps what was read
	sorted   bool                    // folders list in order of name
	abort    func(path string) error // if set, it ends the app before its first change

	mu   sync.RWMutex
	root *node

	folders  sync.Map // the folders on the disk that paths have led through: by path, a link's target or ""
	listings listings
	clock    fileClock
}

// node is a path that is shadowed, or a folder on the disk that has shadowed paths below it.
type node struct {
	shadowed bool
	writable bool // the recorded app could change the folder, whoever owns it here
	kids     map[string]*node
}

func (n *node) kid(name string) *node {
	if n == nil || n.shadowed {
		return n
	}
	return n.kids[name]
}

// New returns the view of a recording, or of a replay, which must be closed. With spec.ReadOnly, abort is called in place of a change, to end the app.
func New(e env.Env, spec files.Spec, replay bool, abort func(path string) error) (*View, error) {
	v := &View{site: files.SiteOf(e, spec.Roots), watching: !replay, sorted: !spec.Unchecked, root: &node{}}
	v.Tracker = files.NewTracker(v.site, spec.Rules, !replay, v)
	if !replay && !spec.Copies {
		return v, nil
	}
	if replay && spec.ReadOnly {
		v.abort = abort
		return v, nil
	}
	upper, err := os.MkdirTemp(cmp.Or(spec.Scratch, e.TempDir()), "keploy-files-")
	if err == nil {
		v.upper, err = filepath.EvalSymlinks(upper)
	}
	if err == nil && os.Geteuid() == 0 {
		err = os.Chmod(upper, 0o711) // the app may become another user
	}
	if err == nil {
		err = v.restore(spec.Stored)
	}
	if err != nil {
		Remove(upper)
		return nil, fmt.Errorf("cannot make the replay's own copy of the app's files (TMPDIR chooses where): %w", err)
	}
	return v, nil
}

// Folder is the upper layer, if there is one.
func (v *View) Folder() string { return v.upper }

// Close removes the copies.
func (v *View) Close() error {
	v.Tracker.Close()
	Remove(v.upper)
	return nil
}

// Remove removes an upper layer, also where the app has made a folder read-only.
func Remove(upper string) {
	if upper == "" || !errors.Is(os.RemoveAll(upper), fs.ErrPermission) {
		return
	}
	_ = filepath.WalkDir(upper, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(upper)
}

// find returns a path's node, which is that of a shadowed folder for all below it. The lock must be held.
func (v *View) find(path string) *node {
	n := v.root
	for name := range strings.FieldsFuncSeq(path, isSlash) {
		if n = n.kid(name); n == nil || n.shadowed {
			break
		}
	}
	return n
}

func isSlash(r rune) bool { return r == '/' }

func (v *View) isShadowed(path string) bool {
	n := v.find(path)
	return n != nil && n.shadowed
}

// realLocked is where the file is that the app sees at a path with no link in it. The lock must be held.
func (v *View) realLocked(path string) string {
	if v.isShadowed(path) {
		return v.upper + path
	}
	return path
}

// Real implements files.Disk.
func (v *View) Real(path string) string {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.realLocked(path)
}

// AppPath is the inverse of Real: the path by which the app knows what the kernel calls real.
func (v *View) AppPath(real string) (path string, inUpper bool) {
	if rest, ok := files.Within(real, v.upper); ok && v.upper != "" {
		return "/" + rest, true
	}
	return real, false
}

// Open implements files.Disk, for all the processes that we started. What another app has open only costs a look.
func (*View) Open() map[string]bool {
	open := map[string]bool{}
	for _, pid := range proc.Descendants(os.Getpid()) {
		folder := fmt.Sprintf("/proc/%d/", pid)
		descriptors, _ := os.ReadDir(folder + "fd")
		for _, fd := range descriptors {
			target, _ := os.Readlink(folder + "fd/" + fd.Name())
			open[target] = true
		}
		maps, _ := os.ReadFile(folder + "maps")
		for line := range strings.Lines(string(maps)) {
			if at := strings.Index(line, " /"); at >= 0 && strings.Contains(line, " rw-s ") {
				open[strings.TrimSpace(line[at:])] = true
			}
		}
	}
	return open
}
