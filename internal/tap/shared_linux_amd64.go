package tap

import "golang.org/x/sys/unix"

var olderChanges = []change{
	{unix.SYS_OPEN, absent, 0, 1, alters},
	{unix.SYS_CREAT, absent, 0, absent, alters},
	{unix.SYS_MKDIR, absent, 0, absent, creates},
	{unix.SYS_MKNOD, absent, 0, absent, creates},
	{unix.SYS_SYMLINK, absent, 1, absent, creates},
	{unix.SYS_LINK, absent, 1, absent, creates},
	{unix.SYS_UNLINK, absent, 0, absent, removes},
	{unix.SYS_RMDIR, absent, 0, absent, removes},
	{unix.SYS_RENAME, absent, 0, absent, removes},
	{unix.SYS_RENAME, absent, 1, absent, alters},
	{unix.SYS_CHMOD, absent, 0, absent, alters},
	{unix.SYS_UTIME, absent, 0, absent, alters},
	{unix.SYS_UTIMES, absent, 0, absent, alters},
}
