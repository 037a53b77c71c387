// Package container runs the app in the container that the user's docker run or Compose command describes.
//
// Prepare reads the command (line.go), and gets the image (run.go, compose.go). Each start then
// makes a new container (start.go), whose entrypoint is our own binary: the agent. That runs the
// tap there, and passes the app's sockets to the host over a Unix socket in a shared folder
// (channel.go). On the host, a remote stands for it. A second process, the cleaner, removes what
// we made, even if we are killed. A command without docker goes to launch.Shell.
package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/model/dest"
	"provenflow/internal/sandbox/launch"
)

// exitTimeout is how long a container gets to go away by itself once its agent has been told to.
const exitTimeout = 10 * time.Second

var errDetached = errors.New("the command detaches (-d or --wait), and keploy must stay with the app to see its traffic and to stop it: remove that flag")

// Options say which app to prepare.
type Options struct {
	Env     env.Env
	Command string // a shell line
	Name    string // of the app's container or Compose service, if the user gave one
	Real    dest.Real
	Output  io.Writer // takes what builds, pulls and the start of dependencies print
}

// App is the user's command, ready to be started any number of times.
type App struct {
	Record, Replay launch.Launcher
	Real           dest.Real // with the addresses of each container:IMAGE
	Service        string    // the Compose service that was taken for the app, if the user named none
	Warnings       []string

	env     env.Env
	command string
	engine  *engine
	cleaner *cleaner
	starter starter
	argv    []string // what the container would have run
	volumes []volume
	live    []string // the Compose services that a replay needs
	output  io.Writer
	clients sync.WaitGroup
	starts  atomic.Int32
	cache   sync.Map // see wire.Launch.Cache
	// mountZones is set once the image has turned out to lack a recording's time zone.
	mountZones atomic.Bool
}

// InContainer reports whether the command starts the app in a container.
func (a *App) InContainer() bool { return a.starter != nil }

// Starts reports whether a command starts its app in a container.
func Starts(command string) bool {
	_, call := findStart(command)
	return call != nil
}

// starter is docker run or Compose.
type starter interface {
	// command returns what runs one container in the foreground, with the agent as its entrypoint.
	command(context.Context, *App, start) ([]string, error)
	// listening is told when the app first listens while recording.
	listening(*App)
}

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
	if isRun, isUp := in.compose == nil && in.verb == "run", in.compose != nil && in.verb == "up"; !ok || !isRun && !isUp {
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
		a.cleaner, err = startCleaner(a.engine, leftovers{Docker: a.engine.docker, Folder: folder, Label: ownLabel + "=" + rand.Text()})
	}
	if err == nil {
		err = makeShared(a.shared(), program)
	}
	if err != nil {
		return fmt.Errorf("cannot make the folder for the app's container (TMPDIR chooses where): %w", err)
	}
	return nil
}

func (a *App) shared() string { return filepath.Join(a.cleaner.Folder, "shared") }

// Close removes what we made. It returns when that is done.
func (a *App) Close() error {
	if a.cleaner == nil {
		return nil
	}
	a.awaitClients()
	return a.cleaner.finish()
}

func (a *App) awaitClients() {
	ended := make(chan struct{})
	go func() {
		a.clients.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(exitTimeout):
	}
}
