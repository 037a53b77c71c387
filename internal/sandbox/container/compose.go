package container

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	takesUpValue = oneOf("--attach --no-attach --exit-code-from --pull --scale -t --timeout --wait-timeout")
	// isHonoured holds for the flags of up that apply, and for those about its own output and end.
	isHonoured = oneOf(`--build --no-build --no-deps --pull -d --detach --wait --attach --attach-dependencies --no-attach --no-color
		--no-log-prefix --timestamps --quiet-pull --quiet-build --menu -y --yes --abort-on-container-exit --abort-on-container-failure --exit-code-from`)
)

// splitUpArgs separates up's flags from the services that it asks for, which may come in any order.
func splitUpArgs(args []string) (flags []flag, services []string) {
	for len(args) > 0 {
		more, words := splitFlags(args, func(name string) bool { return !takesUpValue(name) })
		first := min(1, len(words))
		flags, services, args = append(flags, more...), append(services, words[:first]...), words[first:]
	}
	return flags, services
}

func flagWarnings(flags []flag) (warnings []string) {
	for _, f := range flags {
		if !isHonoured(f.name) && f.value != "false" {
			warnings = append(warnings, fmt.Sprintf("compose up's %s is not honoured: the app gets one new container at each start, and the other services start as they would without it", f.name))
		}
	}
	return slices.Compact(warnings)
}

// compose is an app that docker compose up starts. We use docker compose run on a changed copy
// of the project, so the user's own container of that service is neither reused nor replaced.
type compose struct {
	project
	in      invocation
	model   []byte // all of the project
	app     string
	started []string // the services that up would start
	rebuild bool
}

func (a *App) prepareCompose(ctx context.Context, in invocation, named string) error {
	flags, asked := splitUpArgs(in.args)
	if isOn(flags, "-d", "--detach", "--wait") {
		return errDetached
	}
	a.Warnings = append(a.Warnings, flagWarnings(flags)...)
	c := &compose{in: in, rebuild: isOn(flags, "--build")}
	err := c.load(ctx, a.engine, asked)
	if err != nil {
		return err
	}
	if len(asked) == 0 {
		asked = c.names()
	}
	if c.app, err = c.findApp(named, asked); err != nil {
		return err
	}
	if c.started = c.withDependencies(asked...); isOn(flags, "--no-deps") {
		c.started = asked
	}
	if named == "" && len(asked) > 1 {
		a.Service = c.app
	}
	s := c.Services[c.app]
	policy, _ := lastValue(flags, "--pull")
	policy = cmp.Or(policy, s.PullPolicy)
	build := s.Build != nil && !isOn(flags, "--no-build")
	img, err := a.engine.image(ctx, c.image(c.app), build && (c.rebuild || policy == "build") || policy == "always", func() error {
		switch {
		case build:
			return a.runClient(ctx, c.commandAsGiven("build", c.app)...)
		case policy == "never":
			return errors.New("it is missing, and its pull policy is never")
		}
		return a.runClient(ctx, c.commandAsGiven("pull", c.app)...)
	})
	if err != nil {
		return err
	}
	if a.argv, err = img.argv(unescape(s.Entrypoint), unescape(s.Command)); err != nil {
		return err
	}
	a.starter, a.volumes = c, s.Volumes
	return a.findLive(ctx, a.engine, c.findLive(a))
}

// commandAsGiven is a Compose command on the user's own files.
func (c *compose) commandAsGiven(args ...string) []string {
	return slices.Concat(c.in.compose, formatFlags(c.in.global), args)
}

func (c *compose) load(ctx context.Context, e *engine, asked []string) (err error) {
	if c.model, err = e.output(ctx, c.commandAsGiven(append([]string{"config", "--format", "json"}, asked...)...)...); err == nil {
		err = json.Unmarshal(c.model, &c.project)
	}
	if err != nil {
		return fmt.Errorf("cannot read the Compose project (this needs Compose 2 or later): %w", err)
	}
	return nil
}

// findLive notes the services that mock.real names, and returns the images that it found among them.
func (c *compose) findLive(a *App) (images []string) {
	for _, name := range filter(c.names(), func(name string) bool { return name != c.app && !c.needs(name, c.app) }) {
		image := repository(c.image(name))
		if slices.ContainsFunc(a.Real.Images(), func(listed string) bool { return repository(listed) == image }) {
			a.Real, images = a.Real.WithHosts(c.hosts(name)...), append(images, image)
		}
		if slices.ContainsFunc(c.hosts(name), a.Real.HasHost) {
			a.live = append(a.live, name)
		}
	}
	a.live = c.withDependencies(a.live...)
	return images
}

