package replay

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/call"
	"provenflow/internal/model/trigger"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/suite"
)

const (
	// startTimeout allows for a command that compiles the app first.
	startTimeout = 2 * time.Minute
	// portTimeout is how long the port of a test may take once another is open.
	portTimeout = 30 * time.Second
	stopGrace   = 200 * time.Millisecond
)

// app is one running copy of the app, and its tap.Network.
type app struct {
	*proxy.Proxy
	book    *mutedBook
	process launch.Process
	senders trigger.Senders
	refused func() // set in a sparing round, and told of each call to a mock.real destination

	mu     sync.Mutex
	ports  []int
	opened chan struct{} // signals a new port
}

func startApp(site *launch.Site, book call.Book, opts Options, config suite.Config, spec files.Spec, offset time.Duration, refused func()) (_ *app, err error) {
	muting := &mutedBook{Book: book}
	site.Folders = append(site.Folders, config.HomeRoots()...)
	outbound := proxy.Replayer(muting, site.Real, site.Site)
	a := &app{Proxy: outbound, book: muting, opened: make(chan struct{}, 1)}
	a.senders.App = appPorts{a}
	if opts.Spare {
		a.refused = refused
	}
	env := slices.Concat(outbound.Env(), config.Env)
	if config.TimeZone != "" {
		env = append(env, "TZ="+config.TimeZone)
	}
	a.process, err = site.Start(tap.Config{Env: env, Output: opts.Output, Replay: true, Clock: tap.Clock{Offset: offset}, Network: a, Files: spec})
	if err != nil {
		outbound.Close()
		return nil, err
	}
	return a, nil
}

func (a *app) Listening(port int, _ net.Listener) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ports = append(a.ports, port)
	select {
	case a.opened <- struct{}{}:
	default:
	}
}

// appPorts is an app as a trigger.App. It has the same ports as while recording, but nobody else can reach them.
type appPorts struct{ *app }

func (a appPorts) Listening(ctx context.Context, port int) (trigger.Dial, error) {
	for {
		a.mu.Lock()
		ports := a.ports
		a.mu.Unlock()
		if len(ports) > 0 && (port == 0 || slices.Contains(ports, port)) {
			return func(ctx context.Context) (net.Conn, error) { return a.process.Dial(ctx, cmp.Or(port, ports[0])) }, nil
		}
		timeout, late := startTimeout, fmt.Errorf("the app did not listen on a TCP port within %v: check that the command starts the server", startTimeout)
		if len(ports) > 0 {
			timeout, late = portTimeout, fmt.Errorf("the tests were recorded on port %d, but the app listens on %v: start it on the recorded port", port, ports)
		}
		select {
		case <-a.opened:
		case <-time.After(timeout):
			return nil, late
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (a *app) stop() tap.Notes {
	a.senders.Close()
	a.process.Stop(stopGrace)
	a.Close()
	return a.process.Notes()
}
