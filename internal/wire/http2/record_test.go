package http2

import (
	"bytes"
	"io"
	"math"
	"testing"

	frames "golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"provenflow/internal/model/call"
	"provenflow/internal/wire"
)

type calls []call.Call

func (c *calls) Add(made call.Call) { *c = append(*c, made) }

// side writes the frames of one side of a connection.
type side struct{ bytes.Buffer }

func (s *side) headers(id uint32, end bool, fields ...string) *side {
	var block bytes.Buffer
	for i := 0; i < len(fields); i += 2 {
		hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: fields[i], Value: fields[i+1]})
	}
	frames.NewFramer(s, nil).WriteHeaders(frames.HeadersFrameParam{StreamID: id, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: end})
	return s
}

func (s *side) message(id uint32, end bool) *side {
	frames.NewFramer(s, nil).WriteData(id, end, []byte{0, 0, 0, 0, 2, 8, byte(id)})
	return s
}

func (s *side) ask(id uint32) *side {
	return s.headers(id, false, ":method", "POST", ":path", "/a.B/C", "content-type", "application/grpc").message(id, true)
}

func (s *side) answer(id uint32) *side {
	return s.headers(id, false, ":status", "200", "content-type", "application/grpc").message(id, false).headers(id, true, "grpc-status", "0")
}

func decodeBoth(app, server []byte) (recorded calls) {
	r := &recorder{Recording: &wire.Recording{App: &wire.Stream{}, Protocol: Protocol, Sink: &recorded}, streams: map[uint32]*stream{}, last: math.MaxUint32}
	r.decode(bytes.NewReader(app), r.fromApp)
	r.decode(bytes.NewReader(server), r.fromServer)
	r.stop(io.EOF, false)
	return recorded
}

func TestStreamsThatTheAppSendsAgainAreNoCalls(t *testing.T) {
	server := new(side).answer(1)
	framer := frames.NewFramer(server, nil)
	framer.WriteRSTStream(3, frames.ErrCodeRefusedStream)
	framer.WriteGoAway(3, frames.ErrCodeNo, nil)
	recorded := decodeBoth(new(side).ask(1).ask(3).ask(5).Bytes(), server.Bytes())
	const want = `{"status": 200, "header": {"Content-Type": "application/grpc"}, "messages": [{"1": 1}], "trailer": {"Grpc-Status": "0"}}`
	if len(recorded) != 1 || recorded[0].Request.Get("message").String() != `{"1": 1}` || recorded[0].Reply.String() != want {
		t.Errorf("recorded %v", recorded)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(new(side).ask(1).ask(3).Bytes(), new(side).answer(3).Bytes())
	f.Add(new(side).headers(1, true, ":method", "GET", ":path", "/").Bytes(), new(side).headers(1, false, ":status", "200").message(1, true).Bytes())
	f.Fuzz(func(t *testing.T, app, server []byte) {
		for _, c := range decodeBoth(app, server) {
			if c.Role == call.Owned && Protocol.Label(c.Request) == "" {
				t.Errorf("no label for %s", c.Request)
			}
		}
	})
}
