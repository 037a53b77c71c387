package suite

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"provenflow/internal/match/compare"
	"provenflow/internal/model/call"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/inbound"
)

// Test is one recorded trigger, with all that a replay holds the app to.
// Tests that were read share equal noise: replace it, never edit it.
type Test struct {
	Name    string
	Hash    string // of its file and assets, as verdicts.yaml names it
	Trigger trigger.Trigger
	Noise   map[string][]string // the user's
	Learned []learned.Rule
	Wait    time.Duration // the real time that must pass before it, for a cache or a rate limit
	Paced   bool          // its mocks take as long to answer as the dependencies did

	SchemaRef  string   // set in a smart set only
	MappedAs   string   // the name inside the file, which outlives a renaming
	Unhonoured []string // keys that ask for what we do not do

	Mocks   []*call.Call // in recorded order
	Missing []MockRef    // named by the mappings, but not there

	file     string
	previous []byte // its file before a Rewrite
	renamed  bool   // the mappings know it as MappedAs
}

// Start is when the app was given the trigger, in the recording.
func (t *Test) Start() time.Time { return t.Trigger.At }

// End is when it had responded.
func (t *Test) End() time.Time { return t.Trigger.End() }

// testFile is Keploy's format for a test.
type testFile struct {
	Version string `yaml:"version"`
	Kind    string `yaml:"kind"`
	Name    string `yaml:"name"`
	Spec    struct {
		Metadata struct {
			Lost        string               `yaml:"lost,omitempty"`
			Wait        time.Duration        `yaml:"wait,omitempty"`
			Paced       bool                 `yaml:"paced,omitempty"`
			SchemaRef   string               `yaml:"schema_ref,omitempty"`
			Description ignored              `yaml:"description,omitempty"`
			Other       map[string]yaml.Node `yaml:",inline"`
		} `yaml:"metadata"`
		Request      *requestFile  `yaml:"req,omitempty"`
		Response     *responseFile `yaml:"resp,omitempty"`
		GRPCRequest  *grpcFile     `yaml:"grpcReq,omitempty"`
		GRPCResponse *grpcFile     `yaml:"grpcResp,omitempty"`
		Objects      []struct{}    `yaml:"objects"`
		Assertions   struct {
			Noise   noiseFile            `yaml:"noise,omitempty"`
			Learned []learned.Rule       `yaml:"learned,omitempty"`
			Other   map[string]yaml.Node `yaml:",inline"`
		} `yaml:"assertions,omitempty"`
		Created int64 `yaml:"created"`
		Port    int   `yaml:"app_port,omitempty"`

		KeployMocks ignored `yaml:"mocks,omitempty"`
		KeployStart ignored `yaml:"reqTimestampMock,omitempty"`
		KeployEnd   ignored `yaml:"resTimestampMock,omitempty"`
	} `yaml:"spec"`
	Curl text `yaml:"curl,omitempty"`

	keployDocument `yaml:",inline"`
}

type requestFile struct {
	Method     string     `yaml:"method"`
	ProtoMajor int        `yaml:"proto_major"`
	ProtoMinor int        `yaml:"proto_minor"`
	URL        text       `yaml:"url"`
	Header     headerFile `yaml:"header"`
	bodyFile   `yaml:",inline"`
	Timestamp  time.Time `yaml:"timestamp"`

	keployMessage `yaml:",inline"`
}

type responseFile struct {
	Status    int        `yaml:"status_code"`
	Header    headerFile `yaml:"header"`
	bodyFile  `yaml:",inline"`
	Trailer   headerFile `yaml:"trailer,omitempty"`
	Open      bool       `yaml:"open,omitempty"`
	Message   string     `yaml:"status_message"`
	Timestamp time.Time  `yaml:"timestamp"`

	ProtoMajor    ignored `yaml:"proto_major,omitempty"`
	ProtoMinor    ignored `yaml:"proto_minor,omitempty"`
	keployMessage `yaml:",inline"`
}

// headerFile has one string for each name. Repeats are on lines of their own,
// since a comma may be part of a value, as in a cookie's Expires.
type headerFile map[string]text

func formatHeader(header http.Header) headerFile {
	file := make(headerFile, len(header))
	for name, values := range header {
		file[name] = text(strings.Join(values, "\n"))
	}
	return file
}

func (f headerFile) parse() http.Header {
	header := make(http.Header, len(f))
	for name, values := range f {
		name = http.CanonicalHeaderKey(name)
		header[name] = append(header[name], strings.Split(string(values), "\n")...)
	}
	return header
}

// noiseFile is a map of paths to patterns or, in older files, a list of paths.
type noiseFile map[string][]string

func (n *noiseFile) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return node.Decode((*map[string][]string)(n))
	}
	var paths []string
	err := node.Decode(&paths)
	*n = noiseFile{}
	for _, path := range paths {
		(*n)[path] = nil
	}
	return err
}