func (c *compose) command(ctx context.Context, a *App, s start) ([]string, error) {
	needed, run := a.live, []string{"run", "--rm", "-T", "--label", a.cleaner.Label}
	others := filter(c.started, func(name string) bool { return name != c.app })
	if !s.replay {
		needed = filter(others, func(name string) bool { return !c.needs(name, c.app) })
		run = append(run, "--service-ports", "--use-aliases")
		if taken, _ := inspect[struct{}](ctx, a.engine, "container", c.containerName(c.app)); len(taken) == 0 {
			run = append(run, "--name", c.containerName(c.app))
		}
		if built := filter(others, func(name string) bool { return c.Services[name].Build != nil }); c.rebuild && len(built) > 0 {
			if err := a.runClient(ctx, c.commandAsGiven(append([]string{"build"}, built...)...)...); err != nil {
				return nil, fmt.Errorf("cannot build the app's dependencies: %w", err)
			}
		}
	} else {
		others = needed
	}
	isolated := s.replay && len(a.Real) == 0
	if !isolated {
		if err := c.registerServices(ctx, a, c.withDependencies(others...)); err != nil {
			return nil, err
		}
	}
	model, err := c.change(func(app map[string]any) { c.changeApp(a, app, s, needed, isolated) })
	if err != nil {
		return nil, err
	}
	file := filepath.Join(a.cleaner.Folder, path.Base(s.agent[len(s.agent)-1])+".json")
	return c.commandOnCopy(a, file, append(run, c.app)...), os.WriteFile(file, model, 0o600)
}

// registerServices tells the cleaner of services that we are about to start, and of what ran before.
func (c *compose) registerServices(ctx context.Context, a *App, names []string) (err error) {
	before := a.cleaner.Before
	if before == nil {
		if before, err = projectState(ctx, a.engine, c.Name); err != nil {
			return err
		}
	}
	a.cleaner.update(func(l *leftovers) {
		if l.Before == nil {
			l.Project, l.Before, l.Services = c.Name, before, map[string]int{}
		}
		for _, name := range filter(names, func(name string) bool { return name != c.app }) {
			l.Services[name] = c.Services[name].stopSeconds()
		}
	})
	return nil
}

// commandOnCopy is a Compose command on our copy of the project.
func (c *compose) commandOnCopy(a *App, file string, args ...string) []string {
	dir := a.engine.env.Dir
	if first := slices.IndexFunc(c.in.global, func(f flag) bool { return f.is("-f", "--file") }); first >= 0 {
		dir = filepath.Dir(c.in.global[first].value)
	}
	global := slices.DeleteFunc(slices.Clone(c.in.global), func(f flag) bool { return f.is("-f", "--file") })
	return slices.Concat(c.in.compose, []string{"--project-directory", dir, "-p", c.Name}, formatFlags(global), []string{"-f", file}, args)
}

// change returns the project with every service enabled and the app's edited.
func (c *compose) change(edit func(app map[string]any)) ([]byte, error) {
	var model map[string]any
	decoder := json.NewDecoder(bytes.NewReader(c.model))
	decoder.UseNumber()
	if err := decoder.Decode(&model); err != nil {
		return nil, err
	}
	services, _ := model["services"].(map[string]any)
	for name, each := range services {
		fields, _ := each.(map[string]any)
		if delete(fields, "profiles"); name == c.app {
			edit(fields)
		}
	}
	return json.Marshal(model)
}

// changeApp edits the app's service for one start, as the table in docs/docker.md lists.
func (c *compose) changeApp(a *App, app map[string]any, s start, needed []string, isolated bool) {
	own := c.Services[c.app]
	add := func(key string, item any) {
		list, _ := app[key].([]any)
		if !slices.Contains(list, item) {
			app[key] = append(list, item)
		}
	}
	drop := func(keys string) {
		for key := range strings.FieldsSeq(keys) {
			delete(app, key)
		}
	}
	drop("build restart tty stdin_open")
	app["image"], app["pull_policy"], app["healthcheck"] = c.image(c.app), "never", map[string]bool{"disable": true}
	app["entrypoint"], app["command"] = s.agent[:1], s.agent[1:]
	add("cap_add", "SYS_PTRACE")
	add("tmpfs", filesMount)
	for _, mount := range s.mounts {
		add("volumes", mount)
	}
	if own.Hostname == "" && app["uts"] == nil && !sharesHostname(own.NetworkMode) {
		app["hostname"] = hostname
	}
	dependencies := map[string]any{}
	for _, name := range needed {
		switch given, ok := own.DependsOn[name]; {
		case ok:
			dependencies[name] = given
		case s.replay && c.Services[name].hasHealthcheck():
			dependencies[name] = map[string]string{"condition": "service_healthy"}
		default:
			dependencies[name] = map[string]string{"condition": "service_started"}
		}
	}
	if app["depends_on"] = dependencies; !s.replay {
		return
	}
	drop("links mac_address")
	volumes, _ := app["volumes"].([]any)
	for i, v := range own.Volumes {
		if a.isMissing(v) {
			volumes[i] = map[string]string{"type": "tmpfs", "target": v.Target}
		}
	}
	networks, _ := app["networks"].(map[string]any)
	for name := range networks {
		networks[name] = nil // a fixed address may still be the last round's
	}
	if isolated && !isBuiltIn(own.NetworkMode) {
		drop("networks external_links")
		app["network_mode"] = "bridge"
	}
}

// listening starts the services that depend on the app, such as a proxy in front of it.
func (c *compose) listening(a *App) {
	if dependents := filter(c.started, func(name string) bool { return c.needs(name, c.app) }); len(dependents) > 0 {
		argv := c.commandAsGiven(append([]string{"up", "-d", "--no-deps"}, dependents...)...)
		if _, err := a.startClient(context.Background(), a.output, true, argv...); err != nil {
			fmt.Fprintln(a.output, err)
		}
	}
}
