package view

import (
	"golang.org/x/sys/unix"

	"provenflow/internal/host/files"
)

var olderCalls = map[int]signature{
	unix.SYS_OPEN:     {action: opens, name: byPath, flags: 2, mode: 3},
	unix.SYS_CREAT:    {action: opens, name: byPath, mode: 2},
	unix.SYS_STAT:     {name: byPath, buffers: []buffer{{at: 2, size: statSize, written: true}}},
	unix.SYS_LSTAT:    {name: byPath, noFollow: true, buffers: []buffer{{at: 2, size: statSize, written: true}}},
	unix.SYS_ACCESS:   {name: byPath},
	unix.SYS_READLINK: {name: byPath, noFollow: true, buffers: []buffer{{at: 2, sizeAt: 3, written: true}}},

	unix.SYS_MKDIR:   {action: creates, name: byPath, noFollow: true, mode: 2},
	unix.SYS_MKNOD:   {action: creates, name: byPath, noFollow: true, mode: 2},
	unix.SYS_SYMLINK: {action: creates, name: name{path: 2}, noFollow: true, buffers: []buffer{{at: 1}}},
	unix.SYS_UNLINK:  {action: removes, name: byPath, noFollow: true},
	unix.SYS_RMDIR:   {action: removes, name: byPath, noFollow: true},
	unix.SYS_RENAME:  {action: renames, name: byPath, to: name{path: 2}, noFollow: true},
	unix.SYS_LINK:    {action: links, name: byPath, to: name{path: 2}, noFollow: true},

	unix.SYS_CHMOD:     {action: alters, name: byPath, how: files.ChangingMode},
	unix.SYS_CHOWN:     {action: alters, name: byPath, how: files.Touching},
	unix.SYS_LCHOWN:    {action: alters, name: byPath, noFollow: true, how: files.Touching},
	unix.SYS_UTIME:     {action: alters, name: byPath, how: files.Touching, buffers: []buffer{{at: 2, size: twoTimes / 2}}},
	unix.SYS_UTIMES:    {action: alters, name: byPath, how: files.Touching, buffers: []buffer{{at: 2, size: twoTimes}}},
	unix.SYS_FUTIMESAT: {action: alters, name: atFolder, how: files.Touching, buffers: []buffer{{at: 3, size: twoTimes}}},
}

const (
	sysMkdir    = unix.SYS_MKDIR
	sysReadlink = unix.SYS_READLINK
	sysRmdir    = unix.SYS_RMDIR
)
