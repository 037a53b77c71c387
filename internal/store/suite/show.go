package suite

import "provenflow/internal/model/call"

// TestText returns a test's file as it is written.
func (s *Suite) TestText(set, test string) (file string, err error) {
	_, err = s.eachTest(set, func(t *Test, text []byte) (*Test, error) {
		if t.Name == test {
			file = string(text)
		}
		return t, nil
	})
	return file, err
}

// MockText returns a mock as mocks.yaml has it.
func MockText(c *call.Call) (string, error) {
	document, err := encodeMock(c)
	return string(document), err
}
