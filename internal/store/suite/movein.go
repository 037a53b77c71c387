package suite

import (
	"maps"
	"path"
	"slices"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
)

// keptPrefix marks a file of Keploy's that was replaced, and is kept where git ignores it.
const keptPrefix = ".keploy-"

// prepareUpload checks mocks that were edited or moved in, and takes secrets out of them.
// It returns the stand-ins, by name, of those whose real values a run then needs.
func (s *Suite) prepareUpload(set string, config Config, w *workingCopy) (needed map[string]text, err error) {
	movingIn := config.ByKeploy() && !config.Uploaded()
	if !movingIn && !w.edited() {
		return config.Secrets, nil
	}
	mocks, err := s.parseMocks(w.mocks, w.base != "")
	if err != nil {
		return nil, s.inFile(path.Join(set, MocksFile), err)
	}
	var hidden []sensitive.Secret
	if movingIn {
		if hidden, err = s.hideMovedIn(set, mocks); err != nil {
			return nil, err
		}
	}
	if len(hidden) == 0 && !slices.ContainsFunc(mocks, func(mock *call.Call) bool { return len(mock.Withheld) > 0 }) {
		return config.Secrets, nil
	}
	// No replay has shown that stand-ins will do, and the tests have none.
	needed = map[string]text{}
	maps.Copy(needed, config.Secrets)
	maps.Copy(needed, standInsOf(hidden))
	ours, err := encodeMocks(mocks)
	if err == nil {
		err = s.write(keptFile(set, MocksFile), w.mocks, durable)
		w.mocks, w.hash = ours, hashOf(ours)
	}
	return needed, err
}

// hideMovedIn gives the secrets in Keploy's mocks stand-ins, as a recording would, and saves their values.
func (s *Suite) hideMovedIn(name string, mocks []*call.Call) (hidden []sensitive.Secret, err error) {
	set, err := s.LoadHidden(name)
	if err != nil {
		return nil, err
	}
	known, _, err := s.readSecrets(name, false) // of tests that were recorded again
	if err != nil {
		return nil, err
	}
	if hidden = s.Masking.MaskMovedIn(set.Tests, mocks, known); len(hidden) == 0 {
		return nil, nil
	}
	if theirs, err := s.read(path.Join(name, SecretFile)); err == nil && len(known) == 0 {
		if err := s.write(keptFile(name, SecretFile), theirs, durable); err != nil {
			return nil, err
		}
	}
	return hidden, s.writeSecrets(name, append(without(known, hidden), hidden...))
}

func keptFile(set, file string) string { return path.Join(ReportsDir, set+keptPrefix+file) }
