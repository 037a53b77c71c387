//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// All of this file is called with the lock held for writing.

// mkdirUpper makes a folder of the disk, and those above it, in the upper layer, without shadowing them.
func (v *View) mkdirUpper(folder string) (*node, error) {
	n, at := v.root, v.upper
	for name := range strings.FieldsFuncSeq(folder, isSlash) {
		if n.shadowed {
			break
		}
		if at += "/" + name; n.kids[name] == nil {
			if err := cmp.Or(os.Mkdir(at, 0o755), os.Chmod(at, 0o755)); err != nil {
				return nil, err
			}
			n.put(name, &node{})
		}
		n = n.kids[name]
	}
	return n, nil
}

func (n *node) put(name string, kid *node) {
	if n.kids == nil {
		n.kids = map[string]*node{}
	}
	n.kids[name] = kid
}

// shadow shadows a path. fill, if given, first puts in the upper layer what is to be there.
func (v *View) shadow(file string, fill func(upper string) error) error {
	parent, err := v.mkdirUpper(path.Dir(file))
	if err == nil && fill != nil {
		err = fill(v.upper + file)
	}
	if err == nil && !parent.shadowed {
		parent.put(path.Base(file), &node{shadowed: true})
	}
	return err
}

// mayChange fails as the disk would refuse a change to a file or folder that is not shadowed.
func (v *View) mayChange(file string) error {
	if n := v.find(file); n != nil && (n.shadowed || n.writable) {
		return nil
	}
	return unix.Faccessat(unix.AT_FDCWD, file, unix.W_OK, unix.AT_EACCESS)
}

// copyUp shadows a path, with all that the app sees there. Without content, a file keeps only its size.
func (v *View) copyUp(file string, content bool) error {
	if v.isShadowed(file) {
		return nil
	}
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return v.shadow(file, nil)
	} else if err != nil {
		return err
	}
	return v.shadow(file, func(upper string) error {
		if err := v.duplicate(file, upper, info, content); err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		_ = os.Lchown(upper, int(stat.Uid), int(stat.Gid)) // only root can, and only root needs to
		if info.Mode()&fs.ModeSymlink != 0 {
			return nil
		}
		return cmp.Or(unix.Chmod(upper, stat.Mode&0o7777), os.Chtimes(upper, info.ModTime(), info.ModTime()))
	})
}

// duplicate makes a file's copy. For a folder it copies up all that is inside.
func (v *View) duplicate(file, upper string, info fs.FileInfo, content bool) error {
	switch mode := info.Mode(); {
	case mode.IsDir():
		_, err := v.mkdirUpper(file)
		inside, readErr := os.ReadDir(file)
		for i := 0; err == nil && i < len(inside); i++ {
			err = v.copyUp(path.Join(file, inside[i].Name()), content)
		}
		return cmp.Or(err, readErr)
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return cmp.Or(err, os.Symlink(target, upper))
	case !mode.IsRegular():
		return unix.Mknod(upper, info.Sys().(*syscall.Stat_t).Mode, 0)
	case !content:
		return writeFile(upper, func(out *os.File) error { return out.Truncate(info.Size()) })
	}
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	return writeFile(upper, func(out *os.File) error {
		_, err := io.Copy(out, in)
		return err
	})
}

func writeFile(name string, fill func(*os.File) error) error {
	// A child that we forked now would hold the file open for writing, and the app could not run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(out), out.Close()); err != nil {
		os.Remove(name)
	}
	return err
}

// whiteout shadows a path, with nothing there.
func (v *View) whiteout(file string) error { return v.shadow(file, os.RemoveAll) }

// isEmpty reports whether the app sees nothing in a folder that is not shadowed.
func (v *View) isEmpty(folder string) bool {
	onDisk, _ := os.ReadDir(folder)
	for _, entry := range onDisk {
		if !v.isShadowed(path.Join(folder, entry.Name())) {
			return false
		}
	}
	copies, _ := os.ReadDir(v.upper + folder)
	return len(copies) == 0
}
