//go:build linux && (amd64 || arm64)

package view

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/tap/seccomp"
)

// action is what a call does to the file that it names.
type action int

const (
	reads  action = iota
	enters        // or runs, which only the caller itself can do
	opens
	creates // or fails, if the file is there
	removes
	alters
	renames
	links
)

// arg is the place of an argument, counted from 1 so that 0 is none.
type arg int

func (a arg) of(call *seccomp.Call) uint64 {
	if a == 0 {
		return 0
	}
	return call.Args[a-1]
}

// name is the arguments that name a file. With no path, dir is the file itself; with no dir, the path counts from the working folder.
type name struct{ dir, path arg }

// buffer is an argument that points to other memory than a path.
type buffer struct {
	at      arg
	size    int // if 0, sizeAt gives it; if that is none too, it is a string
	sizeAt  arg
	written bool
}

// signature is a system call on files.
type signature struct {
	action   action
	name, to name
	noFollow bool // a final symbolic link
	flags    arg  // AT_ flags or, if it opens, O_ flags
	mode     arg  // of what it creates
	how      files.How
	buffers  []buffer
}

const (
	statxSize = 256
	twoTimes  = 32
)

var (
	atFolder = name{1, 2}
	byPath   = name{path: 1}
	byFD     = name{dir: 1}

	statSize   = len(seccomp.Bytes(new(unix.Stat_t)))
	statfsSize = len(seccomp.Bytes(new(unix.Statfs_t)))
	getXattr   = []buffer{{at: 2}, {at: 3, sizeAt: 4, written: true}}
	setXattr   = []buffer{{at: 2}, {at: 3, sizeAt: 4}}
	listXattr  = []buffer{{at: 2, sizeAt: 3, written: true}}
)

var signatures = withOlderCalls(map[int]signature{
	unix.SYS_OPENAT:     {action: opens, name: atFolder, flags: 3, mode: 4},
	unix.SYS_NEWFSTATAT: {name: atFolder, flags: 4, buffers: []buffer{{at: 3, size: statSize, written: true}}},
	unix.SYS_STATX:      {name: atFolder, flags: 3, buffers: []buffer{{at: 5, size: statxSize, written: true}}},
	unix.SYS_STATFS:     {name: byPath, buffers: []buffer{{at: 2, size: statfsSize, written: true}}},
	unix.SYS_FACCESSAT:  {name: atFolder},
	unix.SYS_FACCESSAT2: {name: atFolder, flags: 4},
	unix.SYS_READLINKAT: {name: atFolder, noFollow: true, buffers: []buffer{{at: 3, sizeAt: 4, written: true}}},
	unix.SYS_GETXATTR:   {name: byPath, buffers: getXattr},
	unix.SYS_LGETXATTR:  {name: byPath, noFollow: true, buffers: getXattr},
	unix.SYS_LISTXATTR:  {name: byPath, buffers: listXattr},
	unix.SYS_LLISTXATTR: {name: byPath, noFollow: true, buffers: listXattr},

	unix.SYS_CHDIR:    {action: enters, name: byPath},
	unix.SYS_EXECVE:   {action: enters, name: byPath},
	unix.SYS_EXECVEAT: {action: enters, name: atFolder, flags: 5},

	unix.SYS_MKDIRAT:   {action: creates, name: atFolder, noFollow: true, mode: 3},
	unix.SYS_MKNODAT:   {action: creates, name: atFolder, noFollow: true, mode: 3},
	unix.SYS_SYMLINKAT: {action: creates, name: name{2, 3}, noFollow: true, buffers: []buffer{{at: 1}}},
	unix.SYS_UNLINKAT:  {action: removes, name: atFolder, noFollow: true, flags: 3},
	unix.SYS_RENAMEAT:  {action: renames, name: atFolder, to: name{3, 4}, noFollow: true},
	unix.SYS_RENAMEAT2: {action: renames, name: atFolder, to: name{3, 4}, noFollow: true},
	unix.SYS_LINKAT:    {action: links, name: atFolder, to: name{3, 4}, noFollow: true, flags: 5},

	unix.SYS_TRUNCATE:     {action: alters, name: byPath, how: files.Writing},
	unix.SYS_FCHMOD:       {action: alters, name: byFD, how: files.ChangingMode},
	unix.SYS_FCHMODAT:     {action: alters, name: atFolder, how: files.ChangingMode},
	unix.SYS_FCHMODAT2:    {action: alters, name: atFolder, flags: 4, how: files.ChangingMode},
	unix.SYS_FCHOWN:       {action: alters, name: byFD, how: files.Touching},
	unix.SYS_FCHOWNAT:     {action: alters, name: atFolder, flags: 5, how: files.Touching},
	unix.SYS_UTIMENSAT:    {action: alters, name: atFolder, flags: 4, how: files.Touching, buffers: []buffer{{at: 3, size: twoTimes}}},
	unix.SYS_SETXATTR:     {action: alters, name: byPath, how: files.Touching, buffers: setXattr},
	unix.SYS_LSETXATTR:    {action: alters, name: byPath, noFollow: true, how: files.Touching, buffers: setXattr},
	unix.SYS_FSETXATTR:    {action: alters, name: byFD, how: files.Touching, buffers: setXattr},
	unix.SYS_REMOVEXATTR:  {action: alters, name: byPath, how: files.Touching, buffers: []buffer{{at: 2}}},
	unix.SYS_LREMOVEXATTR: {action: alters, name: byPath, noFollow: true, how: files.Touching, buffers: []buffer{{at: 2}}},
	unix.SYS_FREMOVEXATTR: {action: alters, name: byFD, how: files.Touching, buffers: []buffer{{at: 2}}},
})

