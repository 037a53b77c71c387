package mongo

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"provenflow/internal/model/call"
	"provenflow/internal/wire"
)

type sink chan call.Call

func (s sink) Add(c call.Call) { s <- c }

// converse records messages that go to the server and to the app in turn, and wants each to arrive unchanged.
func converse(t *testing.T, messages ...[]byte) (calls []string) {
	t.Helper()
	app, appSide := net.Pipe()
	server, serverSide := net.Pipe()
	added := make(sink, 100)
	go func() {
		defer close(added)
		record(&wire.Recording{
			App: wire.NewStream(appSide), Server: wire.NewStream(serverSide),
			Protocol: Protocol, Destination: "b:1", Sink: added, Monitored: func(string) {},
		})
	}()
	from, to := app, server
	for _, sent := range messages {
		if len(sent) > 0 {
			go from.Write(sent)
		}
		got := make([]byte, len(sent))
		to.SetReadDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.ReadFull(to, got); !bytes.Equal(got, sent) {
			t.Fatalf("sent %q, but %q arrived (%v)", sent, got, err)
		}
		from, to = to, from
	}
	app.Close()
	server.Close()
	for c := range added {
		if c.Role == call.Lost {
			calls = append(calls, "lost")
		} else if c.Role == call.Owned {
			calls = append(calls, c.Destination+" "+label(c.Request)+" "+c.Reply.String())
		}
	}
	return slices.Compact(calls)
}

func TestRecording(t *testing.T) {
	reply := func(flags byte, text string) []byte {
		b := frame(opMsg, []byte{flags, 0, 0, 0, 0}, raw(t, text))
		copy(b[8:12], b[4:8])
		return b
	}
	find, ok, garbage := msg(raw(t, `{"find": "c"}`)), reply(0, `{"ok": 1}`), []byte("this is not a message at all")
	const found = `b:1 find c {"ok": 1}`
	for what, c := range map[string]struct {
		messages [][]byte
		want     []string
	}{
		"a bad document costs one call": {[][]byte{msg(garbage), ok, find, ok}, []string{"lost", found}},
		"bad bytes from the app":        {[][]byte{garbage, garbage, garbage, garbage}, []string{"lost"}},
		"bad bytes from the server":     {[][]byte{find, garbage, find, ok}, []string{"lost"}},
		"a reply to something else":     {[][]byte{find, find, find, ok}, []string{"lost"}},
		"an app that gives up":          {[][]byte{find}, []string{"b:1 find c (absent)"}},
		"streamed replies":              {[][]byte{find, reply(moreToCome, `{"n": 1}`), nil, ok}, []string{`b:1 find c {"n": 1}`, found}},
		"any member of a replica set": {
			[][]byte{msg(raw(t, `{"hello": 1}`)), reply(0, `{"hosts": ["b:1", "a:1"], "ok": 1}`), find, ok}, []string{`a:1 find c {"ok": 1}`},
		},
	} {
		if got := converse(t, c.messages...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", what, got, c.want)
		}
	}
}
