package suite

import (
	"errors"
	"fmt"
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
)

// Test is one recorded trigger, with all that a replay holds the app to.
// Tests that were read share equal noise: replace it, never edit it.
type Test struct {
	Name    string
	Hash    string // of its file and assets, as verdicts.yaml names it
	Trigger trigger.Trigger
	Noise   map[string][]string // the user's
	Learned []learned.Rule
	Checks  []learned.Check
	// Wait and Paced are only in sets whose config lacks Listened, and say that the time before it or in it matters.
	Wait  time.Duration
	Paced bool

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

// triggerFormat is how one kind of trigger stands in a test's file.
type triggerFormat struct {
	kind   string
	fits   func(trigger.Trigger) bool
	decode func(s *Suite, set string, f *testFile) (trigger.Trigger, error)
	encode func(s *Suite, set string, t trigger.Trigger, f *testFile) error
}

// triggerFormats has one for every driver's triggers. The first that fits is written.
var triggerFormats = []triggerFormat{
	{"gRPC", isGRPC, (*Suite).decodeGRPC, (*Suite).encodeGRPC},
	{"Http", isHTTP, (*Suite).decodeHTTP, (*Suite).encodeHTTP},
}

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
			Checks  []learned.Check      `yaml:"checks,omitempty"`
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
	t.Noise, t.Learned, t.Checks = spec.Assertions.Noise, spec.Assertions.Learned, spec.Assertions.Checks
	for under, keys := range map[string]map[string]yaml.Node{"assertions.": spec.Assertions.Other, "metadata.": spec.Metadata.Other} {
		for key := range keys {
			t.Unhonoured = append(t.Unhonoured, under+key)
		}
	}
	slices.Sort(t.Unhonoured)
	switch {
	case f.Version != "" && !strings.HasPrefix(f.Version, keployPrefix+"v1"):
		return newerFormat(strconv.Quote(f.Version))
	case err != nil:
		return err
	case f.Version == "":
		return errors.New("not a test: it has no version")
	}
	at := slices.IndexFunc(triggerFormats, func(format triggerFormat) bool { return strings.EqualFold(format.kind, f.Kind) })
	if at < 0 {
		return fmt.Errorf("tests of kind %q cannot be read", f.Kind)
	}
	if t.Trigger, err = triggerFormats[at].decode(s, set, &f); err != nil {
		return err
	}
	if t.Start().IsZero() {
		return errors.New("the request has no timestamp, which gives a test its place and its clock")
	}
	return t.checkAssertions()
}

func (t *Test) checkAssertions() error {
	for _, rule := range t.Learned {
		if err := rule.Check(); err != nil {
			return err
		}
	}
	for _, check := range t.Checks {
		if err := check.Validate(); err != nil {
			return err
		}
	}
	_, err := compare.ParseNoise(t.Noise)
	return err
}

// saveTest writes a test and its assets, and brings its Hash up to date.
func (s *Suite) saveTest(set string, t *Test) error {
	format := triggerFormats[slices.IndexFunc(triggerFormats, func(format triggerFormat) bool { return format.fits(t.Trigger) })]
	f := testFile{Version: keployVersion, Kind: format.kind, Name: t.Name}
	spec := &f.Spec
	spec.Metadata.Paced = t.Paced
	spec.Metadata.Lost, spec.Metadata.Wait, spec.Metadata.SchemaRef = t.Trigger.Lost, t.Wait, t.SchemaRef
	spec.Assertions.Noise, spec.Assertions.Learned, spec.Assertions.Checks = t.Noise, t.Learned, t.Checks
	spec.Created = t.Start().Unix()
	if err := format.encode(s, set, t.Trigger, &f); err != nil {
		return err
	}
	name := path.Join(set, TestsDir, t.file)
	data, err := encode(&f)
	if err == nil {
		data, err = overlay(t.previous, data)
	}
	if err != nil {
		return s.inFile(name, err)
	}
	if err := s.write(name, data, quick); err != nil {
		return err
	}
	t.Hash, err = s.hashTest(set, data)
	return err
}
