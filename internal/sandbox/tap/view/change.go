//go:build linux && (amd64 || arm64)

package view

import (
	"cmp"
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
func (v *View) typeOf(p location) (uint32, error) {
	p.ending = ""
	stat, err := lstat(v.realPath(p))
	if err == unix.ENOENT {
		err = nil
	}
	return stat.Mode & unix.S_IFMT, err
}

// change answers a call that may change a file.
func (v *View) change(r *request) (seccomp.Result, error) {
	if r.action == renames || r.action == links {
		if from, to := v.passesThrough(r.Call, r.file), v.passesThrough(r.Call, r.to); from && to {
			return v.execute(r)
		} else if !v.onDisk() && (to || from && !r.file.nameless) {
			return seccomp.Continue, unix.EXDEV // programs then copy
		}
	} else if v.passesThrough(r.Call, r.file) || r.makesFolder() && !r.file.shadowed && v.site.LeadsToCache(r.file.path, r.Argv) {
		return v.execute(r)
	}
	kind, err := v.typeOf(r.file)
	if err == nil {
		err = r.existenceError(kind)
	}
	if v.watching && err != nil {
		v.Tracker.Reading(r.file.path, false) // the call tells the app whether the file is there
		if err == unix.EEXIST && r.makesFolder() {
			v.Tracker.NeedingFolder(r.file.path)
		}
	}
	switch {
	case v.onDisk() && err != nil:
		return seccomp.Continue, nil
	case err != nil:
		return seccomp.Continue, err
	case r.action == opens && kind != 0 && kind != unix.S_IFREG && !r.opensTmpfile(): // a pipe, say
		return v.execute(r)
	case v.abort != nil:
		return seccomp.Continue, v.abort(r.file.path)
	}
	if v.onDisk() || r.action != renames {
		v.notifyTracker(r, kind)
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
	if r.action == renames { // only now is all of a moved folder in the upper layer, where the tracker can walk it
		v.notifyTracker(r, kind)
	}
	return v.execute(r)
}

func (r *request) makesFolder() bool { return r.Nr == unix.SYS_MKDIRAT || r.Nr == sysMkdir }

func (r *request) opensTmpfile() bool {
	return r.action == opens && r.flags&unix.O_TMPFILE == unix.O_TMPFILE
}

func (r *request) exclusive() bool {
	return r.action == creates || r.action == opens && r.flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
}

// existenceError is the error of a call that must fail because the file is there, or is not. Nothing is copied for it.
func (r *request) existenceError(kind uint32) error {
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

// notifyTracker tells the tracker how a call is about to change a file.
func (v *View) notifyTracker(r *request, kind uint32) {
	const private = 0o700 // as mkdtemp makes a folder
	how := files.Replacing
	switch {
	case r.opensTmpfile():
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
		how = files.CreatingNew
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

// prepare shadows what a call changes, so that the call can be made on the upper layer. It is done if that is all there is to do.
func (v *View) prepare(r *request, kind uint32) (done bool, err error) {
	file := r.file.path
	if r.action == renames || r.action == links {
		return false, v.prepareMove(r, kind)
	}
	r.file.redirected = true
	switch {
	case v.isShadowed(file):
	case r.opensTmpfile():
		_, err = v.mkdirUpper(file)
	case r.action == removes:
		return true, v.remove(r, kind)
	case kind == 0:
		err = v.prepareCreate(file)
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
	r.file.shadowed = true
	return false, err
}

// prepareCreate shadows a path that is about to be given a file.
func (v *View) prepareCreate(file string) error {
	if err := v.mayChange(path.Dir(file)); err != nil {
		return err
	}
	return v.copyUp(file, true)
}

// remove hides a file of the disk, or fails as the kernel would.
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
	return v.whiteout(r.file.path)
}

// prepareMove shadows both ends of a rename or a link.
func (v *View) prepareMove(r *request, kind uint32) error {
	from, to := r.file.path, r.to.path
	if files.IsWithin(to, from) && to != from {
		return unix.EINVAL
	}
	// These spare the copy of a folder for a call that fails.
	exchanges := r.Nr == unix.SYS_RENAMEAT2 && r.Args[4]&unix.RENAME_EXCHANGE != 0
	switch there, _ := lstat(v.realLocked(to)); {
	case r.action == links && kind == unix.S_IFDIR:
		return unix.EPERM
	case r.action == links && there.Mode != 0:
		return unix.EEXIST
	case there.Mode&unix.S_IFMT != unix.S_IFDIR || exchanges || to == from:
	case kind != unix.S_IFDIR:
		return unix.EISDIR
	case !v.isShadowed(to) && !v.isEmpty(to):
		return unix.ENOTEMPTY
	}
	var err error
	if r.action == renames {
		err = v.prepareCreate(from)
	} else if !r.file.nameless {
		err = v.copyUp(from, true)
	}
	r.file.shadowed, r.to.shadowed, r.to.redirected = !r.file.nameless, true, true
	return cmp.Or(err, v.prepareCreate(to))
}
