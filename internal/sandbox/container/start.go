package container

import (
	"cmp"
	"context"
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
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
)

// start is what we add to one container.
type start struct {
	replay bool
	agent  []string
	mounts []string // as --volume takes them
}

// open starts a fresh container, in which the agent waits to be told to start the app.
func (a *App) open(ctx context.Context, replay bool, zone string) (*launch.Site, error) {
	mounted := a.mountZones.Load()
	conn, err := a.connect(ctx, replay, mounted)
	if err != nil {
		return nil, err
	}
	r := newRemote(conn, a.argv, a.roots())
	reply, err := r.callWithTimeout(message{Op: opSite, Zone: zone})
	if err != nil {
		r.close()
		return nil, err
	}
	// If the image lacks the recording's time zone, start again with the host's zone files.
	if !mounted && !reply.HasZone && zone != reply.Zone && hostHasZone(zone) {
		r.close()
		a.mountZones.Store(true)
		return a.open(ctx, replay, zone)
	}
	site := &launch.Site{
		Site: proxy.Site{Setup: reply.Setup, Issuer: r, Folders: files.Roots{{Path: a.env.Dir, Name: "."}}, Given: append(slices.Clip(a.env.Vars), a.command), Cache: &a.cache, Inspect: r.inspect, Close: r.close},
		Real: a.Real, Settings: append(reply.Settings, a.argv...), Zone: reply.Zone, Start: r.start, Process: r.process,
	}
	site.Locate(a.env)
	if !replay {
		site.Start = func(config tap.Config) (launch.Process, error) {
			config.Network = tap.OnListen(config.Network, sync.OnceFunc(func() { a.starter.listening(a) }))
			return r.start(config)
		}
		site.Close = func() { // also stops the services that only the recording needed
			r.close()
			a.awaitClients()
			_ = a.cleaner.removeContainers(a.engine, a.live) // the cleaner tries again, and reports
		}
	}
	return site, nil
}

// hostHasZone reports whether a time zone needs a file, and this machine has it.
func hostHasZone(zone string) bool {
	_, err := os.Stat(path.Join(zoneDir, zone))
	return err == nil && zone != "" && path.Base(zone) != "UTC"
}

// connect runs the container's command, and waits until its agent calls.
func (a *App) connect(ctx context.Context, replay, mountZones bool) (*net.UnixConn, error) {
	socket := fmt.Sprint(a.starts.Add(1), ".sock")
	listener, err := listenIn(a.shared(), socket)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	s := start{replay, []string{path.Join(mountPoint, programFile), agentArg, path.Join(mountPoint, socket)}, []string{a.shared() + ":" + mountPoint + ":ro"}}
	if mountZones {
		s.mounts = append(s.mounts, zoneDir+":"+zoneDir+":ro")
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
		return nil, fmt.Errorf("the container cannot run keploy from %s: the engine must be on this machine, and TMPDIR a folder that it sees and that is not mounted noexec: %w", a.cleaner.Folder, c.err)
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
