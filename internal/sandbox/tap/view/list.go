//go:build linux && (amd64 || arm64)

package view

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// A folder is listed by us where it has shadowed paths, and also so that it is in order of name:
// the disk's own order is another in each clone.

// dirent is a struct linux_dirent64.
type dirent []byte

const (
	direntOffset = 8
	direntLength = 16
	direntName   = 19
)

func (d dirent) name() []byte {
	name, _, _ := bytes.Cut(d[direntName:], []byte{0})
	return name
}

// listings holds what is left of each listing that took more than one call. The folder's
// position says which, so that rewinding and duplicated descriptors work as ever.
type listings struct {
	mu   sync.Mutex
	rest map[int64][]dirent
	last int64
}

// Our positions lie where no file system has its own.
const (
	listingEnd   = 1 << 30
	listingLimit = 1<<31 - 1
)

func (l *listings) put(rest []dirent) (position int64) {
	if len(rest) == 0 {
		return listingEnd
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rest == nil {
		l.rest = map[int64][]dirent{}
	}
	l.last = l.last%(listingLimit-listingEnd-1) + 1
	l.rest[listingEnd+l.last] = rest
	return listingEnd + l.last
}

func (l *listings) take(position int64) []dirent {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.rest, position)
	return l.rest[position]
}

func (v *View) list(call *seccomp.Call) (seccomp.Result, error) {
	p, err := v.descriptor(call, call.Int(0))
	if err != nil || p.nameless {
		return seccomp.Continue, nil
	}
	if v.watching {
		v.Tracker.Reading(p.path, true)
	}
	v.mu.RLock()
	n := v.find(p.path)
	v.mu.RUnlock()
	if n == nil && (!v.sorted || v.site.PassesThrough(p.path, call.Argv)) {
		return seccomp.Continue, nil
	}
	fd, err := call.Borrow(call.Int(0))
	if err != nil {
		return seccomp.Continue, nil
	}
	defer unix.Close(fd)
	var entries []dirent
	switch position, _ := unix.Seek(fd, 0, io.SeekCurrent); {
	case position >= listingEnd && position < listingLimit:
		entries = v.listings.take(position)
	case position != 0:
		return seccomp.Continue, nil // the kernel began it
	case n == nil:
		if _, err := unix.Seek(fd, listingEnd, io.SeekStart); err != nil { // as on some network file systems
			_, _ = unix.Seek(fd, 0, io.SeekStart)
			return seccomp.Continue, nil
		}
		_, _ = unix.Seek(fd, 0, io.SeekStart)
		entries, err = readDirents(fd)
		entries = v.ordered(entries)
	default:
		entries, err = v.merged(p.path)
	}
	if err != nil {
		return seccomp.Continue, err
	}
	return v.deliver(call, fd, entries)
}

func (v *View) ordered(entries []dirent) []dirent {
	if v.sorted {
		slices.SortFunc(entries, func(a, b dirent) int { return bytes.Compare(a.name(), b.name()) })
	}
	return entries
}

func (v *View) merged(folder string) ([]dirent, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	n := v.find(folder)
	if n == nil {
		return readFolder(folder)
	}
	copies, err := readFolder(v.upper + folder)
	if err != nil || n.shadowed {
		return v.ordered(copies), err
	}
	onDisk, err := readFolder(folder)
	isShadowed := func(d dirent) bool { return n.kids[string(d.name())] != nil && n.kids[string(d.name())].shadowed }
	return v.ordered(append(slices.DeleteFunc(onDisk, isShadowed), slices.DeleteFunc(copies, func(d dirent) bool { return !isShadowed(d) })...)), err
}

// Names implements files.Disk.
func (v *View) Names(folder string) (names []string) {
	entries, _ := v.merged(folder)
	for _, d := range entries {
		if name := string(d.name()); name != "." && name != ".." {
			names = append(names, name)
		}
	}
	return names
}

func readFolder(folder string) ([]dirent, error) {
	fd, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return readDirents(fd)
}

func readDirents(fd int) (entries []dirent, err error) {
	for buf := make([]byte, 8<<10); ; {
		n, err := unix.Getdents(fd, buf)
		if n <= 0 {
			return entries, err
		}
		for rest := bytes.Clone(buf[:n]); len(rest) > 0; {
			length := binary.NativeEndian.Uint16(rest[direntLength:])
			entries, rest = append(entries, rest[:length]), rest[length:]
		}
	}
}

// deliver gives the caller the entries that fit its buffer.
func (v *View) deliver(call *seccomp.Call, fd int, entries []dirent) (seccomp.Result, error) {
	fit, size := 0, 0
	for ; fit < len(entries) && size+len(entries[fit]) <= int(uint32(call.Args[2])); fit++ {
		size += len(entries[fit])
	}
	position := v.listings.put(entries[fit:])
	if _, err := unix.Seek(fd, position, io.SeekStart); err != nil {
		return seccomp.Continue, err
	}
	if fit == 0 && len(entries) > 0 {
		return seccomp.Continue, unix.EINVAL
	}
	out := make([]byte, 0, size)
	for _, d := range entries[:fit] {
		binary.NativeEndian.PutUint64(d[direntOffset:], uint64(position))
		out = append(out, d...)
	}
	return seccomp.Return(size), call.Write(call.Args[1], out)
}
