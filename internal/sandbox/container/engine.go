package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"provenflow/internal/host/env"
)

// engine is the user's docker command, with the folder and environment that the user gave it.
type engine struct {
	docker []string
	env    env.Env
}

// command runs in a session of its own, so a terminal's Ctrl+C reaches only us.
func (e *engine) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := e.env.Command(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return killGroup(cmd.Process.Pid) }
	return cmd
}

func killGroup(leader int) error { return syscall.Kill(-leader, syscall.SIGKILL) }

// output runs a program. Its error is in the program's own words.
func (e *engine) output(ctx context.Context, argv ...string) ([]byte, error) {
	out, err := e.command(ctx, argv...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(outputTail{exit.Stderr}.String())
	}
	return out, err
}

// lines runs docker, and returns the lines that it prints.
func (e *engine) lines(ctx context.Context, args ...string) ([]string, error) {
	out, err := e.output(ctx, slices.Concat(e.docker, args)...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), err
}

// inspect decodes what docker says of objects of one kind.
func inspect[T any](ctx context.Context, e *engine, kind string, names ...string) (found []T, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := e.output(ctx, slices.Concat(e.docker, []string{kind, "inspect", "--"}, names)...)
	if json.Unmarshal(out, &found) == nil && len(found) > 0 {
		return found, nil // one that has gone meanwhile is left out
	}
	return nil, err
}

// check names the reason why the engine cannot be used.
func (e *engine) check(ctx context.Context) error {
	_, err := e.lines(ctx, "version", "--format", "{{.Server.Os}}")
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("cannot run docker: %w: install it", err)
	case strings.Contains(err.Error(), "permission denied"):
		return fmt.Errorf("no permission to use the Docker engine: add your user to the group that owns its socket, and log in again: %w", err)
	}
	return fmt.Errorf("cannot reach the Docker engine: start it, or set DOCKER_HOST: %w", err)
}

type image struct {
	Os, Architecture string
	Config           struct{ Entrypoint, Cmd []string }
}

// image inspects the app's image. fetch builds or pulls it, if it is missing or refresh is set.
func (e *engine) image(ctx context.Context, name string, refresh bool, fetch func() error) (image, error) {
	found, err := inspect[image](ctx, e, "image", name)
	if len(found) == 0 || refresh {
		if err = fetch(); err == nil {
			found, err = inspect[image](ctx, e, "image", name)
		}
	}
	if err != nil || len(found) == 0 {
		return image{}, fmt.Errorf("cannot get the image %s: check its name, or build or pull it first: %w", name, err)
	}
	if i := found[0]; i.Os != "linux" || i.Architecture != runtime.GOARCH {
		return i, fmt.Errorf("the image %s is for %s/%s, and keploy, which must run inside it, for linux/%s: build the image for this architecture", name, i.Os, i.Architecture, runtime.GOARCH)
	}
	return found[0], nil
}

// argv is what the engine would run. An entrypoint that is not nil also discards the image's command.
func (i image) argv(entrypoint, command []string) ([]string, error) {
	if entrypoint == nil {
		if entrypoint = i.Config.Entrypoint; command == nil {
			command = i.Config.Cmd
		}
	}
	if slices.Equal(entrypoint, []string{""}) {
		entrypoint = nil
	}
	if len(entrypoint)+len(command) == 0 {
		return nil, errors.New("the app's container has no command: give the image an ENTRYPOINT or CMD, or name a command")
	}
	return slices.Concat(entrypoint, command), nil
}

// outputTail keeps the end of a program's output, for the message if it fails.
type outputTail struct{ text []byte }

func (l *outputTail) Write(p []byte) (int, error) {
	const most = 2000
	l.text = append(l.text, p...)
	l.text = l.text[max(0, len(l.text)-most):]
	return len(p), nil
}

// String is the last few lines, as one.
func (l outputTail) String() string {
	lines := strings.FieldsFunc(string(l.text), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines[max(0, len(lines)-3):], "; ")
}

// client is a docker command that makes containers or images. The cleaner kills it if we die while it runs.
type client struct {
	exited chan struct{}
	err    error // with its last lines
}

func (a *App) startClient(ctx context.Context, progress io.Writer, stdout bool, argv ...string) (*client, error) {
	cmd, tail := a.engine.command(ctx, argv...), &outputTail{}
	if cmd.Stderr = io.MultiWriter(tail, progress); stdout {
		cmd.Stdout = cmd.Stderr
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	pid, c := cmd.Process.Pid, &client{exited: make(chan struct{})}
	a.cleaner.update(func(l *leftovers) { l.Clients = append(l.Clients, pid) })
	a.clients.Go(func() {
		if c.err = cmd.Wait(); c.err != nil {
			c.err = fmt.Errorf("%w: %s", c.err, tail)
		}
		a.cleaner.update(func(l *leftovers) { l.Clients = slices.DeleteFunc(l.Clients, func(p int) bool { return p == pid }) })
		close(c.exited)
	})
	return c, nil
}

// runClient runs a build or a pull to its end, and shows its progress.
func (a *App) runClient(ctx context.Context, argv ...string) error {
	c, err := a.startClient(ctx, a.output, true, argv...)
	if err != nil {
		return err
	}
	<-c.exited
	return c.err
}
