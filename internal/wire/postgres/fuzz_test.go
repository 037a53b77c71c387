package postgres

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// script is a peer that says its bytes and hangs up.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)      { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error)     { return s.heard.Write(p) }
func (s *script) Close() error                    { return nil }
func (s *script) SetReadDeadline(time.Time) error { return nil }

func encoded(messages ...pg.Message) (b []byte) {
	for _, m := range messages {
		b = must(m.Encode(b))
	}
	return b
}

var (
	startUp   = encoded(&pg.StartupMessage{ProtocolVersion: pg.ProtocolVersion30, Parameters: map[string]string{"user": "u"}})
	sampleApp = encoded(&pg.Parse{Query: "SELECT $1"}, &pg.Describe{ObjectType: 'S'}, &pg.Bind{Parameters: [][]byte{{0, 1}}, ParameterFormatCodes: []int16{1}, ResultFormatCodes: []int16{1}},
		&pg.Describe{ObjectType: 'P'}, &pg.Execute{}, &pg.Sync{}, &pg.Query{String: "COPY t FROM STDIN"}, &pg.CopyData{Data: []byte(copyHeader + "\x00\x01")}, &pg.CopyDone{}, &pg.FunctionCall{})
	sampleColumns = &pg.RowDescription{Fields: []column{{DataTypeOID: 21}}}
	sampleServer  = encoded(&pg.ReadyForQuery{TxStatus: idle}, &pg.ParseComplete{}, &pg.ParameterDescription{ParameterOIDs: []uint32{21}}, sampleColumns, &pg.BindComplete{}, sampleColumns,
		&pg.DataRow{Values: [][]byte{{0, 1}}}, &pg.CommandComplete{}, &pg.ReadyForQuery{TxStatus: idle}, &pg.CopyInResponse{}, &pg.ErrorResponse{}, &pg.NotificationResponse{}, &pg.ReadyForQuery{TxStatus: idle})
)

// FuzzRecord checks that any traffic passes whole, and that no decoder panics on it.
func FuzzRecord(f *testing.F) {
	f.Add(sampleApp, sampleServer)
	f.Add([]byte("Q\x7f\xff\xff\xffSELECT"), sampleServer)
	f.Add(sampleApp, []byte("Z\x00\x00\x00\x05I?\x00\x00\x00\x01 and more"))
	f.Fuzz(func(t *testing.T, fromApp, fromServer []byte) {
		fromApp = append(bytes.Clone(startUp), fromApp...)
		app, server, recorded := &script{says: bytes.NewReader(fromApp)}, &script{says: bytes.NewReader(fromServer)}, &fakeBook{}
		record(&wire.Recording{App: wire.NewStream(app), Server: wire.NewStream(server), Protocol: Protocol, Shared: &sync.Map{}, Sink: recorded})
		if !bytes.Equal(server.heard.Bytes(), fromApp) || !bytes.Equal(app.heard.Bytes(), fromServer) {
			t.Error("the traffic did not pass whole")
		}
		if losses := strings.Join(recorded.requests(call.Lost), ""); strings.Contains(losses, "decoder failed") {
			t.Error(losses)
		}
	})
}

// editedMock is a book that has one reply for everything.
type editedMock struct {
	fakeBook
	reply tree.Node
}

func (m *editedMock) Answer(call.Call) (tree.Node, bool) { return m.reply, true }
func (m *editedMock) Plumbing(c call.Call) (tree.Node, bool) {
	return m.reply, !c.Request.Get("revision").Exists()
}

// FuzzReplay checks that whatever a mock holds, the app gets whole messages.
func FuzzReplay(f *testing.F) {
	f.Add(sampleApp, `{"params":["int2"],"columns":["a","b"],"types":["_numeric","tsrange/1/2"],"origins":"1:2","rows":[["{1.5}",{"binary":"00"}]],"tag":"x"}`)
	f.Add(sampleApp, `{"results":[{"copy":{"columns":-1},"rows":[1],"error":{"code":[]},"notices":[{}]}],"status":"?","commitError":1}`)
	f.Add(sampleApp, `{"canceled":true}`)
	f.Fuzz(func(t *testing.T, fromApp []byte, mock string) {
		reply, _ := tree.FromJSON(mock)
		Protocol.Label(reply)
		app := &script{says: io.MultiReader(bytes.NewReader(startUp), bytes.NewReader(fromApp))}
		replay(&wire.Replaying{App: wire.NewStream(app), Protocol: Protocol, Shared: &sync.Map{}, Book: &editedMock{reply: reply}})
		for heard := bufio.NewReader(&app.heard); heard.Buffered()+app.heard.Len() > 0; {
			if _, err := readMessage(heard); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// FuzzValue checks that any bytes of any type come back exactly.
func FuzzValue(f *testing.F) {
	for oid := range typesByOID {
		f.Add(oid, []byte("\x00\x00\x00\x01\x00\x00\x00\x00"))
		f.Add(oid, []byte("{1,2}"))
	}
	f.Fuzz(func(t *testing.T, oid uint32, value []byte) {
		value = append([]byte{}, value...)
		kind := typeOf(oid)
		kind.appendValue(nil, tree.Str(string(value)), true)
		decodeParameter(value, oid, true)
		if again, ok := kind.appendValue(nil, kind.decodeValue(value, true), true); !ok || !bytes.Equal(again[4:], value) {
			t.Errorf("%s %x came back as %x", kind.name, value, again)
		}
	})
}
