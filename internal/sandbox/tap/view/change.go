//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
	"fmt"
	"path"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/tap/seccomp"
)

func lstat(path string) (stat unix.Stat_t, err error) {
	err = unix.Lstat(path, &stat)
	return stat, err
}

// typeOf is a file's S_IF bits, or 0 if it is not there.
func (v *View) typeOf(p place) (uint32, error) {
	p.ending = ""
	stat, err := lstat(v.of(p))
	if err == unix.ENOENT {
		err = nil
	}
	return stat.Mode & unix.S_IFMT, err
}

// change answers a call that may change a file.
func (v *View) change(r *request) (seccomp.Result, error) {
	if r.action == renames || r.action == links {
		if from, to := v.direct(r.Call, r.file), v.direct(r.Call, r.to); from && to {
			return v.perform(r)
		} else if !v.onDisk() && (to || from && !r.file.nameless) {
			return seccomp.Continue, unix.EXDEV // programs then copy
		}
	} else if v.direct(r.Call, r.file) || r.makesFolder() && !r.file.own && v.site.LeadsToCache(r.file.path, r.Argv) {
		return v.perform(r)
	}
	kind, err := v.typeOf(r.file)
	if err == nil {
		err = r.futile(kind)
	}
	if v.watching && err != nil {
		if v.Tracker.Reading(r.file.path, false); err == unix.EEXIST && r.makesFolder() {
			v.Tracker.Needing(r.file.path)
		}
	}
	switch {
	case v.onDisk() && err != nil:
		return seccomp.Continue, nil
	case err != nil:
		return seccomp.Continue, err
	case r.action == opens && kind != 0 && kind != unix.S_IFREG && !r.opensUnnamed(): // a pipe, say
		return v.perform(r)
	case v.refuse != nil:
		v.refuse(r.file.path)
		return seccomp.Continue, unix.EROFS
	}
	if v.onDisk() || r.action != renames {
		v.announce(r, kind)
	}
	if v.onDisk() {
		if r.action == removes || r.action == renames {
			v.folders.Clear()
		}
		return seccomp.Continue, nil
	}
	v.mu.Lock()
	done, err := v.prepare(r, kind)
	v.mu.Unlock()
	if done || err != nil {
		return seccomp.Return(0), err
	}
	if r.action == renames { // only now is all that is in a folder in one place
		v.announce(r, kind)
	}
	return v.perform(r)
}

func (r *request) makesFolder() bool { return r.Nr == unix.SYS_MKDIRAT || r.Nr == sysMkdir }

func (r *request) opensUnnamed() bool {
	return r.action == opens && r.flags&unix.O_TMPFILE == unix.O_TMPFILE
}

func (r *request) exclusive() bool {
	return r.action == creates || r.action == opens && r.flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
}

// futile is the error of a call that changes nothing, as the file is there or is not.
func (r *request) futile(kind uint32) error {
	switch {
	case kind != 0 && r.exclusive():
		return unix.EEXIST
	case kind == 0 && r.action != creates && (r.action != opens || r.flags&unix.O_CREAT == 0):
		return unix.ENOENT
	case kind == unix.S_IFDIR && r.Nr == unix.SYS_TRUNCATE:
		return unix.EISDIR
	case r.file.ending == "/." && (r.action == removes || r.action == renames):
		return unix.EINVAL
	}
	return nil
}

// announce tells the tracker.
func (v *View) announce(r *request, kind uint32) {
	const private = 0o700 // as mkdtemp makes a folder
	how := files.Replacing
	switch {
	case r.opensUnnamed():
		return
	case r.action == renames:
		v.Tracker.Moving(r.file.path, r.to.path, r.Argv)
		return
	case r.action == links:
		v.Tracker.Changing(r.to.path, how, r.Argv)
		return
	case r.action == alters:
		how = r.how
	case r.action == opens && r.exclusive(), r.makesFolder() && r.mode.of(r.Call)&0o777 == private:
		how = files.Reserving
	case r.action != opens || r.flags&unix.O_TRUNC != 0:
	case r.flags&unix.O_APPEND != 0:
		how = files.Appending
	case kind != 0:
		how = files.Writing
	}
	v.Tracker.Changing(r.file.path, how, r.Argv)
}

// hugeLog is the size from which an ignored file that is only appended to is not copied.
const hugeLog = 4 << 20