func withOlderCalls(all map[int]signature) map[int]signature {
	maps.Copy(all, olderCalls)
	return all
}

const (
	writeFlags     = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	sysFileSetattr = 469
)

// Traps says which of the app's calls are trapped.
type Traps int

// What the view is for.
const (
	Watching Traps = iota // the real files
	Copies
	OnlyChanges // for files.Spec.ReadOnly
)

// Rules are the traps that a view needs.
func Rules(traps Traps) (rules seccomp.Rules) {
	// Callers of these newer calls fall back on the older ones.
	for _, nr := range []int{unix.SYS_OPENAT2, unix.SYS_SETXATTRAT, unix.SYS_GETXATTRAT, unix.SYS_LISTXATTRAT, unix.SYS_REMOVEXATTRAT, sysFileSetattr} {
		rules.Add(nr, seccomp.Skip(unix.ENOSYS))
	}
	for _, nr := range slices.Sorted(maps.Keys(signatures)) {
		switch s := signatures[nr]; {
		case traps == OnlyChanges && s.action == opens && s.flags != 0:
			rules.Add(nr, seccomp.Trap, seccomp.Has(int(s.flags-1), writeFlags))
		case traps == OnlyChanges && s.action <= enters:
		case s.action == reads && s.flags != 0: // so libraries spell fstat
			rules.Add(nr, seccomp.Allow, seccomp.Has(int(s.flags-1), unix.AT_EMPTY_PATH))
			fallthrough
		default:
			rules.Add(nr, seccomp.Trap)
		}
	}
	rules.Add(unix.SYS_GETDENTS64, seccomp.Trap)
	if traps != OnlyChanges {
		rules.Add(unix.SYS_MMAP, seccomp.Trap, seccomp.Has(2, unix.PROT_WRITE), seccomp.Has(3, unix.MAP_SHARED))
	}
	if traps != Watching {
		// These set a file's attributes through any descriptor, as chattr does. They are passed over.
		const setVersion, setExtended = 0x40087602, 0x401c5820
		for _, request := range []uint32{unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, setVersion, setExtended} {
			rules.Add(unix.SYS_IOCTL, seccomp.Skip(0), seccomp.Is(1, request))
		}
		rules.Add(unix.SYS_FLOCK, seccomp.Trap, seccomp.Has(1, unix.LOCK_EX))
	}
	if traps == Copies {
		rules.Add(unix.SYS_GETCWD, seccomp.Trap)
		rules.Add(unix.SYS_INOTIFY_ADD_WATCH, seccomp.Trap)
	}
	return rules
}
