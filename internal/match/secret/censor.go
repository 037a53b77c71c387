package secret

import (
	"io"
	"regexp"
	"strings"
	"sync"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// Censor stars out secrets in what is shown to people. It remembers each that it finds.
// It may be used from any goroutine.
type Censor struct {
	mu       sync.Mutex
	finder   *Finder
	forTests *Finder // gives stand-ins, for what may become a test
}

// NewCensor knows the credentials in an environment. fields are the names that keploy.yml lists.
func NewCensor(protocols call.Protocols, fields *sensitive.Fields, environment []string) *Censor {
	f := NewFinder(protocols, fields)
	f.standIn = func(_ field, value string) string { return strings.Repeat("*", len(value)) }
	c := &Censor{finder: f, forTests: NewFinder(protocols, fields)}
	c.Environment(environment)
	return c
}

// Environment adds the credentials in another environment.
func (c *Censor) Environment(variables []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finder.Environment(variables)
	c.forTests.Environment(variables)
}

// Know adds a set's real values.
func (c *Censor) Know(secrets []sensitive.Secret) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range secrets {
		if c.finder.table.get(s.Value) == nil {
			c.finder.table.add(s.Value, c.finder.standIn(field{}, s.Value))
		}
		c.forTests.table.add(s.StandIn, s.StandIn)
		c.forTests.table.add(s.Value, s.StandIn)
	}
}

// Log censors an app's output.
func (c *Censor) Log(text string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	looking, hiding := c.finder.looking(shown), c.finder.walker()
	looking.prose, hiding.prose = true, true
	looking.named("", text)
	return c.finder.Text(hiding.named("", text))
}

// Text censors the known secrets in text.
func (c *Censor) Text(text string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.finder.Text(text)
}

// Writer censors the known secrets in each write, and holds nothing back.
func (c *Censor) Writer(to io.Writer) io.Writer { return censoredWriter{c, to} }

type censoredWriter struct {
	censor *Censor
	to     io.Writer
}

func (w censoredWriter) Write(p []byte) (int, error) {
	return io.WriteString(w.to, w.censor.Text(string(p)))
}

// Request censors what an app sent to a dependency.
func (c *Censor) Request(protocol string, request tree.Node) tree.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	live := call.Call{Protocol: protocol, Request: request}
	c.finder.InCall(live)
	return c.finder.Call(live).Request
}

// Field censors the value at a path such as body.user.password or header.Set-Cookie[0].
func (c *Censor) Field(path string, value tree.Node) tree.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	var at field
	for name := range strings.SplitSeq(listIndex.ReplaceAllString(strings.TrimSuffix(path, ".body"), ""), ".") {
		at = c.finder.names.Within(at, name)
	}
	c.finder.looking(sent).node(at, value)
	return c.finder.walker().node(at, value).Rewrite(c.finder.Text)
}

var listIndex = regexp.MustCompile(`\[\d+\]`)
