package suite

import (
	"cmp"
	"encoding/gob"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/inbound"
)

func init() { gob.RegisterName("HTTP", inbound.Driver{}) } // the name is part of the backlog's format

func isHTTP(t trigger.Trigger) bool { return t.Driver == inbound.Driver{} }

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

func (s *Suite) decodeHTTP(set string, f *testFile) (trigger.Trigger, error) {
	request, response := f.Spec.Request, f.Spec.Response
	if request == nil || response == nil {
		return trigger.Trigger{}, errors.New("a test needs both spec.req and spec.resp")
	}
	e := inbound.Exchange{
		Start: request.Timestamp, End: response.Timestamp,
		Request:  inbound.Request{Method: request.Method, URL: string(request.URL), ProtoMajor: request.ProtoMajor, ProtoMinor: request.ProtoMinor, Header: request.Header.parse()},
		Response: inbound.Response{Status: response.Status, Header: response.Header.parse(), Trailer: response.Trailer.parse(), Open: response.Open},
	}
	var requestErr, responseErr error
	e.Request.Body, requestErr = s.readBody(set, request.bodyFile)
	e.Response.Body, responseErr = s.readBody(set, response.bodyFile)
	e.Lost = cmp.Or(f.Spec.Metadata.Lost, request.lost(e.Request.Body), response.lost(e.Response.Body))
	err := errors.Join(requestErr, responseErr)
	if err == nil && e.Lost == "" && (e.Request.Method == "" || !strings.Contains(e.Request.URL, "://")) {
		err = errors.New("spec.req needs a method and a url such as http://localhost:8080/path")
	}
	return f.onItsPort(e), err
}

// onItsPort takes the app's port from the file or, if that names none, from the URL.
func (f *testFile) onItsPort(e inbound.Exchange) trigger.Trigger {
	e.Port = f.Spec.Port
	if target, err := url.Parse(e.Request.URL); e.Port == 0 && err == nil {
		e.Port, _ = strconv.Atoi(target.Port())
	}
	return e.Trigger()
}

func (s *Suite) encodeHTTP(set string, t trigger.Trigger, f *testFile) error {
	e := inbound.ExchangeOf(t)
	request, response := e.Request, e.Response
	requestBody, requestErr := s.writeBody(set, f.Name, "request", request.Body)
	responseBody, responseErr := s.writeBody(set, f.Name, "response", response.Body)
	f.Spec.Request = &requestFile{
		Method: request.Method, ProtoMajor: request.ProtoMajor, ProtoMinor: request.ProtoMinor,
		URL: text(request.URL), Header: formatHeader(request.Header), bodyFile: requestBody, Timestamp: e.Start.UTC(),
	}
	f.Spec.Response = &responseFile{
		Status: response.Status, Header: formatHeader(response.Header), bodyFile: responseBody, Trailer: formatHeader(response.Trailer),
		Open: response.Open, Message: http.StatusText(response.Status), Timestamp: e.End.UTC(),
	}
	f.Spec.Port, f.Curl = e.Port, text(curl(request, requestBody))
	return errors.Join(requestErr, responseErr)
}

// curl writes a request as a command, for people: a replay never reads it.
func curl(request inbound.Request, body bodyFile) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	lines := []string{"curl --request " + quote(request.Method), "--url " + quote(request.URL)}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		if name == "Content-Length" || name == "Content-Encoding" { // the body is kept decoded
			continue
		}
		for _, value := range request.Header[name] {
			lines = append(lines, "--header "+quote(name+": "+value))
		}
	}
	if body.Ref != nil {
		lines = append(lines, "--data-binary "+quote("@"+body.Ref.Path))
	} else if request.Body != "" {
		lines = append(lines, "--data-raw "+quote(request.Body))
	}
	return strings.Join(lines, " \\\n  ")
}
