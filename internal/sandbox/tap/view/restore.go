//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"provenflow/internal/host/files"
	"provenflow/internal/host/files/sqlite"
)

// restore has the app see the files as they were when its recording began.
func (v *View) restore(stored []files.Entry) error {
	var paths []string
	sorted := slices.SortedStableFunc(slices.Values(stored), func(a, b files.Entry) int { return strings.Compare(a.Name, b.Name) })
	stored, named := nil, map[string]bool{}
	for _, e := range sorted {
		for _, file := range v.site.Roots.Paths(e.Name) {
			stored, paths = append(stored, e), append(paths, file)
		}
	}
	for i, e := range stored {
		file := paths[i]
		if paths[i] = ""; v.site.PassesThrough(file, func() []string { return nil }) {
			continue
		}
		// A link in this checkout, or one that was just restored, may lead elsewhere.
		folder, err := v.ensureFolder(path.Dir(file), e.Kind != files.Absent)
		if paths[i] = path.Join(folder, path.Base(file)); err == nil && folder != "" {
			err = v.restoreEntry(paths[i], e)
		}
		named[paths[i]] = true
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	// A folder that the app listed holds nothing but what it held then.
	for i, e := range stored {
		if e.Kind != files.Listing || paths[i] == "" || v.isShadowed(paths[i]) {
			continue
		}
		onDisk, _ := os.ReadDir(paths[i])
		for _, entry := range onDisk {
			if file := path.Join(paths[i], entry.Name()); !named[file] && v.find(file) == nil {
				if err := v.whiteout(file); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// ensureFolder returns a folder's path with no link in it, or "" if it is not there and is not to be made.
func (v *View) ensureFolder(folder string, create bool) (string, error) {
	if folder == "/" {
		return folder, nil
	}
	parent, err := v.ensureFolder(path.Dir(folder), create)
	if err != nil || parent == "" {
		return "", err
	}
	p := location{path: parent}
	if err := v.walk(&p, os.Getpid(), path.Base(folder), true); err == nil {
		if info, err := os.Stat(v.realLocked(p.path)); err == nil && info.IsDir() {
			return cmp.Or(p.path, "/"), nil
		}
	}
	if !create {
		return "", nil
	}
	folder = path.Join(parent, path.Base(folder))
	return folder, v.shadow(folder, func(upper string) error {
		return cmp.Or(os.RemoveAll(upper), os.Mkdir(upper, 0o777), ownLike(upper, parent))
	})
}

// ownLike gives a restored file the owner of the folder that it is in, for an app that root starts as another user.
func ownLike(upper, folder string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for ; ; folder = path.Dir(folder) {
		if stat, err := lstat(folder); err == nil {
			return os.Lchown(upper, int(stat.Uid), int(stat.Gid))
		}
	}
}

func (v *View) restoreEntry(file string, e files.Entry) error {
	if e.Kind == files.OnDisk {
		return nil
	}
	if e.Kind == files.Folder || e.Kind == files.Listing {
		folder, err := v.ensureFolder(file, true)
		if err != nil || e.Use < files.Changed {
			return err
		}
		n, err := v.mkdirUpper(folder)
		if err == nil {
			n.writable = true
		}
		return err
	}
	for _, ending := range sqlite.Sidecars { // the disk's would corrupt a restored database
		if _, err := os.Lstat(file + ending); err == nil {
			if err := v.whiteout(file + ending); err != nil {
				return err
			}
		}
	}
	return v.shadow(file, func(upper string) error {
		switch err := os.RemoveAll(upper); {
		case err != nil || e.Kind == files.Absent:
			return err
		case e.Kind == files.Link:
			return os.Symlink(string(e.Content), upper)
		}
		return cmp.Or(writeFile(upper, func(out *os.File) error {
			if e.Kind == files.Listed {
				return out.Truncate(e.Size)
			}
			_, err := out.Write(e.Content)
			return err
		}), ownLike(upper, file), os.Chmod(upper, e.Mode), os.Chtimes(upper, e.Time, e.Time))
	})
}
