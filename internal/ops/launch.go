package ops

import (
	"context"
	"os"

	"provenflow/internal/match/secret"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/sandbox/launch"
)

// launcher starts the session's app. It prepares it on first use, so that a
// failed build or a missing engine fails a run as any other failure to start does.
type launcher struct {
	project *Project
	app     App
	censor  *secret.Censor
	ready   *container.App
	err     error
}

func (l *launcher) prepare(ctx context.Context) error {
	if l.ready != nil || l.err != nil {
		return l.err
	}
	p := l.project
	l.ready, l.err = container.Prepare(ctx, container.Options{Env: p.Env, Command: l.app.Command, Name: l.app.Container, Real: p.Settings.Mock.Real, Output: l.censor.Writer(os.Stderr)})
	if l.err != nil {
		return l.err
	}
	p.warn(l.ready.Warnings...)
	if l.ready.Service != "" {
		p.Out.Printf("The app is the service %s; --container-name names another.", l.ready.Service)
	}
	return nil
}

func (l *launcher) record(ctx context.Context, zone string) (*launch.Site, error) {
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}
	return l.censored(l.ready.Record(ctx, zone))
}

func (l *launcher) replay(ctx context.Context, zone string) (*launch.Site, error) {
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}
	return l.censored(l.ready.Replay(ctx, zone))
}

func (l *launcher) censored(site *launch.Site, err error) (*launch.Site, error) {
	if err == nil && len(site.Settings) > 0 {
		l.censor.Environment(site.Settings)
	}
	return site, err
}

func (l *launcher) close() {
	if l.ready == nil {
		return
	}
	if err := l.ready.Close(); err != nil {
		l.project.warn(err.Error())
	}
}
