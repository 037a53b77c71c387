package masking

import (
	"provenflow/internal/host/files"
	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/trigger"
	"provenflow/internal/store/suite"
)

// Recorder masks a recording's traffic, and writes it. It implements suite.Recorder.
type Recorder struct {
	Secrets *secret.Finder
	writer  *suite.Writer
}

// Recorder goes on from the secrets that are known.
func (r Rules) Recorder(w *suite.Writer, known []sensitive.Secret) *Recorder {
	return &Recorder{r.finder(known), w}
}

// Arrived learns the secrets that a client hands the app.
func (r *Recorder) Arrived(t trigger.Trigger) { r.Secrets.InRequest(t) }

// AddMocks searches all the calls before it masks any, as one may repeat what a later one names.
func (r *Recorder) AddMocks(calls []call.Call) error {
	for _, c := range calls {
		r.Secrets.InCall(c)
	}
	masked := make([]call.Call, len(calls))
	for i, c := range calls {
		masked[i] = r.Secrets.Call(r.Secrets.Unmasked(c))
	}
	if err := r.saveSecrets(); err != nil {
		return err
	}
	return r.writer.AddMocks(masked)
}

// AddTest masks and writes a test.
func (r *Recorder) AddTest(t trigger.Trigger) (name string, err error) {
	r.Secrets.InTrigger(t)
	t = r.Secrets.Trigger(t)
	if err := r.saveSecrets(); err != nil {
		return "", err
	}
	return r.writer.AddTest(t)
}

func (r *Recorder) saveSecrets() error { return r.writer.AddSecrets(r.Secrets.Found()) }

// CatchUp masks and writes what a crash left in a recording's backlog.
func (r Rules) CatchUp(s *suite.Suite, set string) error {
	return s.CatchUp(set, func(w *suite.Writer, known []sensitive.Secret) suite.Recorder { return r.Recorder(w, known) })
}

// Finish closes a recording, also one that a crash cut short, and returns its set with what was
// masked in the app's files. Any other set is only loaded.
func (r Rules) Finish(s *suite.Suite, name string) (set *suite.Set, inFiles secret.Account, err error) {
	if err = r.CatchUp(s, name); err != nil {
		return nil, inFiles, err
	}
	err = s.KeepFiles(name, func(w *suite.Writer, known []sensitive.Secret, entries []files.Entry) (suite.Swap, func() error) {
		recorder := r.Recorder(w, known)
		for _, e := range entries {
			_ = files.Scan(e, recorder.Secrets.InCall) // hiding fails in the same way, and says so
		}
		return recorder.Secrets, func() error {
			err := recorder.saveSecrets()
			inFiles = recorder.Secrets.Account()
			return err
		}
	})
	if err == nil {
		set, err = s.Finish(name)
	}
	return set, inFiles, err
}
