//go:build linux && (amd64 || arm64)

package view

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel stamps a write with the real time, and apps compare that with their own clock, to expire a
// cache or to make an ETag. So a copy's time is moved to the app's before the app next asks about it.

// fileClock is how far the app's clock is from the real one, and the files that may have been written under that offset.
type fileClock struct {
	mu      sync.Mutex
	offset  time.Duration
	written []string
}

// SetOffset is told when the app's clock is moved.
func (v *View) SetOffset(offset time.Duration) {
	const stillOpen = 8 // the latest files are kept, as the app may write to them again with no trapped call
	c := &v.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, real := range c.written {
		c.shiftLocked(real)
	}
	c.offset, c.written = offset, c.written[max(0, len(c.written)-stillOpen):]
}

func (c *fileClock) willWrite(real string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.written[max(0, len(c.written)-4):], real) {
		c.written = append(c.written, real)
	}
}

func (c *fileClock) shift(real string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shiftLocked(real)
}

// shiftLocked moves a time that the kernel has set, which equals the ctime, and leaves one that the app or we have set.
func (c *fileClock) shiftLocked(real string) {
	if stat, err := lstat(real); err == nil && stat.Mtim == stat.Ctim && c.offset != 0 {
		shifted := unix.NsecToTimespec(stat.Mtim.Nano() + int64(c.offset))
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, real, []unix.Timespec{shifted, shifted}, unix.AT_SYMLINK_NOFOLLOW)
	}
}
