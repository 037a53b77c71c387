//go:build linux && (amd64 || arm64)

package view

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"provenflow/internal/host/proc"
	"provenflow/internal/sandbox/tap/seccomp"
)

// maxBuffer is the kernel's limit for an extended attribute, and more than a link's target can have.
const maxBuffer = 64 << 10

// execute lets a call run or, if the kernel would find another file than the view, makes it on the right one.
func (v *View) execute(r *request) (seccomp.Result, error) {
	real := v.realPath(r.file)
	switch {
	case !r.file.redirected && !r.to.redirected, r.action == enters && (r.given == real || r.given == ""):
		return seccomp.Continue, nil
	case r.action == enters:
		if err := unix.Access(real, unix.F_OK); err != nil {
			return seccomp.Continue, err
		}
		return seccomp.Continue, r.Repeat(int(r.name.path-1), []byte(real+"\x00"))
	}
	// The names were read from the caller only if it is still there.
	if err := r.Waiting(); err != nil {
		return seccomp.Continue, err
	}
	if r.file.shadowed {
		v.clock.shift(real)
	}
	if r.file.shadowed && (r.action == opens || r.action == alters) && r.changes() {
		v.clock.willWrite(real)
	}
	if r.action == opens {
		return r.open(real)
	}
	value, err := v.emulate(r)
	if err == nil && r.action == creates {
		r.setOwnerAndMode(real)
	}
	return seccomp.Return(value), err
}

func (r *request) open(real string) (seccomp.Result, error) {
	flags := r.flags
	if flags&unix.O_PATH != 0 { // such a descriptor cannot be lent
		flags = flags&(unix.O_DIRECTORY|unix.O_NOFOLLOW) | unix.O_NONBLOCK
	}
	before, absent := lstat(real)
	if before.Mode&unix.S_IFMT != unix.S_IFIFO { // opening one may wait for ever
		// A child that we forked now would hold the file open, and the app could neither run it nor give up its lock.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	fd, err := -1, error(unix.EINTR)
	for err == unix.EINTR {
		fd, err = unix.Open(real, flags|unix.O_CLOEXEC|unix.O_NOCTTY, uint32(r.mode.of(r.Call)))
	}
	if err != nil {
		return seccomp.Continue, err
	}
	defer unix.Close(fd)
	if absent != nil {
		r.setOwnerAndMode(real)
	}
	theirs, err := r.Lend(fd, r.flags&unix.O_CLOEXEC)
	return seccomp.Return(theirs), err
}

// setOwnerAndMode gives a file that we made the owner and mode that it would have had from the caller.
func (r *request) setOwnerAndMode(real string) {
	status, _ := os.ReadFile(r.Proc("status"))
	if os.Geteuid() == 0 {
		uid, _ := proc.Field(status, "Uid")
		gid, _ := proc.Field(status, "Gid")
		_ = os.Lchown(real, uid, gid)
	}
	if umask, err := proc.Field(status, "Umask"); err == nil && r.mode != 0 {
		_ = unix.Chmod(real, uint32(r.mode.of(r.Call))&0o1777&^uint32(umask))
	}
}

// emulate makes the same call in our process, on the real paths and with copies of its other memory.
func (v *View) emulate(r *request) (int, error) {
	var args [6]uintptr
	for i, value := range r.Args {
		args[i] = uintptr(value)
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	point := func(at arg, data []byte) {
		data = data[:len(data)+1] // with the NUL that ends a string
		pins.Pin(&data[0])
		args[at-1] = uintptr(unsafe.Pointer(&data[0]))
	}
	text := func(s string) []byte { return append([]byte(s), 0)[:len(s)] }
	for n, p := range map[name]location{r.name: r.file, r.signature.to: r.to} {
		switch workingFolder := unix.AT_FDCWD; {
		case n.path.of(r.Call) != 0:
			point(n.path, text(v.realPath(p)))
			if n.dir != 0 {
				args[n.dir-1] = uintptr(workingFolder)
			}
		case n.dir != 0:
			fd, err := r.reopen(v.realPath(p), n.dir)
			if err != nil {
				return 0, err
			}
			defer unix.Close(fd)
			args[n.dir-1] = uintptr(fd)
		}
	}
	if r.action == links && r.file.nameless {
		args[4] = unix.AT_SYMLINK_FOLLOW
	}
	var out []byte
	var outAt uint64
	for _, b := range r.buffers {
		address, size := b.at.of(r.Call), min(b.size+int(uint32(b.sizeAt.of(r.Call))), maxBuffer)
		data := make([]byte, size, size+1)
		var err error
		switch {
		case address == 0:
			continue
		case b.written:
			out, outAt = data, address
		case b.size == 0 && b.sizeAt == 0:
			var given string
			given, err = r.Text(address)
			data = text(given)
		default:
			err = r.Read(address, data)
		}
		if err != nil {
			return 0, err
		}
		point(b.at, data)
		if b.sizeAt != 0 {
			args[b.sizeAt-1] = uintptr(size)
		}
	}
	value, _, errno := unix.Syscall6(uintptr(r.Nr), args[0], args[1], args[2], args[3], args[4], args[5])
	if errno != 0 {
		return 0, errno
	}
	if len(r.buffers) > 0 && r.buffers[len(r.buffers)-1].sizeAt != 0 {
		out = out[:min(len(out), int(value))]
	}
	return int(value), r.Write(outAt, out)
}

// reopen returns a descriptor of the copy of a file that the caller has open.
func (r *request) reopen(real string, theirs arg) (int, error) {
	number := int(int32(theirs.of(r.Call)))
	if target, _ := readlink(r.Proc("fd/" + strconv.Itoa(number))); target == real {
		return r.Borrow(number)
	}
	return unix.Open(real, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}
