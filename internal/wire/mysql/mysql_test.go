package mysql

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

func testSession(caps capabilities) *session {
	return newSession(login{caps: caps}, tree.Obj(number("status", statusAutocommit)))
}

func mustQuery(t *testing.T, s *session, sql string) *command {
	t.Helper()
	c, err := s.decode(append([]byte{comQuery}, sql...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestPlumbingIsNarrow(t *testing.T) {
	for want, statements := range map[bool][]string{
		true: {
			"/* ping */ SELECT 1", "select 1+1 AS result", "SELECT @@session.auto_increment_increment AS a, @@version_comment LIMIT 1",
			"SELECT VERSION(), CONVERT_TZ('2001-01-01 01:00:00', 'UTC', 'UTC') IS NOT NULL", "SHOW VARIABLES LIKE 'sql_mode'",
			"SET NAMES 'utf8mb4' COLLATE utf8mb4_bin", "set autocommit=ON, sql_mode = concat(@@sql_mode,',STRICT_TRANS_TABLES')",
			"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "SET @@session.time_zone = '+00:00'", "USE app", "BEGIN", "ROLLBACK",
		},
		false: {
			"", "SELECT 2", "SELECT 1 FROM books", "SELECT 1; DELETE FROM books", "SELECT 1 /*!, charge() */", "SELECT NOW()",
			"SELECT @@version, charge()", "SELECT @@version FROM books", "SELECT @@identity", "SELECT LAST_INSERT_ID()", "SELECT @total",
			"SELECT @@version INTO @v", "SHOW TABLES", "SET @tenant = 1", "SET GLOBAL read_only = 1", "SET @@global.read_only = 1",
			"SET sql_mode = (SELECT m FROM modes)", "SET sql_mode = '', @a = 1", "SET PASSWORD = 'x'", "SET ROLE admin", "SET timestamp = 5",
			"SET STATEMENT max_statement_time = 1 FOR DELETE FROM books", "SET TRANSACTION READ ONLY", "SET", "COMMIT AND CHAIN",
			"BEGIN NOT ATOMIC DELETE FROM books; END",
		},
	} {
		for _, sql := range statements {
			if s := testSession(0); s.isPlumbing(mustQuery(t, s, sql)) != want {
				t.Errorf("%q: plumbing is %v", sql, !want)
			}
		}
	}
}

func TestCallsCarryWhatPlumbingChanged(t *testing.T) {
	for _, tc := range []struct{ statements, want string }{
		{"ROLLBACK|BEGIN|COMMIT|DO a", `{"sql": "DO a"}`},
		{"USE `Shop`|START TRANSACTION READ ONLY|DO a", `{"sql": "DO a", "database": "Shop", "transaction": "read only"}`},
		{"SET autocommit=0|DO a|COMMIT|ROLLBACK|SET autocommit=1|DO b", `{"sql": "DO a", "transaction": true}{"sql": "COMMIT", "transaction": true}{"sql": "DO b"}`},
		{"SET autocommit=0|DO a|SET autocommit=1", `{"sql": "DO a", "transaction": true}{"sql": "SET autocommit=1", "transaction": true}`},
		{"SET foreign_key_checks=OFF|DO a|SET foreign_key_checks=1|DO b", `{"sql": "DO a", "session": {"foreign_key_checks": "0"}}{"sql": "DO b"}`},
		{"SET sql_mode=''; DO a|DO b", `{"sql": "SET sql_mode=''; DO a"}{"sql": "DO b"}`},
		{"BEGIN|SAVEPOINT `x9`; SAVEPOINT y|ROLLBACK TO X9",
			`{"sql": "SAVEPOINT savepoint_1; SAVEPOINT savepoint_2", "transaction": true}{"sql": "ROLLBACK TO savepoint_1", "transaction": true}`},
		{`DO _binary'\0\'` + "\xff', 'text' -- trace 7", `{"sql": "DO _binary x'0027ff', 'text'"}`},
		{"ALTER USER u IDENTIFIED BY 'secret'", `{"sql": "ALTER USER u IDENTIFIED BY '[masked]'"}`},
	} {
		s, got := testSession(0), ""
		for sql := range strings.SplitSeq(tc.statements, "|") {
			c := mustQuery(t, s, sql)
			if !s.isPlumbing(c) {
				got += s.request(c).String()
			}
			s.advance(c, plainOK)
		}
		if got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.statements, got, tc.want)
		}
	}
}

func TestAReadFromOutsideATransactionDoesNotEndIt(t *testing.T) {
	s := testSession(0)
	read := mustQuery(t, s, "SELECT n FROM a")
	mock := &call.Call{Request: s.request(read), Reply: tree.Obj(number("status", statusAutocommit))}
	s.advance(mustQuery(t, s, "BEGIN"), plainOK)
	_, adapt := align(mock, s.request(read), strings.Clone)
	if s.advance(read, adapt(mock.Reply)); !s.inTransaction() {
		t.Error("the transaction has ended")
	}
}

func TestSettingsComeInAnyOrder(t *testing.T) {
	s := testSession(0)
	request := func(sql string) tree.Node { return s.plumbingRequest(mustQuery(t, s, sql)) }
	if want := request("SET a = 1, b = 2"); !want.Equal(request("SET b = 2, a = 1")) || want.Equal(request("SET b = 1, a = 2")) {
		t.Errorf("%s must match in any order, and only with these values", want)
	}
}

const sampleReply = `{"results":[{"columns":[
	{"name":"n","type":"longlong","flags":32},{"name":"t","type":"time","decimals":1},{"name":"d","type":"datetime"},
	{"name":"f","type":"float"},{"name":"id","type":"string","table":"b","real_table":"books"}],
	"rows":[[18446744073709551615,"-838:59:58.5","2001-01-01 00:00:00",0.1,{"hex":"00ff"}],[null,"00:00:00.0","0000-00-00 00:00:00",null,""]],"status":2},
	{"affected":300,"insert_id":70000,"warnings":1,"info":"done","status":3}]}`

func encodeReply(caps capabilities, c *command, reply tree.Node) ([]byte, error) {
	var out bytes.Buffer
	r := &replayer{session: testSession(caps), sender: sender{Writer: bufio.NewWriter(&out)}}
	err := r.sendReply(c, reply, false)
	r.Flush()
	return out.Bytes(), err
}

func TestReplyIsTheSameUnderAnyCapabilities(t *testing.T) {
	want, _ := tree.FromJSON(sampleReply)
	rapid.Check(t, func(t *rapid.T) {
		caps, c := capabilities(rapid.Uint64().Draw(t, "caps")*0x9e3779b97f4a7c15), &command{code: comExecute, Query: &sqltext.Query{}}
		encoded, err := encodeReply(caps, c, want)
		got, _, readErr := (&replyReader{in: bytes.NewReader(encoded), caps: caps}).read(c)
		if err != nil || readErr != nil || !got.Equal(want) {
			t.Fatalf("got %s (%v, %v)", got, err, readErr)
		}
	})
}

func TestEditedRowIsRefused(t *testing.T) {
	for _, edit := range [][2]string{{"18446744073709551615", "-1"}, {"00ff", "0g"}, {"0.1,", ""}, {"-838:", "soon:"}} {
		reply, _ := tree.FromJSON(strings.Replace(sampleReply, edit[0], edit[1], 1))
		if _, err := encodeReply(0, &command{code: comExecute}, reply); err != errBadMock {
			t.Errorf("%q for %q: %v", edit[1], edit[0], err)
		}
	}
}

func TestFramesJoin(t *testing.T) {
	var framed bytes.Buffer
	s := sender{Writer: bufio.NewWriter(&framed)}
	s.send(make(packet, maxChunk))
	s.Flush()
	frame := framed.Bytes()[:4+maxChunk]
	if p, last, err := readPacket(&framed); len(p) != maxChunk || last != 1 || err != nil {
		t.Errorf("a full frame and an empty one gave %d bytes, number %d, %v", len(p), last, err)
	}
	var endless []io.Reader
	for range 20 {
		endless = append(endless, bytes.NewReader(frame))
	}
	if _, _, err := readPacket(io.MultiReader(endless...)); !errors.Is(err, errTooLarge) {
		t.Errorf("past the cap: %v", err)
	}
}

func TestZstd(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	body := encoder.EncodeAll([]byte("\x02\x00\x00\x00hi"), nil)
	frame := append(packet{}.uint(uint64(len(body)), 4).uint(6, 3), body...)
	if p, _, err := readPacket(inflated(bufio.NewReader(bytes.NewReader(frame)), capZstd)); string(p) != "hi" {
		t.Errorf("got %q, %v", p, err)
	}
}

// FuzzExchange decodes any command and any reply, and encodes any mock.
func FuzzExchange(f *testing.F) {
	reply, _ := tree.FromJSON(sampleReply)
	encoded, _ := encodeReply(0, &command{code: comExecute}, reply)
	f.Add(uint64(0), []byte("\x17\x01\x00\x00\x00\x00\x01\x00\x00\x00\x00\x01\x0c\x00\x04\xd1\x07\x01\x01"), encoded, sampleReply)
	f.Add(uint64(capAttributes|capZlib), []byte("\x03\x00\x01SET a = 1; SAVEPOINT b; LOAD DATA LOCAL INFILE 'c'"), encoded, `{"error":{}}`)
	f.Add(uint64(capSessionTrack), []byte("\xfa\x01\x00\x00\x00\x80\x00\x01\x00\x00\x07\x02"), encoded, `{"tracked":[[0,"a","b"]]}`)
	f.Fuzz(func(t *testing.T, caps uint64, app, server []byte, mock string) {
		edited, _ := tree.FromJSON(mock)
		Protocol.Label(edited)
		encodeGreeting(edited, 1)
		greets(server)
		greeting, _ := decodeGreeting(server)
		decodeLogin(app, greeting)
		s := testSession(capabilities(caps))
		s.prepare(1, &command{Query: parseQuery("DO ?", true)}, tree.Obj(number("params", 1)))
		c, err := s.decode(app)
		if c == nil || err != nil {
			return
		}
		s.request(c)
		s.plumbingRequest(c)
		in := inflated(bufio.NewReader(bytes.NewReader(server)), s.caps)
		if reply, _, err := (&replyReader{in: in, caps: s.caps, file: func() ([]byte, error) { return nil, nil }}).read(c); err == nil {
			s.advance(c, reply)
		}
		s.advance(c, edited)
		encodeReply(s.caps, c, edited)
	})
}

func TestASavepointCostsTheSameLateInATransaction(t *testing.T) {
	s := testSession(0)
	allocatedBy := func(statements ...string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, sql := range statements {
			c := mustQuery(t, s, sql)
			s.request(c)
			s.advance(c, plainOK)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	var statements []string
	for i := range 5000 {
		statements = append(statements, fmt.Sprint("SAVEPOINT s", i), fmt.Sprint("RELEASE SAVEPOINT s", i))
	}
	allocatedBy("BEGIN")
	if early, late := allocatedBy(statements[:5000]...), allocatedBy(statements[5000:]...); late > early*3/2 {
		t.Errorf("the first half took %d bytes, and the second %d", early, late)
	}
}

func TestAReplyToAnotherCommandIsNotSent(t *testing.T) {
	query := mustQuery(t, testSession(0), "SELECT a FROM t")
	cursor := &command{code: comExecute, Query: query.Query, values: []tree.Node{tree.Boolean(true).As("cursor")}}
	fetch := &command{code: comFetch, Query: query.Query, prepared: &statement{columns: make([]tree.Node, 1)}}
	// For each reply, whether it fits those three.
	for text, want := range map[string][3]bool{
		`{"columns": [{}, {}], "rows": [[1, 2]]}`: {true, true, false},
		`{"affected": 1}`:                         {true, true, true},
		`{"columns": [{}], "status": 64}`:         {false, true, false},
		`{"rows": [[1]], "status": 64}`:           {false, false, true},
		`{"rows": [[1, 2]]}`:                      {false, false, false},
		`{"results": [{}, {}]}`:                   {false, false, false},
	} {
		reply, _ := tree.FromJSON(text)
		if got := [3]bool{query.fits(reply), cursor.fits(reply), fetch.fits(reply)}; got != want {
			t.Errorf("%s fits %v, want %v", text, got, want)
		}
	}
}