// prepare makes own what a call changes, so that the call can be made on the upper layer. It is done if that is all there is to do.
func (v *View) prepare(r *request, kind uint32) (done bool, err error) {
	file := r.file.path
	if r.action == renames || r.action == links {
		return false, v.prepareMove(r, kind)
	}
	switch r.file.diverted = true; {
	case v.isOwn(file):
	case r.opensUnnamed():
		_, err = v.mirror(file)
	case r.action == removes:
		return true, v.remove(r, kind)
	case kind == 0:
		err = v.makeRoom(file)
	case r.action == alters && kind == unix.S_IFDIR:
		return true, nil // the app goes on seeing the folder of the disk
	case r.action == alters && r.how != files.Writing:
		err = v.copyUp(file, true)
	default:
		if err = v.mayChange(file); err == nil {
			stat, _ := lstat(file)
			unread := r.action == opens && (r.flags&unix.O_TRUNC != 0 || r.flags&unix.O_APPEND != 0 && stat.Size > hugeLog && v.Tracker.Ignores(file))
			err = v.copyUp(file, !unread)
		}
	}
	r.file.own = true
	return false, err
}

// makeRoom makes own a path that is about to be given a file.
func (v *View) makeRoom(file string) error {
	if err := v.mayChange(path.Dir(file)); err != nil {
		return err
	}
	return v.copyUp(file, true)
}

// remove is for a file of the disk.
func (v *View) remove(r *request, kind uint32) error {
	switch wantsFolder := r.Nr == sysRmdir || r.flags&unix.AT_REMOVEDIR != 0; {
	case !wantsFolder && kind == unix.S_IFDIR:
		return unix.EISDIR
	case kind != unix.S_IFDIR && (wantsFolder || r.file.ending != ""):
		return unix.ENOTDIR
	case wantsFolder && !v.isEmpty(r.file.path):
		return unix.ENOTEMPTY
	}
	if err := v.mayChange(path.Dir(r.file.path)); err != nil {
		return err
	}
	return v.hide(r.file.path)
}

func (v *View) prepareMove(r *request, kind uint32) error {
	from, to := r.file.path, r.to.path
	if _, inside := files.Within(to, from); inside && to != from {
		return unix.EINVAL
	}
	// These spare the copy of a folder for a call that fails.
	exchanges := r.Nr == unix.SYS_RENAMEAT2 && r.Args[4]&unix.RENAME_EXCHANGE != 0
	switch there, _ := lstat(v.at(to)); {
	case r.action == links && kind == unix.S_IFDIR:
		return unix.EPERM
	case r.action == links && there.Mode != 0:
		return unix.EEXIST
	case there.Mode&unix.S_IFMT != unix.S_IFDIR || exchanges || to == from:
	case kind != unix.S_IFDIR:
		return unix.EISDIR
	case !v.isOwn(to) && !v.isEmpty(to):
		return unix.ENOTEMPTY
	}
	var err error
	if r.action == renames {
		err = v.makeRoom(from)
	} else if !r.file.nameless {
		err = v.copyUp(from, true)
	}
	r.file.own, r.to.own, r.to.diverted = !r.file.nameless, true, true
	return cmp.Or(err, v.makeRoom(to))
}

// lockCopy gives the app a copy of a file that it is about to lock, as the lock would keep out the user's own programs.
func (v *View) lockCopy(call *seccomp.Call) error {
	p, err := v.descriptor(call, call.Int(0))
	if err != nil || p.diverted || v.direct(call, p) {
		return nil
	}
	if v.refuse != nil {
		v.refuse(p.path)
		return unix.EROFS
	}
	info := fmt.Sprint("fdinfo/", call.Int(0))
	flags, _ := call.Field(info, "flags")
	position, _ := call.Field(info, "pos")
	kind, _ := v.typeOf(p)
	v.mu.Lock()
	if kind == unix.S_IFDIR {
		_, err = v.mirror(p.path)
	} else {
		err = v.copyUp(p.path, true)
	}
	v.mu.Unlock()
	if err != nil {
		return err
	}
	fd, err := unix.Open(v.upper+p.path, flags&(unix.O_ACCMODE|unix.O_APPEND)|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, _ = unix.Seek(fd, int64(position), 0)
	return call.Replace(call.Int(0), fd, flags&unix.O_CLOEXEC)
}
