package record

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
)

// An effect is a file's net change since the last was taken, so they are taken where a replay can
// look too: before each request, and in a pause once the files have been still for a while.
const (
	sampleEvery = 100 * time.Millisecond
	stillFor    = 200 * time.Millisecond
	// longestUntaken keeps a request's effects safe from a crash within a second.
	longestUntaken = 600 * time.Millisecond
	// A request waits until what was written after the last response has been still for briefly, but at most for longestHold.
	briefly, longestHold = 5 * time.Millisecond, 100 * time.Millisecond
	// So many requests wait briefly in any case, to show whether the app writes just after it has responded. If it does, all wait.
	probes = 16
)

// fileRecorder adds the app's changes to files to a recording, and keeps those files as they were.
type fileRecorder struct {
	sample    func(files.Query) (files.Sample, error)
	journal   *journal
	originals *suite.Originals

	mu               sync.Mutex
	query            files.Query
	err              error
	open             int // requests that were let in and are not answered yet
	admitted, probes int // requests in all, and since the app first changed a file
	writesLate       bool
	takenAt          time.Time // last
	started          time.Time // the latest trigger
	ended            time.Time
	unchecked        []string        // folders in which the app changed something, of which git was not asked yet
	asked            map[string]bool // and those of which it was
}

// look, take and takeAll need the lock, while anything else runs.
func (f *fileRecorder) look() files.Sample {
	sample, err := f.sample(f.query)
	if err != nil { // the app's container has ended, which the recording reports
		return sample
	}
	f.query.Taken, f.query.Folders = nil, nil
	f.err = cmp.Or(f.err, f.originals.Add(sample))
	for _, name := range sample.Changed {
		for folder := path.Dir(name); files.InProject(name) && path.Base(folder) != "." && path.Base(folder) != ".." && !f.asked[folder]; folder = path.Dir(folder) {
			f.asked[folder], f.unchecked = true, append(f.unchecked, folder)
		}
	}
	return sample
}

func latest(effects []files.Effect) (at time.Time) {
	for _, e := range effects {
		if e.Call.At.After(at) {
			at = e.Call.At
		}
	}
	return at
}

// take makes mocks of the effects.
func (f *fileRecorder) take(sample files.Sample) {
	// File times lag behind the clock, so one may seem to be from before its request.
	earliest := f.started
	if f.open > 0 {
		earliest = time.Now()
	}
	for _, e := range sample.Effects {
		if f.query.Taken = append(f.query.Taken, e.ID); e.Tick != 1 {
			e.Call.At = slices.MaxFunc([]time.Time{e.Call.At, earliest}, time.Time.Compare)
			f.writesLate = f.writesLate || !f.ended.IsZero() && f.open == 0 && e.Call.At.After(f.ended)
			f.journal.Add(e.Call)
		}
	}
	f.takenAt = time.Now()
}

// takeAll first lets a write that is under way end.
func (f *fileRecorder) takeAll() {
	sample := f.look()
	for began := time.Now(); time.Since(began) < longestHold; sample = f.look() {
		if last := latest(sample.Effects); !sample.Busy && (!last.After(f.ended) || time.Since(last) > 2*briefly) {
			break
		}
		time.Sleep(briefly)
	}
	if sample.Wrote {
		f.probes++
	}
	f.take(sample)
}

// admit is called before a request goes in, and done when it lets the next one in.
func (f *fileRecorder) admit() (done func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.query.Serving = true
	if f.admitted++; f.writesLate || f.admitted < probes || f.probes > 0 && f.probes < probes {
		time.Sleep(time.Until(f.ended.Add(briefly)))
	}
	f.takeAll()
	f.open++
	return sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.open--
	})
}

func (f *fileRecorder) responded(t trigger.Trigger) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.At.After(f.started) {
		f.started = t.At
	}
	f.ended = t.End()
}

// watch takes the effects that come in pauses.
func (f *fileRecorder) watch(ctx context.Context) {
	for tick := time.Tick(sampleEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		f.findDataFolders()
		f.mu.Lock()
		if f.open == 0 {
			sample := f.look()
			if f.query.Serving && !sample.Busy && (time.Since(latest(sample.Effects)) > stillFor || time.Since(f.takenAt) > longestUntaken) {
				f.take(sample)
			}
		}
		f.mu.Unlock()
	}
}

// findDataFolders has what the app reads kept too, in each git-ignored folder where it has changed something.
func (f *fileRecorder) findDataFolders() {
	f.mu.Lock()
	folders := f.unchecked
	f.unchecked = nil
	f.mu.Unlock()
	for folder := range git.In(f.journal.suite.Env).IgnoredFolders(folders) {
		f.mu.Lock()
		f.query.Folders = append(f.query.Folders, folder)
		f.mu.Unlock()
	}
}

// close takes what the app has changed since it was told to stop, as effects of the last test. Nothing else may be running.
func (f *fileRecorder) close(stopped time.Time) {
	for _, e := range f.look().Effects {
		if c, counts := files.OnStopping(e.Call); counts && e.Tick != 1 && !f.started.IsZero() {
			c.At, c.Took = f.started, stopped.Sub(f.started)
			f.journal.Add(c)
		}
	}
	f.findDataFolders()
	f.look()
	f.err = cmp.Or(f.err, f.originals.Close())
}
