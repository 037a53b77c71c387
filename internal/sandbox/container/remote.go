package container

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/pids"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/tap"
)

const (
	// killedCode is the exit code of an app whose container was killed.
	killedCode = 128 + int(syscall.SIGKILL)
	// agentTimeout bounds a call that the agent answers at once, unless its container is paused.
	agentTimeout = 30 * time.Second
)

// remote is the host's side of one agent: a proxy.Issuer and, once started, a launch.Process.
type remote struct {
	agent    *channel
	argv     []string
	roots    files.Roots
	network  tap.Network
	done     chan struct{}
	exitCode int
	notes    tap.Notes
	stop     sync.Once
	stopped  context.Context // ends with Stop
	cancel   context.CancelFunc
}

func newRemote(conn *net.UnixConn, argv []string, roots files.Roots) *remote {
	r := &remote{agent: &channel{UnixConn: conn}, argv: argv, roots: roots, done: make(chan struct{})}
	r.stopped, r.cancel = context.WithCancel(context.Background())
	return r
}

// close ends the container.
func (r *remote) close() {
	r.cancel()
	r.agent.Close()
}

func (r *remote) call(ctx context.Context, request message) (message, error) {
	call, err := r.agent.open(request)
	if err != nil {
		return message{}, fmt.Errorf("the app's container has ended: %w", err)
	}
	defer call.Close()
	defer context.AfterFunc(ctx, func() { call.Close() })()
	result, err := call.receive()
	switch {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, io.EOF):
		err = errors.New("the app's container has ended")
	}
	return result, err
}

func (r *remote) callWithTimeout(request message) (message, error) {
	ctx, cancel := context.WithTimeout(r.stopped, agentTimeout)
	defer cancel()
	return r.call(ctx, request)
}

func (r *remote) start(config tap.Config) (launch.Process, error) {
	r.network, config.Files.Roots = config.Network, r.roots
	go r.agent.serve(r.answer)
	call, err := r.agent.open(message{Op: opStart, Argv: r.argv, Env: config.Env, Replay: config.Replay, Clock: config.Clock, Data: pack(config.Files)})
	if err != nil {
		return nil, fmt.Errorf("cannot start the app in its container: %w", err)
	}
	started, err := call.receive()
	if err != nil {
		call.Close()
		return nil, fmt.Errorf("in the app's container: %w", err)
	}
	go func() {
		defer close(r.done)
		defer call.Close()
		defer started.conn.Close()
		defer context.AfterFunc(r.stopped, func() { started.conn.Close(); call.Close() })()
		_, _ = io.Copy(config.Output, started.conn)
		_, _ = io.Copy(io.Discard, started.conn) // the app must not block if Output has failed
		ended, err := call.receive()
		if r.exitCode = ended.ExitCode; err != nil {
			r.exitCode = killedCode
		}
	}()
	return r, nil
}

func (r *remote) answer(request message, call *channel) {
	switch request.Op {
	case opConnect:
		r.connect(request.To, call)
	case opResolve:
		defer call.Close()
		call.reply(message{Data: r.network.Resolve(request.Data, func(ctx context.Context, query []byte) ([]byte, error) {
			defer context.AfterFunc(ctx, func() { call.Close() })()
			call.reply(message{Op: opAsk, Data: query}, nil)
			answer, err := call.receive()
			return answer.Data, err
		})}, nil)
	case opListening:
		if request.Replay {
			call.Close()
			r.network.Listening(request.Port, nil)
			return
		}
		context.AfterFunc(r.stopped, func() { call.Close() })
		r.network.Listening(request.Port, remoteListener{call, request.Port})
	}
}

func (r *remote) connect(to tap.Addr, call *channel) {
	serve, err := r.network.Connect(to, func(ctx context.Context) (net.Conn, error) {
		reached, err := r.call(ctx, message{Op: opDialOut, To: to})
		return reached.conn, err
	})
	if call.reply(message{}, err); err != nil {
		call.Close()
		return
	}
	joined, _ := call.receive()
	call.Close()
	if joined.conn == nil {
		joined.conn = call // serve may hold a connection of its own, which it releases on seeing this one closed
	}
	serve(joined.conn)
}

// remoteListener accepts what the agent accepts on one of the app's ports.
type remoteListener struct {
	*channel
	port int
}

func (f remoteListener) Addr() net.Addr { return &net.TCPAddr{Port: f.port} }

func (f remoteListener) Accept() (net.Conn, error) {
	accepted, err := f.receive()
	if err != nil || accepted.conn == nil {
		return nil, net.ErrClosed
	}
	return accepted.conn, nil
}

func (r *remote) Dial(ctx context.Context, port int) (net.Conn, error) {
	dialled, err := r.call(ctx, message{Op: opDial, Port: port})
	return dialled.conn, err
}

func (r *remote) SetClock(setting tap.Clock) { r.changeTime(message{Op: opSetClock, Clock: setting}) }

func (r *remote) Skip(d time.Duration) { r.changeTime(message{Op: opSkip, Duration: d}) }

// changeTime ends the container rather than let a test run on the wrong clock.
func (r *remote) changeTime(request message) {
	if _, err := r.callWithTimeout(request); err != nil {
		r.close()
	}
}

func (r *remote) Busy() bool {
	found, _ := r.callWithTimeout(message{Op: opBusy}) // an ended container does nothing
	return found.Busy
}

func (r *remote) Sample(query files.Query) (files.Sample, error) {
	found, err := r.callWithTimeout(message{Op: opSample, Data: pack(query)})
	if err != nil {
		return files.Sample{}, err
	}
	return unpack[files.Sample](found.Data)
}

func (r *remote) Done() <-chan struct{} { return r.done }

func (r *remote) ExitCode() int {
	<-r.done
	return r.exitCode
}

func (r *remote) Terminate() {
	_, _ = r.callWithTimeout(message{Op: opTerminate}) // Stop ends a container that does not answer
}

func (r *remote) Stop(grace time.Duration) {
	r.stop.Do(func() {
		stopped, err := r.callWithTimeout(message{Op: opStop, Duration: grace})
		if r.notes = stopped.Notes; err != nil {
			r.close()
		}
		<-r.done
		r.cancel()
	})
}

// Notes is what the tap had seen by Stop.
func (r *remote) Notes() tap.Notes { return r.notes }

func (r *remote) inspect(protocol, question string) []string {
	found, _ := r.callWithTimeout(message{Op: opInspect, Protocol: protocol, Question: question}) // the protocol says what it lacks
	return found.Settings
}

func (r *remote) process(pid int) pids.State {
	found, _ := r.callWithTimeout(message{Op: opProcess, PID: pid}) // an ended container has no process
	return found.Process
}

// Mirror is the agent's to answer, as the roots that count are the container's.
func (r *remote) Mirror(chain []*x509.Certificate) (*tls.Certificate, error) {
	request := message{Op: opMirror}
	for _, cert := range chain {
		request.Chain = append(request.Chain, cert.Raw)
	}
	return unpackCertificate(r.callWithTimeout(request))
}

func (r *remote) Issue(names []string) (*tls.Certificate, error) {
	return unpackCertificate(r.callWithTimeout(message{Op: opIssue, Names: names}))
}

func unpackCertificate(m message, err error) (*tls.Certificate, error) {
	if err != nil {
		return nil, err
	}
	key, err := x509.ParsePKCS8PrivateKey(m.Data)
	return &tls.Certificate{Certificate: m.Chain, PrivateKey: key}, err
}
