// Package container runs the app in the container that the user's docker run or Compose command describes.
// Our own binary is that container's entrypoint, the agent, and runs the tap there; docs/docker.md tells the rest.
package container

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
)

// endTime is how long a container gets to go away by itself once its agent has been told to.
const endTime = 10 * time.Second

var errDetached = errors.New("the command detaches (-d or --wait), and keploy must stay with the app to see its traffic and to stop it: remove that flag")

// Options say which app to prepare.
type Options struct {
	Env     env.Env
	Command string // a shell line
	Name    string // of the app's container or Compose service, if the user gave one
	Real    proxy.Real
	Output  io.Writer // takes what builds, pulls and the start of dependencies print
}

// App is the user's command, ready to be started any number of times.
type App struct {
	Record, Replay launch.Launcher
	Real           proxy.Real // with the addresses of each container:IMAGE
	Service        string     // the Compose service that was taken for the app, if the user named none
	Warnings       []string

	env     env.Env
	command string
	engine  *engine
	janitor *janitor
	starter starter
	argv    []string // what the container would have run
	volumes []volume
	live    []string // the Compose services that a replay needs
	output  io.Writer
	clients sync.WaitGroup
	starts  atomic.Int32
	// lendZones is set once the image has turned out to lack a recording's time zone.
	lendZones atomic.Bool
}

// InContainer reports whether the command starts the app in a container.
func (a *App) InContainer() bool { return a.starter != nil }

// starter is docker run or Compose.
type starter interface {
	// command returns what runs one container in the foreground, with the agent as its entrypoint.
	command(context.Context, *App, start) ([]string, error)
	// listening is told when the app first listens while recording.
	listening(*App)
}

// start is what we add to one container.
type start struct {
	replay bool
	agent  []string
	mounts []mount // read-only
}

type mount struct{ source, target string }

// Prepare picks how the app is started. For a container it runs what precedes docker in the line,
// and has the image built or pulled, once. The App must be closed.
func Prepare(ctx context.Context, opts Options) (*App, error) {
	a := &App{Real: opts.Real, env: opts.Env, command: opts.Command, output: opts.Output}
	if err := a.prepare(ctx, opts); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *App) prepare(ctx context.Context, opts Options) error {
	file, call := findStart(opts.Command)
	if call == nil {
		if opts.Name != "" {
			return fmt.Errorf("--container-name is %s, but the command does not end in docker run or docker compose up: give that command itself, not a script that runs it", opts.Name)
		}
		err := a.findLive(ctx, &engine{[]string{"docker"}, opts.Env}, nil)
		a.Record = launch.Shell(opts.Env, opts.Command, a.Real)
		a.Replay = a.Record
		return err
	}
	words, e, err := evaluate(ctx, opts.Env, file, call, opts.Output)
	if err != nil {
		return err
	}
	in, ok := parseInvocation(words)
	if isRun := in.compose == nil && in.verb == "run"; !ok || !isRun && (in.compose == nil || in.verb != "up") {
		return errors.New("the command must end in docker run or docker compose up: keploy makes the app's container itself, to run inside it")
	}
	a.engine, e.docker = e, in.docker
	a.Record = func(ctx context.Context, _ string) (*launch.Site, error) { return a.open(ctx, false, "") }
	a.Replay = func(ctx context.Context, zone string) (*launch.Site, error) { return a.open(ctx, true, zone) }
	if err := e.check(ctx); err != nil {
		return err
	}
	if err := a.makeFolder(); err != nil {
		return err
	}
	if in.compose != nil {
		return a.prepareCompose(ctx, in, opts.Name)
	}
	if err := a.prepareRun(ctx, in.args, opts.Name); err != nil {
		return err
	}
	return a.findLive(ctx, e, nil)
}

// makeFolder makes a private folder, with one inside it that the container sees.
func (a *App) makeFolder() error {
	program, err := readStatic("/proc/self/exe")
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp(a.env.TempDir(), "keploy-container-")
	if err == nil {
		a.janitor, err = startJanitor(a.engine, leftovers{Docker: a.engine.docker, Folder: folder, Label: ownLabel + "=" + rand.Text()})
	}
	if err == nil {
		err = makeShared(a.shared(), program)
	}
	if err != nil {
		return fmt.Errorf("cannot make the folder for the app's container (TMPDIR chooses where): %w", err)
	}
	return nil
}

