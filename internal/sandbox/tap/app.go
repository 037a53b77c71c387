//go:build linux && (amd64 || arm64)

package tap

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/host/proc"
	"provenflow/internal/sandbox/tap/clock"
	"provenflow/internal/sandbox/tap/reaper"
	"provenflow/internal/sandbox/tap/view"
)

// drainTimeout bounds how long Stop lets serve functions read what the app sent before it ended.
const drainTimeout = 100 * time.Millisecond

// Main runs the tap's own child process and never returns in it; in any other process it returns
// at once. It is the first line of main and of TestMain.
func Main() {
	reaper.Main(rules, view.Remove)
}

// App is a running command and all its descendants.
type App struct {
	replay  bool
	host    string
	network Network
	reaper  *reaper.Reaper
	clock   *clock.Clock // nil while recording
	view    *view.View

	done     chan struct{}
	exitCode int
	stop     sync.Once
	stopped  context.Context // ends with Stop
	cancel   context.CancelFunc
	serving  counter
	owned    resources

	connecting singleflight.Group
	redirector redirector
	listeners  listeners
	acceptors  acceptors
	datagrams  datagrams
	local      localSockets
	aimed      aimedAt

	live, unfrozen, busy, denied, wrote set
}

// Start runs the command. An error names what is missing, and means that the app was not started.
func Start(config Config) (*App, error) {
	if !config.Replay {
		proc.SkipSmallIDs() // or a container's app may have the same id in some replays, and not in others
	}
	a := &App{replay: config.Replay, host: config.Host, network: config.Network, done: make(chan struct{})}
	a.redirector.ports = map[netip.Addr]*net.TCPListener{}
	a.local.standIns = map[Addr]*net.UnixListener{}
	a.datagrams.ports = map[netip.Addr]*net.UDPConn{}
	a.listeners.fronts, a.listeners.announced = map[uint16]*front{}, map[uint16]bool{}
	a.acceptors.listeners = map[uint64]*turns{}
	a.stopped, a.cancel = context.WithCancel(context.Background())
	if err := a.start(config); err != nil {
		a.cancel()
		a.owned.close()
		return nil, err
	}
	go a.reaper.Calls.Serve(a.pass, a.answer)
	go func() {
		a.exitCode = a.reaper.Wait()
		close(a.done)
	}()
	return a, nil
}

func (a *App) start(config Config) (err error) {
	if err := checkLoopback(); err != nil {
		return fmt.Errorf("cannot use the loopback interface: %w; bring it up with: ip link set lo up", err)
	}
	if config.Argv == nil {
		config.Argv = []string{"/bin/sh", "-c", config.Command}
	}
	e := env.Env{Dir: config.Dir, Vars: config.Env}
	spec := reaper.Spec{Argv: config.Argv, Env: e, Output: config.Output, Filter: recordFilter}
	if config.Files.Copies {
		spec.Filter = recordOnCopiesFilter
	}
	if a.replay {
		spec.Filter = replayFilter
		if config.Files.ReadOnly {
			spec.Filter = readOnlyFilter
		}
		if a.clock, err = clock.New(clock.Setting(config.Clock), a.unfrozen.add); err != nil {
			return fmt.Errorf("cannot make the app's clock (memfd_create): %w", err)
		}
		a.owned.add(a.clock)
	}
	if a.host != "" {
		spec.Filter += withHostName
	}
	if a.view, err = view.New(e, config.Files, a.replay, a.endBefore); err != nil {
		return err
	}
	a.owned.add(a.view)
	if a.replay {
		a.view.UseClock(a.clock.At)
	}
	spec.Scratch = a.view.Folder()
	if a.reaper, err = reaper.Start(spec); err != nil {
		return err
	}
	a.owned.add(a.reaper.Calls)
	if a.replay {
		a.clock.Follow(a.reaper.PID(), a.reaper.Calls)
	}
	return nil
}

// SetClock sets the wall clock of all the app's processes. It does nothing while recording.
func (a *App) SetClock(setting Clock) {
	if a.clock != nil {
		a.view.SettleTimes()
		a.clock.Set(clock.Setting(setting))
	}
}

// Skip moves the app's monotonic clocks on, and ends the timed waits that are then due. The wall clock keeps
// its setting, but waits with a deadline on it count d as passed too. It does nothing while recording.
func (a *App) Skip(d time.Duration) {
	if a.clock != nil {
		a.clock.Skip(d)
	}
}

// Busy reports whether, in a replay, any of the app's threads runs, could run, waits for a disk or for us,
// or is being woken by Skip.
func (a *App) Busy() bool { return a.clock != nil && a.clock.Busy() }

// Sample looks at what the app has done to its files. It must come before Stop.
func (a *App) Sample(q files.Query) (files.Sample, error) { return a.view.Tracker.Sample(q), nil }

// endBefore kills the app, which is left in its call so that it cannot act on a refusal.
func (a *App) endBefore(changed string) error {
	a.wrote.add(changed)
	a.reaper.Kill()
	<-a.done
	return syscall.EROFS
}

// Done is closed when all the command's processes have ended. A command that exits 0 and leaves
// a server behind is not done; one that fails takes the rest with it.
func (a *App) Done() <-chan struct{} { return a.done }

// ExitCode waits for Done and returns the command's exit code, which is 128+N after signal N.
func (a *App) ExitCode() int {
	<-a.done
	return a.exitCode
}

// PID is the process from which all of the app's descend, or 0 once they have ended.
func (a *App) PID() int {
	select {
	case <-a.done:
		return 0
	default:
		return a.reaper.PID()
	}
}

// Terminate sends SIGTERM to all the app's processes, the first time only.
func (a *App) Terminate() { a.reaper.Terminate() }

// Stop sends SIGTERM to all the app's processes, and SIGKILL after grace. When they are gone it
// closes every listener and connection of ours. It may be called more than once.
func (a *App) Stop(grace time.Duration) {
	a.reaper.Terminate()
	select {
	case <-a.done:
	case <-time.After(grace):
		a.reaper.Kill()
		<-a.done
	}
	a.stop.Do(func() {
		a.serving.wait(drainTimeout)
		a.cancel()
		a.owned.close()
	})
}

// Notes is what the tap has seen so far.
func (a *App) Notes() Notes {
	return Notes{Live: a.live.sorted(), Own: a.ownAddresses(), Unfrozen: a.unfrozen.sorted(), Busy: a.busy.sorted(), Denied: a.denied.sorted(), Wrote: a.wrote.sorted()}
}

// dial connects from our process, for no longer than the app runs.
func (a *App) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.stopped, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		a.owned.add(conn)
	}
	return conn, err
}
