package suite

// This file reads what only Keploy writes.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"provenflow/internal/model/trigger"
	"provenflow/internal/wire/httpmsg"
	"provenflow/internal/wire/inbound"
)

const keployPrefix = "api.keploy.io/"

// ByKeploy reports whether Keploy recorded the set.
func (c Config) ByKeploy() bool { return c.Started.IsZero() }

// keployDocument is the keys beside a spec that only Keploy uses. Without a
// mock's noise, its request is held to more, not less.
type keployDocument struct {
	Connection  ignored `yaml:"connectionId,omitempty"`
	LastUpdated ignored `yaml:"last_updated,omitempty"`
	Async       ignored `yaml:"async,omitempty"`
	MockNoise   ignored `yaml:"noise,omitempty"`
}

// keployMessage is those of a request or response.
type keployMessage struct {
	Params   ignored     `yaml:"url_params,omitempty"`
	Host     ignored     `yaml:"host,omitempty"`
	BodyType ignored     `yaml:"body_type,omitempty"`
	BodySize ignored     `yaml:"body_size,omitempty"`
	Form     []yaml.Node `yaml:"form,omitempty"`
	Binary   string      `yaml:"binary,omitempty"`
	Skipped  bool        `yaml:"body_skipped,omitempty"`
}

// lost says what Keploy left out of a message whose body is given.
func (m keployMessage) lost(body string) string {
	switch {
	case m.Skipped:
		return "Keploy did not store the response's body (body_skipped): record the test again"
	case body == "" && len(m.Form) > 0:
		return "Keploy stored a form's fields, not the body (form): record the test again"
	case body == "" && m.Binary != "":
		return "Keploy stored the body elsewhere (binary): record the test again"
	}
	return ""
}

// bodyText is a body, which Keploy stores as a list of chunks if it was streamed.
type bodyText text

func (b bodyText) MarshalYAML() (any, error) { return text(b).MarshalYAML() }

func (b *bodyText) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return node.Decode((*string)(b))
	}
	var chunks []struct{ Data yaml.Node }
	if err := node.Decode(&chunks); err != nil {
		return err
	}
	var parts []string
	var eventEnd string
	for _, chunk := range chunks {
		fields := chunk.Data.Content
		switch {
		case chunk.Data.Kind == yaml.ScalarNode:
			parts = append(parts, chunk.Data.Value)
		case chunk.Data.Kind != yaml.MappingNode:
			return fmt.Errorf("line %d: a body is text: quote it, or start it with |", node.Line)
		case len(fields) == 2 && fields[0].Value == "raw":
			parts = append(parts, fields[1].Value)
		default:
			parts, eventEnd = append(parts, serverSentEvent(fields)), "\n"
		}
	}
	*b = bodyText(strings.Join(parts, "\n") + eventEnd)
	return nil
}

func serverSentEvent(fields []*yaml.Node) string {
	var event strings.Builder
	for field := range slices.Chunk(fields, 2) {
		start := field[0].Value + ": "
		if field[0].Value == "comment" {
			start = ":"
		}
		for line := range strings.SplitSeq(field[1].Value, "\n") {
			event.WriteString(start + line + "\n")
		}
	}
	return event.String()
}

// withCookiesApart splits the repeats of Set-Cookie, which Keploy joins with commas as it does any header's, and which alone means something else once joined.
func withCookiesApart(header http.Header) http.Header {
	if joined := header["Set-Cookie"]; len(joined) == 1 {
		header["Set-Cookie"] = strings.Split(regexp.MustCompile(`,([^\s,;=]+=)`).ReplaceAllString(joined[0], "\n$1"), "\n")
	}
	return header
}

// adoptKeployTests undoes what Keploy does to a test as it stores it.
func adoptKeployTests(set *Set) error {
	if !set.Config.ByKeploy() {
		return nil
	}
	var values map[string]yaml.Node
	if node := set.Config.Other["template"]; !node.IsZero() {
		if err := node.Decode(&values); err != nil {
			return set.suite.inFile(path.Join(set.Name, ConfigFile), errors.New("template is not a map of names to values"))
		}
	}
	placeholder := regexp.MustCompile(`\{\{\s*((?:string|int|float)\s+)?\.([\w.-]+)\s*\}\}`)
	for _, t := range set.Tests {
		e := inbound.ExchangeOf(t.Trigger)
		e.Request.Body, e.Response.Body = decompressed(e.Request.Header, e.Request.Body), decompressed(e.Response.Header, e.Response.Body)
		e.Response.Joined = true
		t.Trigger = e.Trigger()
		fill := func(text string) string {
			return placeholder.ReplaceAllStringFunc(text, func(whole string) string {
				parts := placeholder.FindStringSubmatch(whole)
				if value := values[parts[2]]; value.Kind == yaml.ScalarNode {
					return value.Value
				}
				if parts[1] != "" { // without a type it may be the app's own text
					t.Trigger.Lost = cmp.Or(t.Trigger.Lost, fmt.Sprintf("Keploy's placeholder %s has no value under template in %s: record the test again", whole, ConfigFile))
				}
				return whole
			})
		}
		t.Trigger.Request, t.Trigger.Reply = trigger.Rewrite(t.Trigger.Request, fill), trigger.Rewrite(t.Trigger.Reply, fill)
	}
	return nil
}

// decompressed takes a body that Keploy may have stored either way.
func decompressed(header http.Header, body string) string {
	if plain, err := httpmsg.ContentCodings(header).Decode(body); err == nil {
		return plain
	}
	return body
}

// keployMocks reads the mocks of a set that has no mocks.yaml, if Keploy stored them in another format.
func (s *Suite) keployMocks(set string) ([]byte, error) {
	lines, err := s.readLimited(path.Join(set, "mocks.json"), MaxMocks)
	if gob := path.Join(set, "mocks.gob"); errors.Is(err, fs.ErrNotExist) && s.exists(gob) {
		return nil, s.inFile(gob, errors.New("mocks in Keploy's gob format cannot be read: record the set again"))
	}
	return bytes.ReplaceAll(clean(lines), []byte("\n{"), []byte("\n"+separator+"{")), err
}
