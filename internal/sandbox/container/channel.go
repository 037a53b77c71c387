package container

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"provenflow/internal/model/pids"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
)

// maxMessage has room for all the files that a set keeps, which go in the message that starts a replay.
const maxMessage = 1<<31 - 1

// op names a call. Each stands for the method or function of that name in tap, proxy or launch.
type op string

const (
	// To the agent.
	opSite      op = "site"
	opStart     op = "start"
	opDial      op = "dial"    // the app
	opDialOut   op = "dialOut" // a dependency
	opSetClock  op = "setClock"
	opSkip      op = "skip"
	opBusy      op = "busy"
	opSample    op = "sample"
	opTerminate op = "terminate"
	opStop      op = "stop"
	opMirror    op = "mirror"
	opInspect   op = "inspect"
	opProcess   op = "process"
	opIssue     op = "issue"
	// To the host.
	opConnect   op = "connect"
	opResolve   op = "resolve"
	opAsk       op = "ask" // within a resolve
	opListening op = "listening"
)

// message holds the arguments or the results of any call.
type message struct {
	Op       op            `json:",omitzero"`
	To       tap.Addr      `json:",omitzero"`
	Port     int           `json:",omitzero"`
	Duration time.Duration `json:",omitzero"`
	Clock    tap.Clock     `json:",omitzero"`
	Busy     bool          `json:",omitzero"`
	Protocol string        `json:",omitzero"`
	Question string        `json:",omitzero"`
	Settings []string      `json:",omitzero"`
	Replay   bool          `json:",omitzero"`
	Argv     []string      `json:",omitzero"`
	Env      []string      `json:",omitzero"`
	Names    []string      `json:",omitzero"`
	Data     []byte        `json:",omitzero"`
	Chain    [][]byte      `json:",omitzero"`
	Zone     string        `json:",omitzero"`
	HasZone  bool          `json:",omitzero"`
	Setup    proxy.Setup   `json:",omitzero"`
	Notes    tap.Notes     `json:",omitzero"`
	PID      int           `json:",omitzero"`
	Process  pids.State    `json:",omitzero"`
	ExitCode int           `json:",omitzero"`
	Failure  *failure      `json:",omitzero"`

	conn net.Conn // travels as a descriptor, so no traffic is copied
}

// pack encodes a value for Data that JSON would corrupt, as a file's name or text need not be UTF-8.
func pack[T any](value T) []byte {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(value) // plain values always encode
	return data.Bytes()
}

func unpack[T any](data []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return value, err
}

// failure is an error that keeps its errno on the other side.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Unwrap() error {
	if f.Errno == 0 {
		return nil
	}
	return f.Errno
}

// channel carries messages between the host and the agent. The first is the socket in the
// mounted folder. Each call, in either direction, gets one of its own, sent over the first.
type channel struct {
	*net.UnixConn
	sending sync.Mutex
}

// send hands m.conn over: our copy is closed.
func (c *channel) send(m message) error {
	if m.conn != nil {
		defer m.conn.Close()
	}
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	head := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	if socket, ok := m.conn.(syscall.Conn); ok {
		err = c.writeWith(head, socket)
	} else {
		_, err = c.Write(head)
	}
	if err == nil {
		_, err = c.Write(body)
	}
	return err
}

func (c *channel) writeWith(head []byte, socket syscall.Conn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { _, _, err = c.WriteMsgUnix(head, syscall.UnixRights(int(fd)), nil) })
	return errors.Join(closed, err)
}

// reply sends m, or err in its place.
func (c *channel) reply(m message, err error) {
	if err != nil {
		m = message{Failure: &failure{Text: err.Error()}}
		errors.As(err, &m.Failure.Errno)
	}
	_ = c.send(m) // the caller has given up
}

// receive returns the next message, or the failure that it holds.
func (c *channel) receive() (m message, err error) {
	head, rights := make([]byte, 4), syscall.UnixRights(0) // room for one descriptor
	n, rightsSize, _, _, err := c.ReadMsgUnix(head, rights)
	if err != nil {
		return m, err
	}
	if m.conn, err = passedConn(rights[:rightsSize]); err != nil {
		return m, err
	}
	if _, err := io.ReadFull(c, head[n:]); err != nil {
		return m, err
	}
	size := binary.BigEndian.Uint32(head)
	if size > maxMessage {
		return m, fmt.Errorf("a message of %d bytes is too long", size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c, body); err != nil {
		return m, err
	}
	if err := json.Unmarshal(body, &m); err != nil {
		return m, err
	}
	if m.Failure != nil {
		return m, m.Failure
	}
	return m, nil
}

// open begins a call.
func (c *channel) open(request message) (*channel, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	request.conn = theirs
	if err := c.send(request); err != nil {
		ours.Close()
		return nil, err
	}
	return &channel{UnixConn: ours}, nil
}

// serve answers each call on its own goroutine, until the channel ends.
func (c *channel) serve(answer func(request message, call *channel)) {
	for {
		request, err := c.receive()
		conn, ok := request.conn.(*net.UnixConn)
		if err != nil || !ok {
			return
		}
		go answer(request, &channel{UnixConn: conn})
	}
}

// onHangUp calls f when the other side, which has nothing more to send, closes the call.
func (c *channel) onHangUp(f func()) {
	go func() {
		_, _ = c.Read(make([]byte, 1))
		f()
	}()
}
