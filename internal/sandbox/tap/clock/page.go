//go:build linux && (amd64 || arm64)

package clock

import (
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Setting is a tap.Clock.
type Setting struct {
	Offset       time.Duration
	Limit        time.Time
	SlowReadings int
	SlowStep     time.Duration
	SlowEvery    time.Duration
}

// The clocks that we move, as sets of their ids.
const (
	wallClocks      = 1<<unix.CLOCK_REALTIME | 1<<unix.CLOCK_REALTIME_COARSE
	monotonicClocks = 1<<unix.CLOCK_MONOTONIC | 1<<unix.CLOCK_MONOTONIC_RAW | 1<<unix.CLOCK_MONOTONIC_COARSE | 1<<unix.CLOCK_BOOTTIME
	lastClock       = unix.CLOCK_BOOTTIME
)

func isAmong(clocks, id int) bool { return id >= 0 && clocks>>id&1 != 0 }

const (
	pageSize     = 4096
	settingCount = 64
	creepShift   = 10   // past its limit the wall clock runs at 1/1024 of its speed
	creepStep    = 1000 // but a reading is a microsecond after the last, if the full speed allows that
)

// page is the memory that we share with the stub in every process. Its times are nanoseconds.
// A new setting is written beside the one in use, so no reader waits for us or sees half of it.
type page struct {
	generation atomic.Int64 // counts the settings
	skipped    atomic.Int64 // the sum of all skips
	slowed     atomic.Int64 // the sum of all slow readings' steps
	settings   [settingCount]setting
}

type setting struct {
	offset, limit atomic.Int64
	last          atomic.Int64 // the latest reading past the limit
	slowReadings  atomic.Int64 // how many are left
	slowStep      atomic.Int64
	slowedBefore  atomic.Int64 // the steps under earlier settings, which have left the wall clock
}

func (p *page) current() *setting { return &p.settings[p.generation.Load()&(settingCount-1)] }

func (p *page) set(to Setting) {
	limit := int64(math.MaxInt64)
	if !to.Limit.IsZero() {
		limit = to.Limit.UnixNano()
	}
	s := &p.settings[(p.generation.Load()+1)&(settingCount-1)]
	s.offset.Store(int64(to.Offset))
	s.limit.Store(limit)
	s.last.Store(limit)
	s.slowReadings.Store(int64(to.SlowReadings))
	s.slowStep.Store(int64(to.SlowStep))
	s.slowedBefore.Store(p.slowed.Load())
	p.generation.Add(1)
}

// ahead is how far the app's monotonic clocks are from the real ones.
func (p *page) ahead() int64 { return p.skipped.Load() + p.slowed.Load() }

// wallAt is the wall clock at a real time, apart from the microseconds that keep readings distinct.
func (p *page) wallAt(real int64) int64 {
	s := p.current()
	return s.limited(real) + p.slowed.Load() - s.slowedBefore.Load()
}

func (s *setting) limited(real int64) int64 {
	full, limit := real+s.offset.Load(), s.limit.Load()
	if full <= limit {
		return full
	}
	return limit + (full-limit)>>creepShift
}

// peek is a clock's time, for our own use.
func (p *page) peek(id int) int64 {
	if isAmong(monotonicClocks, id) {
		return realTime(id) + p.ahead()
	}
	s := p.current()
	now := s.limited(realTime(unix.CLOCK_REALTIME))
	if now >= s.limit.Load() {
		now = max(now, s.last.Load())
	}
	return now + p.slowed.Load() - s.slowedBefore.Load()
}

// read is a reading by the app. The stub does the same.
func (p *page) read(id int) int64 {
	s := p.current()
	for left := s.slowReadings.Load(); left > 0; left = s.slowReadings.Load() {
		if s.slowReadings.CompareAndSwap(left, left-1) {
			p.slowed.Add(s.slowStep.Load())
			break
		}
	}
	if isAmong(monotonicClocks, id) {
		return realTime(id) + p.ahead()
	}
	real := realTime(unix.CLOCK_REALTIME)
	now := s.limited(real)
	for full := real + s.offset.Load(); full > s.limit.Load(); {
		last := s.last.Load()
		if next := max(last, min(full, max(now, last+creepStep))); s.last.CompareAndSwap(last, next) {
			now = next
			break
		}
	}
	return now + p.slowed.Load() - s.slowedBefore.Load()
}

func realTime(id int) int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(int32(id), &now) // fails only for an unknown clock
	return now.Nano()
}
