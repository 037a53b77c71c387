package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/http1"
	"provenflow/internal/wire/httpmsg"
)

const (
	mockVersion   = "provenflow/v1"
	keployVersion = "api.keploy.io/v1beta1"
	separator     = "---\n"
)

// mockFile is one document of mocks.yaml.
type mockFile struct {
	Version string `yaml:"version"`
	Kind    string `yaml:"kind"`
	Name    string `yaml:"name"`
	Spec    struct {
		Destination text          `yaml:"destination,omitempty"`
		Role        call.Role     `yaml:"role,omitempty"`
		At          time.Time     `yaml:"at"`
		Connection  int           `yaml:"connection,omitempty"`
		Took        time.Duration `yaml:"took,omitempty"`
		Unproven    bool          `yaml:"unproven,omitempty"`
		Client      yaml.Node     `yaml:"client,omitempty"`
		Request     yaml.Node     `yaml:"request,omitempty"`
		Reply       yaml.Node     `yaml:"reply,omitempty"`

		// An HTTP mock that Keploy wrote has these instead.
		KeployRequest    *requestFile  `yaml:"req,omitempty"`
		KeployResponse   *responseFile `yaml:"resp,omitempty"`
		KeployAt         time.Time     `yaml:"reqTimestampMock,omitempty"`
		KeployEnd        ignored       `yaml:"resTimestampMock,omitempty"`
		KeployMetadata   ignored       `yaml:"metadata,omitempty"`
		KeployObjects    ignored       `yaml:"objects,omitempty"`
		KeployAssertions ignored       `yaml:"assertions,omitempty"`
		KeployCreated    ignored       `yaml:"created,omitempty"`
		KeployPort       ignored       `yaml:"app_port,omitempty"`
	} `yaml:"spec"`

	Curl           ignored `yaml:"curl,omitempty"`
	keployDocument `yaml:",inline"`
}

func encodeMock(c *call.Call) ([]byte, error) {
	file := mockFile{Version: mockVersion, Kind: c.Protocol, Name: c.Name}
	spec := &file.Spec
	spec.Destination, spec.Role, spec.At, spec.Took = text(c.Destination), c.Role, c.At.UTC(), c.Took
	spec.Connection, spec.Unproven = c.Connection, c.Unproven
	if c.Client.Exists() {
		spec.Client = *c.Client.YAML()
		spec.Client.Style = yaml.FlowStyle
	}
	if c.Request.Exists() {
		spec.Request = *c.Request.YAML()
	}
	if c.Reply.Exists() {
		spec.Reply = *c.Reply.YAML()
	}
	return encode(&file)
}

func encodeMocks(mocks []*call.Call) ([]byte, error) {
	documents := make([][]byte, len(mocks))
	err := onAllCores(len(mocks), func(i int) (err error) {
		documents[i], err = encodeMock(mocks[i])
		return err
	})
	return bytes.Join(documents, []byte(separator)), err
}

// mock returns nil for a document that a replay has no use for.
func (f *mockFile) mock(protocols call.Protocols) (*call.Call, error) {
	spec := &f.Spec
	protocol, known := protocols.Known(f.Kind)
	c := &call.Call{Name: f.Name, Protocol: protocol, Destination: string(spec.Destination), Role: spec.Role, At: spec.At, Took: spec.Took, Connection: spec.Connection, Unproven: spec.Unproven}
	var clientErr, requestErr, replyErr error
	switch {
	case f.Version == "" && f.Kind == "" && f.Name == "" && spec.Request.IsZero():
		return nil, nil
	case f.Name == "":
		return nil, errors.New("a mock has no name")
	case strings.HasPrefix(f.Version, keployPrefix):
		return f.keployMock()
	case f.Version != mockVersion:
		return nil, newerFormat(fmt.Sprintf("%q", f.Version))
	case !slices.Contains([]call.Role{call.Owned, call.Plumbing, call.Pushed, call.Lost, call.Real}, c.Role):
		return nil, fmt.Errorf("role %q is unknown", c.Role)
	case c.Role != call.Lost && c.Role != call.Real && !known:
		return nil, fmt.Errorf("kind %q is not a protocol that this keploy speaks", c.Protocol)
	}
	c.Client, clientErr = tree.FromYAML(&spec.Client)
	c.Request, requestErr = tree.FromYAML(&spec.Request)
	migrateMock(c)
	c.Reply, replyErr = tree.FromYAML(&spec.Reply)
	return c, errors.Join(clientErr, requestErr, replyErr)
}