func isTestFile(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func (s *Suite) decodeTest(set string, t *Test, data []byte) error {
	var f testFile
	err := decodeStrict(data, &f)
	spec := &f.Spec
	t.Paced = spec.Metadata.Paced
	t.MappedAs, t.Wait, t.SchemaRef = f.Name, spec.Metadata.Wait, spec.Metadata.SchemaRef
	t.Noise, t.Learned = spec.Assertions.Noise, spec.Assertions.Learned
	for under, keys := range map[string]map[string]yaml.Node{"assertions.": spec.Assertions.Other, "metadata.": spec.Metadata.Other} {
		for key := range keys {
			t.Unhonoured = append(t.Unhonoured, under+key)
		}
	}
	slices.Sort(t.Unhonoured)
	e := &inbound.Exchange{Port: spec.Port, Lost: spec.Metadata.Lost}
	switch {
	case f.Version != "" && !strings.HasPrefix(f.Version, keployPrefix+"v1"):
		return newerFormat(strconv.Quote(f.Version))
	case err != nil:
	case f.Version == "":
		return errors.New("not a test: it has no version")
	case strings.EqualFold(f.Kind, "Http"):
		err = s.decodeHTTP(set, e, spec.Request, spec.Response)
	case strings.EqualFold(f.Kind, grpcKind):
		err = s.decodeGRPC(set, e, spec.GRPCRequest, spec.GRPCResponse)
	default:
		return fmt.Errorf("tests of kind %q cannot be read", f.Kind)
	}
	if err == nil {
		err = complete(e)
	}
	if t.Trigger = e.Trigger(); err != nil {
		return err
	}
	return t.checkAssertions()
}

func (s *Suite) decodeHTTP(set string, t *inbound.Exchange, request *requestFile, response *responseFile) error {
	if request == nil || response == nil {
		return errors.New("a test needs both spec.req and spec.resp")
	}
	t.Start, t.End = request.Timestamp, response.Timestamp
	t.Request = inbound.Request{Method: request.Method, URL: string(request.URL), ProtoMajor: request.ProtoMajor, ProtoMinor: request.ProtoMinor, Header: request.Header.parse()}
	t.Response = inbound.Response{Status: response.Status, Header: response.Header.parse(), Open: response.Open}
	if len(response.Trailer) > 0 {
		t.Response.Trailer = response.Trailer.parse()
	}
	var requestErr, responseErr error
	t.Request.Body, requestErr = s.readBody(set, request.bodyFile)
	t.Response.Body, responseErr = s.readBody(set, response.bodyFile)
	t.Lost = cmp.Or(t.Lost, request.lost(t.Request.Body), response.lost(t.Response.Body))
	return errors.Join(requestErr, responseErr)
}

// complete checks an exchange that was read, and takes its port from its URL if the file names none.
func complete(t *inbound.Exchange) error {
	if t.Lost == "" && (t.Request.Method == "" || !strings.Contains(t.Request.URL, "://")) {
		return errors.New("spec.req needs a method and a url such as http://localhost:8080/path")
	}
	if t.Start.IsZero() {
		return errors.New("the request has no timestamp, which gives a test its place and its clock")
	}
	if target, err := url.Parse(t.Request.URL); t.Port == 0 && err == nil {
		t.Port, _ = strconv.Atoi(target.Port())
	}
	return nil
}

func (t *Test) checkAssertions() error {
	for _, rule := range t.Learned {
		if err := rule.Check(); err != nil {
			return err
		}
	}
	_, err := compare.ParseNoise(t.Noise)
	return err
}

// saveTest writes a test and its assets, and brings its Hash up to date.
func (s *Suite) saveTest(set string, t *Test) error {
	f := testFile{Version: keployVersion, Kind: "Http", Name: t.Name}
	spec := &f.Spec
	e := inbound.ExchangeOf(t.Trigger)
	spec.Metadata.Paced = t.Paced
	spec.Metadata.Lost, spec.Metadata.Wait, spec.Metadata.SchemaRef = e.Lost, t.Wait, t.SchemaRef
	spec.Assertions.Noise, spec.Assertions.Learned = t.Noise, t.Learned
	spec.Created, spec.Port = e.Start.Unix(), e.Port
	fill := s.encodeHTTP
	if isGRPC(e) {
		fill = s.encodeGRPC
	}
	if err := fill(set, e, &f); err != nil {
		return err
	}
	name := path.Join(set, TestsDir, t.file)
	data, err := encode(&f)
	if err == nil {
		data, err = overlay(t.previous, data)
	}
	if err != nil {
		return s.blame(name, err)
	}
	if err := s.write(name, data, quick); err != nil {
		return err
	}
	t.Hash, err = s.hashTest(set, data)
	return err
}

func (s *Suite) encodeHTTP(set string, t inbound.Exchange, f *testFile) error {
	request, response := t.Request, t.Response
	requestBody, requestErr := s.writeBody(set, f.Name, "request", request.Body)
	responseBody, responseErr := s.writeBody(set, f.Name, "response", response.Body)
	f.Spec.Request = &requestFile{
		Method: request.Method, ProtoMajor: request.ProtoMajor, ProtoMinor: request.ProtoMinor,
		URL: text(request.URL), Header: formatHeader(request.Header), bodyFile: requestBody, Timestamp: t.Start.UTC(),
	}
	f.Spec.Response = &responseFile{
		Status: response.Status, Header: formatHeader(response.Header), bodyFile: responseBody, Trailer: formatHeader(response.Trailer),
		Open: response.Open, Message: http.StatusText(response.Status), Timestamp: t.End.UTC(),
	}
	f.Curl = text(curl(request, requestBody))
	return errors.Join(requestErr, responseErr)
}
