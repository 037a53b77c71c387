package report

import (
	"encoding/json"
	"net/http"
	"strings"
	"unicode/utf8"

	"provenflow/internal/model/plain"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/inbound"
)

// OutsideTests stands for a test's name where calls that no test owns went wrong.
const OutsideTests = "(outside any test)"

// Class is the kind of change behind a failure.
type Class string

// A test's calls come before its response, since a wrong call is the cause of a wrong response.
const (
	NewCall    Class = "new_call"    // a call besides the recorded ones
	MockDrift  Class = "mock_drift"  // a recorded call changed, or was not made
	NoResponse Class = "no_response" // there was nothing to compare
	ShapeDrift Class = "shape_drift" // a field came, went or changed its type
	ValueDrift Class = "value_drift" // the same fields, with other values
)

func (c Class) String() string { return strings.ReplaceAll(string(c), "_", " ") }

// Evidence is why a test failed.
type Evidence struct {
	Class      Class     `json:"class,omitempty"`
	Hash       string    `json:"hash,omitempty"` // of the test that ran
	Error      string    `json:"error,omitempty"`
	Diffs      []Diff    `json:"diffs,omitempty"`
	Unanswered []Miss    `json:"unanswered,omitempty"`
	Unmade     []Call    `json:"unmade,omitempty"`
	Missing    []string  `json:"missing,omitempty"`   // mocks that the mappings name, but are not there
	Unreached  []string  `json:"unreached,omitempty"` // mock.real destinations
	Lost       []string  `json:"lost,omitempty"`      // what its recording lacks
	Response   *Response `json:"response,omitempty"`  // the live one, if it differs
	Causes     []int     `json:"causes,omitempty"`    // by their numbers in the run
	Repeats    bool      `json:"repeats,omitempty"`   // an earlier test has shown all that there is to those
}

// CallsWrong reports whether anything but the response was wrong.
func (e *Evidence) CallsWrong() bool {
	return len(e.Unanswered)+len(e.Unmade)+len(e.Missing)+len(e.Unreached) > 0
}

// Diff is a field that differs. A value is left out if that side lacks the field.
type Diff struct {
	Path      string `json:"path"`
	Expected  Value  `json:"expected,omitempty"`
	Actual    Value  `json:"actual,omitempty"`
	Reordered bool   `json:"reordered,omitempty"`
	Marked    string `json:"marked,omitempty"` // a statement that was edited, with the changes marked

	// Only the round that found it has these.
	Want, Got tree.Node `json:"-"`
	Field     string    `json:"-"` // Path without values
}

// MaxValue is how much of a value a Diff keeps, and how much of any value is printed.
const MaxValue = 300

// Excerpts cuts two long values down to the part where they first differ.
func Excerpts(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if skip := same - MaxValue/3; skip > 0 && max(len(a), len(b)) > MaxValue {
		a, b = "…"+a[skip:], "…"+b[skip:]
	}
	return plain.Cut(a, MaxValue), plain.Cut(b, MaxValue)
}

// Value is a value as it is printed, or empty if there is none. In JSON it is
// the value itself or, if it is an excerpt or binary, that text as a string.
type Value string

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if json.Valid([]byte(v)) {
		return []byte(v), nil
	}
	return JSON(string(v))
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value(data)
	return nil
}

// Call is a call to a dependency.
type Call struct {
	Mock    string `json:"mock,omitempty"` // its name, if it was recorded
	Title   string `json:"call"`           // its protocol, label and destination
	Request Value  `json:"request,omitempty"`

	// Only the round that saw it has these.
	Protocol, Destination string    `json:"-"`
	Label                 string    `json:"-"` // without values
	Sent                  tree.Node `json:"-"` // the whole request
}

// Miss is a call that had no recorded answer, as a round reports it, events carry it and results.json stores it.
type Miss struct {
	Call
	Nearest *Call  `json:"nearest,omitempty"`
	Diffs   []Diff `json:"diffs,omitempty"` // from Nearest; none if it is one more than was recorded

	// Only the round that saw it has these.
	Changed bool `json:"-"` // it was made in place of Nearest, rather than besides it
	Instead bool `json:"-"` // the same, but perhaps with another key
}

// Response is a live response, to the byte.
type Response struct {
	Status  int               `json:"status"`
	Header  map[string][]Text `json:"header,omitempty"`
	Trailer map[string][]Text `json:"trailer,omitempty"`
	Body    Text              `json:"body"`
	Open    bool              `json:"open,omitempty"`
}

// NewResponse keeps a live response.
func NewResponse(reply tree.Node) *Response {
	r := inbound.ResponseOf(reply)
	return &Response{r.Status, convert[Text](r.Header), convert[Text](r.Trailer), Text(r.Body), r.Open}
}

// Live returns the response as the app gave it.
func (r *Response) Live() tree.Node {
	return inbound.Response{Status: r.Status, Header: http.Header(convert[string](r.Header)), Trailer: convert[string](r.Trailer), Body: string(r.Body), Open: r.Open}.Node()
}

func convert[To, From ~string](header map[string][]From) map[string][]To {
	if len(header) == 0 {
		return nil
	}
	converted := make(map[string][]To, len(header))
	for name, values := range header {
		for _, value := range values {
			converted[name] = append(converted[name], To(value))
		}
	}
	return converted
}

// Text is any bytes: in JSON a string, or {"base64": …} if they are not UTF-8.
type Text string

type binary struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return JSON(string(t))
	}
	return json.Marshal(binary{[]byte(t)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var b binary
	err := json.Unmarshal(data, &b)
	*t = Text(b.Bytes)
	return err
}