// foreign reports a mock that is dropped or refused whatever its keys.
func (f *mockFile) foreign() bool {
	if strings.HasPrefix(f.Version, keployPrefix) {
		return f.Kind != "" && f.Kind != http1.Protocol.Name
	}
	return f.Version != "" && f.Version != mockVersion
}

func (f *mockFile) keployMock() (*call.Call, error) {
	request, response := f.Spec.KeployRequest, f.Spec.KeployResponse
	switch {
	case f.Kind == "DNS":
		return nil, nil // a replay makes up addresses
	case f.Kind != http1.Protocol.Name || request == nil || response == nil:
		return nil, fmt.Errorf("the mocks that Keploy writes of kind %s cannot be read: record the set again", f.Kind)
	}
	c := &call.Call{Name: f.Name, Protocol: f.Kind, At: f.Spec.KeployAt}
	c.Request, c.Reply = http1.Trees(request.Method, string(request.URL), request.Header.parse(), string(request.Body),
		response.Status, withCookiesApart(response.Header.parse()), string(response.Body))
	c.Withheld = httpmsg.Request{Target: string(request.URL), Header: request.Header.parse()}.Withheld()
	return c, nil
}

// chunkSize is about how much of mocks.yaml one core decodes at a time.
const chunkSize = 32 << 10

// parseMocks reads mocks.yaml, in recorded order. Its errors count the first
// line of a working copy if there is one.
func (s *Suite) parseMocks(data []byte, belowHeader bool) ([]*call.Call, error) {
	return s.parseCached(data, belowHeader, new(cache[[]*call.Call]))
}

// parseCached is parseMocks, with a cache of the chunks.
func (s *Suite) parseCached(data []byte, belowHeader bool, cache *cache[[]*call.Call]) ([]*call.Call, error) {
	defer cache.save()
	var starts []int
	for at := 0; at < len(data); {
		starts = append(starts, at)
		at = min(at+chunkSize, len(data))
		next := bytes.Index(data[at:], []byte("\n"+separator))
		if next < 0 {
			break
		}
		at += next + 1
	}
	chunks, ends := make([][]*call.Call, len(starts)), append(slices.Clone(starts), len(data))[1:]
	err := onAllCores(len(starts), func(i int) (err error) {
		chunk := data[starts[i]:ends[i]]
		chunks[i], err = cache.get(hashOf(chunk), len(chunk), func() ([]*call.Call, error) { return s.decodeMocks(chunk) })
		if err != nil {
			// Once more below as many empty lines, for the true line numbers.
			lines := bytes.Count(data[:starts[i]], []byte("\n"))
			if belowHeader {
				lines++
			}
			_, err = s.decodeMocks(append(bytes.Repeat([]byte("\n"), lines), chunk...))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	mocks := slices.Concat(chunks...)
	slices.SortStableFunc(mocks, call.ByTime)
	return mocks, uniqueNames(mocks)
}

func (s *Suite) decodeMocks(data []byte) ([]*call.Call, error) {
	var mocks []*call.Call
	if err := checkAliases(data); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	for {
		var file mockFile
		if err := decoder.Decode(&file); err == io.EOF {
			shareMocks(mocks)
			return mocks, nil
		} else if err != nil && !file.foreign() {
			return nil, plainYAMLError(data, err)
		}
		mock, err := file.mock(s.Protocols)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(file.Name, fmt.Sprint("line ", file.Spec.Request.Line)), err)
		}
		if mock == nil {
			continue
		}
		if mock.Role == call.Owned {
			mock.Key = s.Protocols.Key(mock)
		}
		mocks = append(mocks, mock)
	}
}

func uniqueNames(mocks []*call.Call) error {
	seen := make(map[string]bool, len(mocks))
	for _, mock := range mocks {
		if seen[mock.Name] {
			return fmt.Errorf("two mocks are named %s", mock.Name)
		}
		seen[mock.Name] = true
	}
	return nil
}
