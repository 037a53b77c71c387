package report

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"provenflow/judge"
)

const (
	logFile = "app.log"
	// maxLog is how much of the app's output one run keeps.
	maxLog = 64 << 20
	// tailBytes and tailLines bound what is shown of it.
	tailBytes = 8 << 10
	tailLines = 20
)

// Run is the folder of one run. As an io.Writer it takes the app's output.
type Run struct {
	Dir     string
	Started time.Time
	// Censor takes the secrets out of the output when it is written or shown, and again when the run ends and all are known.
	Censor func(string) string

	folder    Reports
	mu        sync.Mutex
	log       *os.File
	logged    int
	unwritten []byte
	tail      []byte
}

func openRun(folder Reports) (*Run, error) {
	log, err := os.OpenFile(folder.abs(logFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &Run{Dir: folder.Dir, folder: folder, Censor: strings.Clone, Started: time.Now().UTC().Truncate(time.Second), log: log}, err
}

// Write never fails: a log that cannot be kept must not stop the app.
func (r *Run) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logged < maxLog {
		r.logged, r.unwritten = r.logged+len(p), append(r.unwritten, p...)
		if end := bytes.LastIndexByte(p, '\n'); end >= 0 {
			r.flush(len(r.unwritten) - len(p) + end + 1)
		}
	}
	r.tail = append(r.tail, p...)
	if len(r.tail) > 2*tailBytes {
		r.tail = append(r.tail[:0], r.tail[len(r.tail)-tailBytes:]...)
	}
	return len(p), nil
}

// flush writes the first n bytes that wait. They are whole lines, so that no secret is cut in two.
func (r *Run) flush(n int) {
	r.log.WriteString(r.Censor(string(r.unwritten[:n])))
	r.unwritten = append(r.unwritten[:0], r.unwritten[n:]...)
}

// Section starts a part of the log, for one start of the app.
func (r *Run) Section(title string) {
	r.Write([]byte("--- " + title + " ---\n"))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tail = r.tail[:0]
}

// LogPath is where the app's output is kept.
func (r *Run) LogPath() string { return r.folder.Path(logFile) }

// Tail returns the last lines of the current section.
func (r *Run) Tail() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	tail := string(r.tail)
	if len(tail) >= tailBytes { // its first line may start in the middle of a secret
		_, tail, _ = strings.Cut(tail, "\n")
	}
	lines := strings.FieldsFunc(r.Censor(tail), func(c rune) bool { return c == '\n' || c == '\r' })
	return lines[max(0, len(lines)-tailLines):]
}

// SaveCase keeps the rounds of a set, from which its verdict follows.
func (r *Run) SaveCase(set string, rounds judge.Case) error {
	return r.folder.writeJSON(set+".rounds.json", struct {
		Version int `json:"version"`
		judge.Case
	}{1, rounds})
}

// Close ends the log.
func (r *Run) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flush(len(r.unwritten))
	err := r.log.Close()
	output, readErr := os.ReadFile(r.log.Name())
	if censored := r.Censor(string(output)); censored != string(output) {
		readErr = os.WriteFile(r.log.Name(), []byte(censored), 0o600) // a write that fails leaves less, never a secret
	}
	return errors.Join(err, readErr)
}
