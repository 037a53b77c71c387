// Package launch is how a recording and a replay start the app, wherever it runs.
//
// A Launcher gives a Site, which is good for one start. The caller makes a proxy for the site, and
// starts the app with that proxy as its network. Shell is the launcher for this machine; package
// container has those for Docker.
package launch

import (
	"context"
	"net"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/pids"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
)

// Launcher readies a site for one start of the app. zone is the TZ that it will be given, if any.
type Launcher func(ctx context.Context, zone string) (*Site, error)

// Site is a machine or a fresh container in which the app can be started, once.
type Site struct {
	proxy.Site
	// Folder, Home and Host are the app's project folder, home folder and host name. A container's own are the
	// same everywhere, so it has this machine's, which the app may be told through its variables and mounts.
	Folder, Home, Host string
	User               string // the account on this machine

	Real dest.Real // what stays live, by the names that it has there
	// Settings are the variables and arguments that the app has there and we do not. They may hold credentials.
	Settings []string
	Zone     string                            // its own time zone, as a value of TZ
	Start    func(tap.Config) (Process, error) // fills in the command, its folder and where its files are; Env is added to its variables
	Process  func(pid int) pids.State          // by the ids that the app sees
}

// Process is the running app; see tap.App.
type Process interface {
	Dial(ctx context.Context, port int) (net.Conn, error)
	SetClock(tap.Clock)
	Skip(time.Duration)
	Busy() bool
	Sample(files.Query) (files.Sample, error)
	Done() <-chan struct{}
	ExitCode() int
	Terminate()
	Stop(grace time.Duration)
	Notes() tap.Notes
}
