// Package launch is how a recording and a replay start the app, wherever it runs.
package launch

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"

	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
	"provenflow/internal/host/proc"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/sandbox/trust"
)

// NoUpdateCheck is a variable that keeps npm from asking its registry for a newer self. It
// would once a week, and in each new home folder, which fails the replay of an unchanged app.
const NoUpdateCheck = "npm_config_update_notifier=false"

// Launcher readies a site for one start of the app. zone is the TZ that it will be given, if any.
type Launcher func(ctx context.Context, zone string) (*Site, error)

// Site is a machine or a fresh container in which the app can be started, once.
type Site struct {
	proxy.Site
	Real proxy.Real // what stays live, by the names that it has there
	// Settings are the variables and arguments that the app has there and we do not. They may hold credentials.
	Settings []string
	Zone     string                            // its own time zone, as a value of TZ
	Start    func(tap.Config) (Process, error) // fills in the command, and where its files are
	Process  func(pid int) proc.State          // by the ids that the app sees
}

// Process is the running app; see tap.App.
type Process interface {
	Dial(ctx context.Context, port int) (net.Conn, error)
	SetOffset(time.Duration)
	Sample(files.Query) (files.Sample, error)
	Done() <-chan struct{}
	ExitCode() int
	Terminate()
	Stop(grace time.Duration)
	Notes() tap.Notes
}

// Shell launches a shell line on this machine.
func Shell(command string, real proxy.Real) Launcher {
	return func(context.Context, string) (*Site, error) {
		site, err := proxy.Here(trust.Options{})
		if err != nil {
			return nil, err
		}
		return &Site{Site: site, Real: real, Zone: LocalZone(), Process: proc.StateOf, Start: func(config tap.Config) (Process, error) {
			config.Command, config.Files.Roots = command, ProjectRoots()
			app, err := tap.Start(config)
			if err != nil {
				return nil, err
			}
			return app, nil
		}}, nil
	}
}

// ProjectRoots names the files in the working folder, and those in the rest of its repository, from there.
func ProjectRoots() files.Roots {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	roots := files.Roots{{Path: here, Name: "."}}
	home, _ := os.UserHomeDir()
	if top := git.Top(here); top != "" && top != here {
		if _, holdsHome := files.Within(home, top); !holdsHome {
			up, _ := filepath.Rel(here, top)
			roots = append(roots, files.Root{Path: top, Name: up})
		}
	}
	return roots
}
