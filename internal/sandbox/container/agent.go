package container

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/sandbox/trust"
)

const (
	agentArg = "container-agent"
	zoneDir  = "/usr/share/zoneinfo"
	// scratchDir is writable in any container, whatever its user and root file system.
	scratchDir = "/dev/shm"
	// dockerGrace is how long docker stop waits by default.
	dockerGrace = 10 * time.Second
)

// agent is the container's first process. It runs the tap for the host, and is the tap's Network.
type agent struct {
	env     env.Env
	workDir string
	log     io.Writer // what docker logs shows

	host    *channel
	site    *launch.Site
	started atomic.Value // the launch.Process
}

// app is nil until it has started.
func (a *agent) app() launch.Process {
	app, _ := a.started.Load().(launch.Process)
	return app
}

// serve returns when the host hangs up or dies, and the container ends with it.
func (a *agent) serve(socket string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return fmt.Errorf("cannot reach keploy from the container: %w: the engine must run on the same Linux machine", err)
	}
	a.host = &channel{UnixConn: conn}
	if a.site, err = launch.Here(a.env, &trust.Installer{TempDir: scratchDir, Roots: path.Join(mountPoint, rootsFile)}); err != nil {
		return err
	}
	defer a.site.Close()
	go a.passOnStop()
	a.host.serve(a.answer)
	if app := a.app(); app != nil {
		app.Stop(0) // with --pid host, the kernel would not
	}
	return nil
}

func (a *agent) passOnStop() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	<-signals
	if app := a.app(); app != nil {
		app.Stop(dockerGrace)
	} else {
		a.host.Close()
	}
}

func (a *agent) answer(request message, call *channel) {
	defer call.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	call.onHangUp(cancel)
	var result message
	var err error
	switch app := a.app(); request.Op {
	case opSite:
		_, missing := os.Stat(path.Join(zoneDir, request.Zone))
		result = message{Setup: a.site.Setup, Settings: a.env.Vars, Zone: a.site.Zone, HasZone: missing == nil}
	case opStart:
		result.ExitCode, err = a.run(request, call)
	case opDial:
		result.conn, err = app.Dial(ctx, request.Port)
	case opDialOut:
		network := "unix"
		if request.To.IP.IsValid() {
			network = "tcp"
		}
		result.conn, err = new(net.Dialer).DialContext(ctx, network, request.To.String())
	case opSetClock:
		app.SetClock(request.Clock)
	case opSkip:
		app.Skip(request.Duration)
	case opBusy:
		result.Busy = app.Busy()
	case opSample:
		result.Data, err = sample(app, request.Data)
	case opTerminate:
		app.Terminate()
	case opStop:
		app.Stop(request.Duration)
		result.Notes = app.Notes()
	case opMirror:
		var chain []*x509.Certificate
		if chain, err = x509.ParseCertificates(slices.Concat(request.Chain...)); err == nil {
			result, err = packCertificate(a.site.Issuer.Mirror(chain))
		}
	case opInspect:
		result.Settings = a.site.Inspect(request.Protocol, request.Question)
	case opProcess:
		result.Process = a.site.Process(request.PID)
	case opIssue:
		result, err = packCertificate(a.site.Issuer.Issue(request.Names))
	}
	call.reply(result, err)
}

// run starts the app, replies with a stream of its output, and waits for its exit code.
func (a *agent) run(request message, call *channel) (int, error) {
	output, theirs, err := socketPair()
	if err != nil {
		return 0, err
	}
	defer output.Close()
	spec, err := unpack[files.Spec](request.Data)
	if err != nil {
		return 0, err
	}
	spec.Roots, spec.Scratch = withImage(spec.Roots, a.workDir), filesDir
	app, err := a.site.Start(tap.Config{
		Argv: request.Argv, Env: request.Env, Replay: request.Replay, Clock: request.Clock, Network: a, Files: spec,
		Output: io.MultiWriter(output, a.log),
	})
	if err != nil {
		return 0, err
	}
	a.started.Store(app)
	call.reply(message{conn: theirs}, nil)
	return app.ExitCode(), nil
}

func sample(app launch.Process, packed []byte) ([]byte, error) {
	query, err := unpack[files.Query](packed)
	if err != nil {
		return nil, err
	}
	sample, err := app.Sample(query)
	return pack(sample), err
}

func packCertificate(cert *tls.Certificate, err error) (message, error) {
	if err != nil {
		return message{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	return message{Chain: cert.Certificate, Data: key}, err
}

func (a *agent) Connect(to tap.Addr, _ func(context.Context) (net.Conn, error)) (func(net.Conn), error) {
	call, err := a.host.open(message{Op: opConnect, To: to})
	if err != nil {
		return nil, err
	}
	if _, err := call.receive(); err != nil {
		call.Close()
		return nil, err
	}
	return func(conn net.Conn) {
		call.reply(message{conn: conn}, nil)
		call.Close()
	}, nil
}

func (a *agent) Resolve(query []byte, ask func(context.Context, []byte) ([]byte, error)) []byte {
	call, err := a.host.open(message{Op: opResolve, Data: query})
	if err != nil {
		return nil
	}
	defer call.Close()
	for {
		m, _ := call.receive()
		if m.Op != opAsk {
			return m.Data
		}
		answer, err := ask(context.Background(), m.Data)
		call.reply(message{Data: answer}, err)
	}
}

func (a *agent) Listening(port int, front net.Listener) {
	call, err := a.host.open(message{Op: opListening, Port: port, Replay: front == nil})
	if err != nil {
		return
	}
	defer call.Close()
	if front == nil {
		return
	}
	call.onHangUp(func() { front.Close() })
	for {
		conn, err := front.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		call.reply(message{conn: conn}, err)
	}
}
