//go:build linux && (amd64 || arm64)

package seccomp

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"provenflow/internal/host/proc"

	"golang.org/x/sys/unix"
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id   uint64
	TID  int32
	_    uint32
	Nr   int32
	arch uint32
	_    uint64
	Args [6]uint64
}

// Call is one trapped system call, whose thread waits for our reply.
type Call struct {
	notification
	listener *Listener
	replied  bool
}

// Result is how a call ends.
type Result struct {
	value int64
	errno int32
	flags uint32
}

// Continue lets the kernel run the call.
var Continue = Result{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// Return ends the call with a value.
func Return(value int) Result { return Result{value: int64(value)} }

// Status ends the call with 0 if err is nil, or else the errno that it wraps, or else EIO.
func Status(err error) Result {
	if err == nil {
		return Result{}
	}
	errno := unix.EIO
	errors.As(err, &errno)
	return Result{errno: -int32(errno)}
}

// Reply ends the call, the first time only. It does nothing for a caller that was killed or interrupted.
func (c *Call) Reply(r Result) {
	if c.replied {
		return
	}
	c.replied = true
	response := struct {
		id uint64
		Result
	}{c.id, r}
	_ = c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
	c.listener.unanswered.Add(-1)
}

// Native reports whether the call is of our own ABI.
func (c *Call) Native() bool { return c.arch == nativeArch && c.Nr&x32Bit == 0 }

// Int is an argument of C type int.
func (c *Call) Int(arg int) int { return int(int32(c.Args[arg])) }

// Waiting fails if the caller has left the call. What was learned through its TID before
// a successful check is about the caller, and not about a thread that took over its number.
func (c *Call) Waiting() error {
	return c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
}

// Proc is the path of an entry in the caller's /proc folder.
func (c *Call) Proc(name string) string { return fmt.Sprintf("/proc/%d/%s", c.TID, name) }

// Program is the path of the caller's executable, or its bare name if that is hidden from us.
func (c *Call) Program() string {
	if path, err := os.Readlink(c.Proc("exe")); err == nil {
		return path
	}
	name, _ := os.ReadFile(c.Proc("comm"))
	return strings.TrimSpace(string(name))
}

// Argv is the caller's command line.
func (c *Call) Argv() []string {
	text, _ := os.ReadFile(c.Proc("cmdline"))
	return strings.Split(string(text), "\x00")
}

// Field is proc.Field for an entry in the caller's /proc folder.
func (c *Call) Field(entry, name string) (int, error) {
	text, err := os.ReadFile(c.Proc(entry))
	if err != nil {
		return 0, err
	}
	return proc.Field(text, name)
}

// Read fills buf from the caller's memory.
func (c *Call) Read(address uint64, buf []byte) error {
	if err := Transfer(unix.ProcessVMReadv, int(c.TID), address, buf); err != nil {
		return err
	}
	return c.Waiting()
}

// Text reads a C string, such as a path, from the caller's memory.
func (c *Call) Text(address uint64) (string, error) {
	const piece = 256 // no read crosses into a page that may not be there
	var buf [piece]byte
	var text []byte
	for len(text) < unix.PathMax {
		more := buf[:piece-address%piece]
		if err := Transfer(unix.ProcessVMReadv, int(c.TID), address, more); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(more, 0); end >= 0 {
			return string(text) + string(more[:end]), nil
		}
		text, address = append(text, more...), address+uint64(len(more))
	}
	return "", unix.ENAMETOOLONG
}

// Write copies buf into the caller's memory.
func (c *Call) Write(address uint64, buf []byte) error {
	if err := c.Waiting(); err != nil {
		return err
	}
	return Transfer(unix.ProcessVMWritev, int(c.TID), address, buf)
}

// Transfer moves all of buf from or to a process, with unix.ProcessVMReadv or unix.ProcessVMWritev.
func Transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), pid int, address uint64, buf []byte) error {
	if len(buf) == 0 {
		return nil
	}
	local := []unix.Iovec{{Base: &buf[0], Len: uint64(len(buf))}}
	n, err := move(pid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0)
	if err == nil && n < len(buf) {
		return unix.EFAULT
	}
	return err
}

// Bytes is the memory of a value that is laid out like a C type.
func Bytes[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

// Process is the caller's process id. It is mostly the last caller's, which
// signal 0 confirms in a fraction of the time that /proc takes.
func (c *Call) Process() (int, error) {
	if last := int(c.listener.lastProcess.Load()); unix.Tgkill(last, int(c.TID), 0) == nil {
		return last, nil
	}
	pid, err := c.Field("status", "Tgid")
	c.listener.lastProcess.Store(int32(pid))
	return pid, err
}

// Borrow duplicates one of the caller's descriptors into our process.
func (c *Call) Borrow(fd int) (int, error) {
	pid, err := c.Process()
	if err != nil {
		return -1, err
	}
	ours, err := Borrow(pid, fd)
	if err != nil {
		return -1, err
	}
	if err := c.Waiting(); err != nil {
		unix.Close(ours)
		return -1, err
	}
	return ours, nil
}

// Borrow duplicates a descriptor of a descendant into our process.
func Borrow(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}

// Lend duplicates one of our descriptors into the caller, and returns its number there. flags is O_CLOEXEC or 0.
func (c *Call) Lend(fd, flags int) (int, error) { return c.addFD(0, fd, 0, flags) }

// Replace is Lend in the place of one of the caller's descriptors.
func (c *Call) Replace(theirs, fd, flags int) error {
	_, err := c.addFD(unix.SECCOMP_ADDFD_FLAG_SETFD, fd, theirs, flags)
	return err
}

func (c *Call) addFD(how uint32, from, to, flags int) (int, error) {
	request := struct {
		id                         uint64
		flags, from, to, fileFlags uint32
	}{c.id, how, uint32(from), uint32(to), uint32(flags)}
	return c.listener.ioctlValue(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}
