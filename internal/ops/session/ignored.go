package session

import (
	"cmp"
	"context"
	"slices"

	"provenflow/internal/model/ignore"
	"provenflow/internal/ops/event"
	"provenflow/internal/sandbox/container"
	"provenflow/internal/sandbox/launch"
	"provenflow/internal/sandbox/tap"
	"provenflow/internal/store/suite"
	"provenflow/internal/wire/protocols"
)

// ignoring gives each site of a launcher its list of what is ignored. set is nil for a recording.
func (s *Session) ignoring(set *suite.Set, open launch.Launcher) launch.Launcher {
	if open == nil {
		return nil
	}
	return func(ctx context.Context, zone string) (*launch.Site, error) {
		site, err := open(ctx, zone)
		if err != nil {
			return nil, err
		}
		site.Ignore = ignore.New(ignore.Options{
			Rules: s.Settings.Mock.Ignore, Protocols: protocols.All, Settings: slices.Concat(site.Given, site.Settings), Fresh: container.Starts(s.App.Command),
			Note: func(what, destination string) {
				if !site.Real.Has(destination) {
					s.ignored.Store(event.Ignored{What: what, Destination: destination}, nil)
				}
			},
		})
		if set != nil {
			site.Ignore.Know(set.Mocks(), set.Config.Ready)
		}
		start := site.Start
		site.Start = func(config tap.Config) (launch.Process, error) {
			config.Network = tap.OnListen(config.Network, site.Ignore.Serving)
			return start(config)
		}
		return site, nil
	}
}

// allIgnored lists what the session's starts of the app have ignored so far.
func (s *Session) allIgnored() (all []event.Ignored) {
	for e := range s.ignored.Range {
		all = append(all, e.(event.Ignored))
	}
	slices.SortFunc(all, func(a, b event.Ignored) int {
		return cmp.Or(cmp.Compare(a.What, b.What), cmp.Compare(a.Destination, b.Destination))
	})
	return all
}
