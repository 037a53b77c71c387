package launch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
	"provenflow/internal/host/proc"
	"provenflow/internal/model/dest"
	"provenflow/internal/model/pids"
	"provenflow/internal/sandbox/proxy"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/sandbox/trust"
	"provenflow/internal/wire/protocols"
)

// Shell launches a shell line on this machine, in e. The launcher serves one operation, whose starts share its caches.
func Shell(e env.Env, command string, real dest.Real) Launcher {
	return shell(e, command, real, ProjectRoots(e))
}

func shell(e env.Env, command string, real dest.Real, roots files.Roots) Launcher {
	installer, cache := new(trust.Installer), new(sync.Map)
	return func(context.Context, string) (*Site, error) {
		site, err := Here(e.With("PWD="+e.Dir), installer)
		if err != nil {
			return nil, err
		}
		start := site.Start
		site.Locate(e)
		site.Folders = append(site.Folders, files.SiteOf(e, roots).Roots...)
		site.Real, site.Cache, site.Given = real, cache, append(slices.Clip(e.Vars), command)
		site.Start = func(config tap.Config) (Process, error) {
			config.Command, config.Files.Roots = command, roots
			return start(config)
		}
		return site, nil
	}
}

// Here is the site of an app that runs beside this process, be that on the user's machine or in a
// container. Its Start leaves the command and the files' roots to the caller.
func Here(e env.Env, installer *trust.Installer) (*Site, error) {
	site, err := proxy.Here(e, installer)
	if err != nil {
		return nil, err
	}
	l := &local{env: e}
	site.Inspect = l.inspect
	return &Site{Site: site, Zone: localZone(e), Start: l.start, Process: func(pid int) pids.State { return proc.StateOf(pid, l.root()) }}, nil
}

// Locate sets the site's Folder, Home, Host and User to those of e on this machine.
func (s *Site) Locate(e env.Env) {
	s.Folder, s.Home, s.User = e.Dir, e.Get("HOME"), e.User()
	s.Host, _ = os.Hostname()
}

// local is one start of an app beside this process.
type local struct {
	env env.Env
	mu  sync.Mutex // held during the start, as the app may log in to a dependency before tap.Start has returned
	app *tap.App
}

func (l *local) start(config tap.Config) (_ Process, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	config.Dir, config.Env = l.env.Dir, slices.Concat(l.env.Vars, config.Env)
	if l.app, err = tap.Start(config); err != nil {
		return nil, err
	}
	return l.app, nil
}

// root is the app's first process, or 0 if it is not running.
func (l *local) root() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.app == nil {
		return 0
	}
	return l.app.PID()
}

func (l *local) inspect(protocol, question string) []string {
	root := l.root()
	if root == 0 {
		return nil
	}
	return protocols.Named(protocol).Inspect(question, append([]int{root}, proc.Descendants(root)...))
}

// ProjectRoots names the files in the working folder, and those in the rest of its repository, from there.
// A repository that holds the home folder, as one of dot files does, is not the project's.
func ProjectRoots(e env.Env) files.Roots {
	here, _ := filepath.EvalSymlinks(e.Dir)
	top := git.Top(here)
	if top == "" || files.IsWithin(e.Get("HOME"), top) {
		top = here
	}
	return rootsIn(here, top)
}

func rootsIn(here, top string) files.Roots {
	roots := files.Roots{{Path: here, Name: "."}}
	if top != here {
		up, _ := filepath.Rel(here, top)
		roots = append(roots, files.Root{Path: top, Name: up})
	}
	return roots
}