func (a *App) shared() string { return filepath.Join(a.janitor.Folder, "shared") }

// Close removes what we made. It returns when that is done.
func (a *App) Close() error {
	if a.janitor == nil {
		return nil
	}
	a.awaitClients()
	return a.janitor.finish()
}

func (a *App) awaitClients() {
	ended := make(chan struct{})
	go func() {
		a.clients.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(endTime):
	}
}

// open starts a fresh container, in which the agent waits to be told to start the app.
func (a *App) open(ctx context.Context, replay bool, zone string) (*launch.Site, error) {
	lent := a.lendZones.Load()
	conn, err := a.connect(ctx, replay, lent)
	if err != nil {
		return nil, err
	}
	r := newRemote(conn, a.argv, a.roots())
	there, err := r.callBriefly(message{Op: opSite, Zone: zone})
	if err != nil {
		r.close()
		return nil, err
	}
	if !lent && !there.HasZone && zone != there.Zone && canLend(zone) {
		r.close()
		a.lendZones.Store(true)
		return a.open(ctx, replay, zone)
	}
	site := &launch.Site{
		Site: proxy.Site{Setup: there.Setup, Issuer: r, Dir: a.env.Dir, Given: append(slices.Clip(a.env.Vars), a.command), Inspect: r.inspect, Close: r.close},
		Real: a.Real, Settings: append(there.Settings, a.argv...), Zone: there.Zone, Start: r.start, Process: r.process,
	}
	if !replay {
		site.Start = func(config tap.Config) (launch.Process, error) {
			config.Network = announcer{config.Network, sync.OnceFunc(func() { a.starter.listening(a) })}
			return r.start(config)
		}
		site.Close = func() {
			r.close()
			a.awaitClients()
			_ = a.janitor.removeContainers(a.engine, a.live) // the janitor tries again, and reports
		}
	}
	return site, nil
}

// canLend reports whether a time zone needs a file, and this machine has it.
func canLend(zone string) bool {
	_, err := os.Stat(path.Join(zoneDir, zone))
	return err == nil && zone != "" && path.Base(zone) != "UTC"
}

// announcer tells when the app listens.
type announcer struct {
	tap.Network
	announce func()
}

func (n announcer) Listening(port int, front net.Listener) {
	n.announce()
	n.Network.Listening(port, front)
}

// connect runs the container's command, and waits until its agent calls.
func (a *App) connect(ctx context.Context, replay, lendZones bool) (*net.UnixConn, error) {
	socket := fmt.Sprint(a.starts.Add(1), ".sock")
	listener, err := listenIn(a.shared(), socket)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	s := start{replay, []string{path.Join(mountPoint, programFile), agentArg, path.Join(mountPoint, socket)}, []mount{{a.shared(), mountPoint}}}
	if lendZones {
		s.mounts = append(s.mounts, mount{zoneDir, zoneDir})
	}
	argv, err := a.starter.command(ctx, a, s)
	if err != nil {
		return nil, err
	}
	progress := a.output
	if replay {
		progress = io.Discard
	}
	// The container outlives ctx, which for a recording ends while the app is still needed.
	starting, abandon := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, abandon)()
	c, err := a.startClient(starting, progress, false, argv...)
	if err != nil {
		return nil, err
	}
	go func() {
		<-c.exited
		listener.Close()
	}()
	conn, err := listener.AcceptUnix()
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		time.Sleep(createLag)
		return nil, fmt.Errorf("the app's container had not started yet: %w", ctx.Err())
	case !errors.Is(err, net.ErrClosed):
		return nil, err
	case c.err != nil && strings.Contains(c.err.Error(), s.agent[0]):
		return nil, fmt.Errorf("the container cannot run keploy from %s: the engine must be on this machine, and TMPDIR a folder that it sees and that is not mounted noexec: %w", a.janitor.Folder, c.err)
	}
	return nil, fmt.Errorf("the app's container did not start: %w", cmp.Or(c.err, err))
}

// listenIn makes a socket for any user of the container. Its path may be too long for an address.
func listenIn(folder, name string) (*net.UnixListener, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(filepath.Join(folder, name), 0o666)
}
