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

// fileClock tells the app's time at a real one, and has the files that may have been written under its present setting.
type fileClock struct {
	mu      sync.Mutex
	at      func(real time.Time) time.Time // nil if the app has the real clock
	written []string
}

// UseClock must come before the app starts.
func (v *View) UseClock(at func(real time.Time) time.Time) { v.clock.at = at }

// SettleTimes must be called before the app's clock is set.
func (v *View) SettleTimes() {
	const stillOpen = 8 // the latest files are kept, as the app may write to them again with no trapped call
	c := &v.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, real := range c.written {
		c.shiftLocked(real)
	}
	c.written = c.written[max(0, len(c.written)-stillOpen):]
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
	if stat, err := lstat(real); err == nil && stat.Mtim == stat.Ctim && c.at != nil {
		shifted := unix.NsecToTimespec(c.at(time.Unix(stat.Mtim.Unix())).UnixNano())
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, real, []unix.Timespec{shifted, shifted}, unix.AT_SYMLINK_NOFOLLOW)
	}
}
