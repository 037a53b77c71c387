package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"provenflow/internal/host/env"
)

const (
	// cleanerName is the cleaner's argv[0]. It is unlike ours, so that killing us by name spares it.
	cleanerName  = "container-cleanup"
	ownLabel     = "keploy.run"
	projectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
	// createLag is how long the engine may go on with what a killed client had asked for.
	createLag     = 500 * time.Millisecond
	removeTimeout = 2 * time.Minute
)

// leftovers is all that must not outlive a command of ours. Volumes are never among them.
type leftovers struct {
	Docker  []string
	Folder  string
	Label   string // of the app's containers
	Clients []int  // process groups

	Project  string
	Services map[string]int  // those that we may have started, with the seconds that each gets to stop
	Before   map[string]bool // the project's containers and networks that were there, and whether each ran
}

// cleaner is a process that removes the leftovers when its input ends: when we say so, or when we die.
type cleaner struct {
	process *exec.Cmd
	input   io.WriteCloser
	tail    outputTail

	mu sync.Mutex
	leftovers
}

func startCleaner(e *engine, l leftovers) (c *cleaner, err error) {
	c = &cleaner{process: e.command(context.Background(), "/proc/self/exe"), leftovers: l}
	c.process.Args[0], c.process.Stderr = cleanerName, &c.tail
	if c.input, err = c.process.StdinPipe(); err == nil {
		err = c.process.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the process that removes the containers: %w", err)
	}
	c.update(func(*leftovers) {})
	return c, nil
}

func (c *cleaner) update(change func(*leftovers)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.leftovers)
	_ = json.NewEncoder(c.input).Encode(c.leftovers) // finish reports a cleaner that has died
}

func (c *cleaner) finish() error {
	c.input.Close()
	if err := c.process.Wait(); err != nil {
		return fmt.Errorf("containers may be left (see docker ps): %w: %s", err, c.tail)
	}
	return nil
}

func runCleaner(inherited env.Env, input io.Reader) error {
	var l leftovers
	for updates := json.NewDecoder(input); ; {
		var next leftovers
		if updates.Decode(&next) != nil {
			break
		}
		l = next
	}
	for _, group := range l.Clients {
		_ = killGroup(group)
	}
	if len(l.Clients) > 0 {
		time.Sleep(createLag)
	}
	e := &engine{l.Docker, inherited}
	return errors.Join(l.removeContainers(e, nil), l.removeNetworks(e), os.RemoveAll(l.Folder))
}

// removeContainers removes the app's, and leaves each service but those in keep as we found it.
func (l leftovers) removeContainers(e *engine, keep []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	ours, err := e.lines(ctx, "ps", "-aq", "--filter", "label="+l.Label)
	if len(ours) > 0 {
		_, _ = e.lines(ctx, append([]string{"rm", "-f"}, ours...)...) // fails for those that the engine is removing already
	}
	if err != nil || len(l.Services) == 0 {
		return err
	}
	rows, err := e.lines(ctx, "ps", "-a", "--no-trunc", "--filter", "label="+projectLabel+"="+l.Project,
		"--filter", "label=com.docker.compose.oneoff=False", "--format", `{{.ID}} {{.Label "`+serviceLabel+`"}}`)
	errs := make([]error, len(rows))
	var stopping sync.WaitGroup
	for i, row := range rows {
		id, service, _ := strings.Cut(row, " ")
		grace, started := l.Services[service]
		ran, existed := l.Before[id]
		if !started || ran || slices.Contains(keep, service) {
			continue
		}
		stopping.Go(func() {
			if _, errs[i] = e.lines(ctx, "stop", "-t", fmt.Sprint(grace), id); errs[i] == nil && !existed {
				_, errs[i] = e.lines(ctx, "rm", id)
			}
		})
	}
	stopping.Wait()
	return errors.Join(append(errs, err)...)
}

func (l leftovers) removeNetworks(e *engine) error {
	if l.Before == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	networks, err := projectNetworks(ctx, e, l.Project)
	for _, id := range networks {
		if _, existed := l.Before[id]; !existed {
			_, failed := e.lines(ctx, "network", "rm", id)
			err = errors.Join(err, failed)
		}
	}
	return err
}

func projectNetworks(ctx context.Context, e *engine, project string) ([]string, error) {
	return e.lines(ctx, "network", "ls", "-q", "--no-trunc", "--filter", "label="+projectLabel+"="+project)
}

// projectState notes what there is of a Compose project before we start any of it.
func projectState(ctx context.Context, e *engine, project string) (before map[string]bool, err error) {
	rows, err := e.lines(ctx, "ps", "-a", "--no-trunc", "--filter", "label="+projectLabel+"="+project, "--format", "{{.ID}} {{.State}}")
	networks, networksErr := projectNetworks(ctx, e, project)
	before = map[string]bool{}
	for _, row := range slices.Concat(rows, networks) {
		id, state, _ := strings.Cut(row, " ")
		before[id] = state != "exited" && state != "created"
	}
	return before, errors.Join(err, networksErr)
}
