package proxy

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"provenflow/internal/model/call"
	"provenflow/internal/model/dest"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// lookUp resolves a name with a server that has one address for everything.
func (w *world) lookUp(name string) {
	asked := dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	m := dnsmessage.Message{Questions: []dnsmessage.Question{asked}}
	query, _ := m.Pack()
	w.Resolve(query, func(context.Context, []byte) ([]byte, error) {
		w.dialed = append(w.dialed, "DNS")
		m.Response = true
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: asked.Name, Class: asked.Class}, Body: &dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}}}}
		return m.Pack()
	})
}

func TestNamesThatShareAnAddress(t *testing.T) {
	server := listen(t, shout)
	app := func(names ...string) func(*world) {
		return func(w *world) {
			for _, name := range names {
				w.lookUp(name)
			}
			for _, name := range []string{"a.example", "data.example"} {
				conn, err := w.dial("192.0.2.1:7", server)
				must(t, err)
				exchange(t, conn, name+"\n", strings.ToUpper(name)+"\n")
				conn.Close()
			}
		}
	}
	r := record(t, nil, app("a.example", "data.example"))
	for _, c := range r.calls {
		if c.Role == call.Owned && strings.ToUpper(c.Destination) != strings.TrimSpace(c.Reply.Get("data").Text)+":7" {
			t.Errorf("%v went to %s", c.Reply, c.Destination)
		}
	}
	r.kept(t, app("data.example", "a.example"))

	real := dest.Real{"live.example:7"}
	o := record(t, real, app("live.example")).replay(t, real, app("live.example"))
	wantList(t, "dialled for mock.real", o.dialed, "DNS", server, server)
}

func FuzzFirstBytes(f *testing.F) {
	for _, first := range []string{"CONNECT a:1 HTTP/1.1\r\n\r\n", "\x16\x03\x01\x00\x04\x01\x00\x00\x00", "*1\r\n$4\r\nPING\r\n", "\r\n\r\n"} {
		f.Add([]byte(first))
	}
	f.Fuzz(func(t *testing.T, first []byte) {
		stream := func() *wire.Stream {
			ours, theirs := net.Pipe()
			go func() {
				theirs.Write(first)
				theirs.Close()
			}()
			t.Cleanup(func() { ours.Close() })
			return wire.NewStream(ours)
		}
		if len(first) > 0 {
			protocols.OpenedBy(first)
			protocols.GreetedBy(first)
		}
		opensTLS(first)
		opensTunnel(first)
		if text, target, err := peekHead(stream()); err == nil && !strings.Contains(text, target) {
			t.Errorf("%q is not in %q", target, text)
		}
		_, whole := peekHello(stream())
		if again, _ := io.ReadAll(whole); string(again) != string(first) {
			t.Errorf("looking at the hello left %q", again)
		}
	})
}
