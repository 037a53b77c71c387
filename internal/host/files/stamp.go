package files

import (
	"cmp"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// stamp is what lstat says of a file. It changes with each write, unless that comes within one tick of the
// kernel's clock; until that tick is over the file is racy, as git calls it, and its content must be compared.
type stamp struct {
	found    Kind // empty if nothing is there
	mode     fs.FileMode
	size     int64
	modified int64 // mtime, which anyone can set
	changed  int64 // ctime
}

var kinds = map[uint32]Kind{unix.S_IFREG: File, unix.S_IFDIR: Folder, unix.S_IFLNK: Link}

// stamps are those of a file and, if it is a database, of its write-ahead log.
type stamps struct{ main, log stamp }

func stampOf(real string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(real, &stat) != nil {
		return stamp{}
	}
	kind, known := kinds[uint32(stat.Mode)&unix.S_IFMT]
	if !known {
		kind = OnDisk
	}
	return stamp{kind, fs.FileMode(stat.Mode).Perm(), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

const clockTick = 15 * time.Millisecond // a little over the longest that a kernel has, at 100 Hz

// recent reports whether a further write might leave the stamp as it is.
func (s stamp) recent() bool {
	tick := clockTick
	if s.changed%int64(time.Second) == 0 { // the file system keeps whole seconds
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.changed)).Abs() < tick
}

func (s stamp) kind() Kind { return cmp.Or(s.found, Absent) }
