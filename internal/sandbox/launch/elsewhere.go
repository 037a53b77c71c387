package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
	"provenflow/internal/model/dest"
	"provenflow/internal/sandbox/tap"
)

// otherHost is the host name that an app has elsewhere.
const otherHost = "keploy-elsewhere"

// surveyTimeout bounds the listing of a project, which may be a whole disk.
const surveyTimeout = 20 * time.Second

// Elsewhere starts the app as CI would meet it: in a fresh clone at another path, with another commit,
// home folder and host name. The clone is made at the first start, and lasts until Close.
type Elsewhere struct {
	env     env.Env
	command string
	project *checkout

	mu     sync.Mutex
	temp   string
	launch Launcher
	err    error
}

// NewElsewhere lists the project, without the content of the folder skip. Its error says why there can be no copy.
func NewElsewhere(e env.Env, command, skip string) (*Elsewhere, error) {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	p, err := survey(ctx, e, skip)
	if ctx.Err() != nil {
		err = fmt.Errorf("the project's files cannot be listed within %v", surveyTimeout)
	}
	if err != nil {
		return nil, err
	}
	return &Elsewhere{env: e, command: command, project: p}, nil
}

// Launcher starts the app in the copy. real must be the same at every call.
func (w *Elsewhere) Launcher(real dest.Real) Launcher {
	return func(ctx context.Context, zone string) (*Site, error) {
		w.mu.Lock()
		if w.launch == nil && w.err == nil {
			w.launch, w.err = w.build(ctx, real)
		}
		launch, err := w.launch, w.err
		w.mu.Unlock()
		if err != nil {
			return nil, fmt.Errorf("cannot copy the project to try it elsewhere (TMPDIR chooses where): %w", err)
		}
		return launch(ctx, zone)
	}
}

// Close removes the copy.
func (w *Elsewhere) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = errors.New("the copy has been removed")
	return os.RemoveAll(w.temp)
}

func (w *Elsewhere) build(ctx context.Context, real dest.Real) (_ Launcher, err error) {
	p, parent := w.project, files.Resolved(w.env.TempDir())
	if files.IsWithin(parent, p.top) {
		parent = files.Resolved("/tmp")
	}
	if w.temp, err = os.MkdirTemp(parent, "keploy-elsewhere-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 { // the app may become another user
		err = os.Chmod(w.temp, 0o711)
	}
	// A clone keeps the repository's name, from which some tools name what they build.
	top, home := filepath.Join(w.temp, "work", filepath.Base(p.top)), filepath.Join(w.temp, "home")
	here, oldHome := files.Resolved(w.env.Dir), files.Resolved(w.env.Get("HOME"))
	if rest, inside := files.Within(oldHome, p.top); inside {
		home = filepath.Join(top, rest) // so that its files keep their names
	}
	below, _ := files.Within(here, p.top)
	dir := filepath.Join(top, below)
	moves := map[string]string{p.top: top, w.env.Dir: dir}
	if err = errors.Join(err, p.copyTo(ctx, w.env, top, moves), os.MkdirAll(dir, 0o777), os.MkdirAll(home, 0o777)); err != nil {
		return nil, err
	}
	e := git.WithoutRepository(env.Env{Dir: dir, Vars: w.env.Vars})
	first := files.SiteOf(w.env, ProjectRoots(w.env))
	for i, variable := range e.Vars {
		if name, value, _ := strings.Cut(variable, "="); name != "TMPDIR" && !first.IsCache(value) {
			e.Vars[i] = files.Move(variable, moves)
		}
	}
	if temp := e.Get("TMPDIR"); filepath.IsLocal(temp) {
		_ = link(w.env.TempDir(), dir, temp)
	}
	command := files.Move(w.command, moves)
	e = e.With(linkHome(w.env, home, w.command)...).With("HOME=" + home)
	if _, set := e.Lookup("HOSTNAME"); set {
		e = e.With("HOSTNAME=" + otherHost)
	}
	// Links and absolute paths still lead to the first folders, whose files must go by the same names.
	roots := slices.Concat(files.SiteOf(e, rootsIn(dir, top)).Roots, first.Roots)
	w.linkSockets(real, roots)
	launch := shell(e, command, real, roots)
	return func(ctx context.Context, zone string) (*Site, error) {
		site, err := launch(ctx, zone)
		if err != nil {
			return nil, err
		}
		start := site.Start
		site.Resolvers.Rename(site.Host, otherHost)
		site.Host, site.Start = otherHost, func(config tap.Config) (Process, error) {
			config.Host = otherHost
			return start(config)
		}
		return site, nil
	}, nil
}

// linkSockets lets the app reach the mock.real sockets in the project or the home folder.
func (w *Elsewhere) linkSockets(real dest.Real, roots files.Roots) {
	for _, entry := range real {
		if name, ok := strings.CutPrefix(dest.Canonical(entry), "unix:"); ok {
			if paths := roots.Paths(filepath.Clean(name)); len(paths) > 1 {
				if copied, inside := files.Within(paths[0], w.temp); inside {
					_ = link(paths[1], w.temp, copied)
				}
			}
		}
	}
}

// toolFolders are where toolchains keep themselves, their settings and their caches, below the home folder.
var toolFolders = strings.Fields(`.cache go sdk .config/go .npm .npmrc .nvm .volta .fnm .yarn .yarnrc .yarnrc.yml .bun .deno .node_modules .pnpm-store
	.pyenv .virtualenvs .conda .mamba .pixi .rye .config/pip .config/uv .config/pypoetry .gem .gemrc .bundle .rbenv .rvm .rubies .composer .config/composer
	.m2 .gradle .sdkman .ivy2 .sbt .jdks .cargo .rustup .dotnet .nuget .mix .hex .asdf .tool-versions .config/mise
	.local/bin .local/lib .local/pipx .local/share/pipx .local/share/pnpm .local/share/fnm .local/share/uv .local/share/virtualenvs .local/share/pypoetry .local/share/gem .local/share/mise`)

// pathKeyed are the folders of tools that would build all dependencies again if they found them under another path.
var pathKeyed = map[string]string{"GOPATH": "go", "CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "GRADLE_USER_HOME": ".gradle"}

// linkHome gives a new home folder the toolchains of e's, and what the command names there. It returns the variables that go with that.
func linkHome(e env.Env, home, command string) (vars []string) {
	old := e.Get("HOME")
	if !filepath.IsAbs(old) {
		return nil
	}
	names := slices.Clone(toolFolders)
	for _, match := range belowHome.FindAllStringSubmatch(command, -1) {
		names = append(names, match[1])
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(old, name)); err == nil && filepath.IsLocal(name) {
			_ = link(filepath.Join(old, name), home, name)
		}
	}
	for variable, name := range pathKeyed {
		if _, err := os.Stat(filepath.Join(old, name)); err == nil && e.Get(variable) == "" && !setsInGo(e, variable) {
			vars = append(vars, variable+"="+filepath.Join(old, name))
		}
	}
	return vars
}

// setsInGo reports whether go env -w has set a variable.
func setsInGo(e env.Env, variable string) bool {
	settings, _ := os.ReadFile(filepath.Join(cmp.Or(e.Get("XDG_CONFIG_HOME"), e.Get("HOME")+"/.config"), "go/env"))
	return strings.Contains("\n"+string(settings), "\n"+variable+"=")
}

var belowHome = regexp.MustCompile(`(?:~|\$HOME"?|\$\{HOME\}"?)/([\w.@+-]+)`)
