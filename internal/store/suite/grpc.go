package suite

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/grpcmsg"
	"provenflow/internal/wire/inbound"
)

// grpcFile is Keploy's format for a gRPC request or response.
type grpcFile struct {
	Headers   grpcHeaders  `yaml:"headers"`
	Body      grpcBody     `yaml:"body"`
	Trailers  *grpcHeaders `yaml:"trailers,omitempty"`
	Open      bool         `yaml:"open,omitempty"`
	Timestamp time.Time    `yaml:"timestamp"`
}

type grpcHeaders struct {
	Pseudo   map[string]text `yaml:"pseudo_headers"`
	Ordinary headerFile      `yaml:"ordinary_headers"`
}

// grpcBody is one message in Keploy's fields. Any other number of them is a
// list, and a large body is an asset. The flag and length are never read.
type grpcBody struct {
	Compressed int      `yaml:"compression_flag"`
	Length     int      `yaml:"message_length"`
	Data       text     `yaml:"decoded_data"`
	Messages   *[]text  `yaml:"messages,omitempty"`
	Ref        *bodyRef `yaml:"body_ref,omitempty"`
}

// isGRPC reports whether all of a test fits the gRPC format. A gateway's error page does not.
func isGRPC(t trigger.Trigger) bool {
	e := inbound.ExchangeOf(t)
	return isHTTP(t) && e.Request.ProtoMajor == 2 && grpcmsg.Is(e.Request.Header) && grpcmsg.Is(e.Response.Header)
}

func (s *Suite) decodeGRPC(set string, f *testFile) (none trigger.Trigger, err error) {
	request, response := f.Spec.GRPCRequest, f.Spec.GRPCResponse
	if request == nil || response == nil {
		return none, errors.New("a gRPC test needs both spec.grpcReq and spec.grpcResp")
	}
	pseudo := request.Headers.Pseudo
	status, err := strconv.Atoi(string(cmp.Or(response.Headers.Pseudo[":status"], "200")))
	if err != nil || !strings.HasPrefix(string(pseudo[":path"]), "/") {
		return none, errors.New("a gRPC test needs a :path such as /shop.Orders/Get, and a number as its :status")
	}
	e := inbound.Exchange{Start: request.Timestamp, End: response.Timestamp, Lost: f.Spec.Metadata.Lost}
	e.Request = inbound.Request{
		Method: string(cmp.Or(pseudo[":method"], http.MethodPost)), URL: "http://" + string(pseudo[":authority"]+pseudo[":path"]),
		ProtoMajor: 2, Header: request.Headers.Ordinary.parse(),
	}
	e.Request.Header.Set("Host", string(pseudo[":authority"]))
	e.Response = inbound.Response{Status: status, Header: response.Headers.Ordinary.parse(), Open: response.Open}
	if response.Trailers != nil {
		e.Response.Trailer = response.Trailers.Ordinary.parse()
	}
	if !grpcmsg.Is(e.Request.Header) || !grpcmsg.Is(e.Response.Header) {
		return none, errors.New("a gRPC test needs content-type: application/grpc among both sets of ordinary_headers")
	}
	failed := cmp.Or(e.Response.Trailer.Get("Grpc-Status"), "0") != "0"
	var requestErr, responseErr error
	e.Request.Body, requestErr = s.readMessages(set, request.Body, false)
	e.Response.Body, responseErr = s.readMessages(set, response.Body, failed)
	return f.onItsPort(e), errors.Join(requestErr, responseErr)
}

// readMessages takes empty data for an empty message, but in a call that failed for none.
func (s *Suite) readMessages(set string, file grpcBody, failed bool) (body string, err error) {
	var texts []string
	switch {
	case file.Ref != nil:
		return s.readBody(set, bodyFile{Ref: file.Ref})
	case file.Messages != nil:
		for _, message := range *file.Messages {
			texts = append(texts, string(message))
		}
	case file.Data != "" || !failed:
		texts = []string{string(file.Data)}
	}
	for _, message := range texts {
		if _, err := grpcmsg.Parse(message); err != nil {
			return "", err
		}
	}
	return grpcmsg.Join(texts), nil
}

func (s *Suite) encodeGRPC(set string, t trigger.Trigger, f *testFile) error {
	e := inbound.ExchangeOf(t)
	authority, path, _ := strings.Cut(strings.TrimPrefix(e.Request.URL, "http://"), "/")
	request := &grpcFile{Timestamp: e.Start.UTC(), Headers: grpcHeaders{
		Pseudo:   map[string]text{":authority": text(authority), ":method": text(e.Request.Method), ":path": text("/" + path), ":scheme": "http"},
		Ordinary: formatLowerCase(e.Request.Header),
	}}
	delete(request.Headers.Ordinary, "host")
	response := &grpcFile{
		Timestamp: e.End.UTC(), Open: e.Response.Open,
		Headers:  grpcHeaders{map[string]text{":status": text(strconv.Itoa(e.Response.Status))}, formatLowerCase(e.Response.Header)},
		Trailers: &grpcHeaders{Ordinary: formatLowerCase(e.Response.Trailer)},
	}
	f.Spec.Port, f.Spec.GRPCRequest, f.Spec.GRPCResponse = e.Port, request, response
	var requestErr, responseErr error
	request.Body, requestErr = s.writeMessages(set, f.Name, "request", e.Request.Header, e.Request.Body)
	response.Body, responseErr = s.writeMessages(set, f.Name, "response", e.Response.Header, e.Response.Body)
	return errors.Join(requestErr, responseErr)
}

func formatLowerCase(header http.Header) headerFile {
	file := headerFile{}
	for name, values := range formatHeader(header) {
		file[strings.ToLower(name)] = values
	}
	return file
}

func (s *Suite) writeMessages(set, test, part string, header http.Header, body string) (file grpcBody, err error) {
	if grpcmsg.Compressed(header) {
		file.Compressed = 1
	}
	stored, err := s.writeBody(set, test, part, body)
	if file.Ref = stored.Ref; file.Ref != nil || err != nil {
		return file, err
	}
	messages := []text{}
	for _, message := range grpcmsg.Split(body) {
		messages = append(messages, text(message))
	}
	if len(messages) == 1 {
		raw, _ := grpcmsg.Parse(string(messages[0]))
		file.Data, file.Length = messages[0], len(raw)
	}
	if len(messages) != 1 || file.Data == "" && part == "response" { // which could also mean none
		file.Messages = &messages
	}
	return file, nil
}
