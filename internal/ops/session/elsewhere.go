package session

import (
	"context"
	"errors"
	"sync"

	"provenflow/internal/ops"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/sandbox/launch"
)

// elsewhere is a session's one copy of the project.
type elsewhere struct {
	once sync.Once
	copy *launch.Elsewhere
	err  error
}

// NotElsewhere says why the app cannot be started as CI would meet it. It is nil if it can.
func (s *Session) NotElsewhere() error {
	w := s.elsewhere
	w.once.Do(func() {
		if container.Starts(s.App.Command) {
			w.err = errors.New("the app runs in a container")
			return
		}
		if w.copy, w.err = launch.NewElsewhere(s.Env, s.App.Command, s.Env.Abs(s.Suite.Dir)); w.err != nil {
			s.Warn("no round runs in a copy of the project, as CI will meet it, so try the gate in a fresh clone: " + w.err.Error())
		}
	})
	return w.err
}

func (s *Session) elsewhereLauncher() launch.Launcher {
	if s.GateOnly || s.NotElsewhere() != nil {
		return nil
	}
	return func(ctx context.Context, zone string) (*launch.Site, error) {
		app, err := s.Prepare(ctx)
		if err != nil {
			return nil, err
		}
		return s.elsewhere.copy.Launcher(app.Real)(ctx, zone)
	}
}

func (w *elsewhere) close(p *ops.Project) {
	if w != nil && w.copy != nil {
		if err := w.copy.Close(); err != nil {
			p.Warn("cannot remove the project's temporary copy: " + err.Error())
		}
	}
}
