package proxy

import (
	"slices"
	"sync"
	"time"

	"provenflow/internal/wire"
)

// activity is what shows of the app's connections even if they carry no call.
type activity struct {
	mu    sync.Mutex
	open  map[int]openStream
	heard map[string]time.Time // by destination, on the connections that have ended
}

type openStream struct {
	*wire.Stream
	destination string
	since       time.Time
}

func (s openStream) heard() time.Time {
	return slices.MaxFunc([]time.Time{s.since, s.Arrived()}, time.Time.Compare)
}

func (a *activity) opened(app *wire.Stream, destination string) (closed func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open == nil {
		a.open, a.heard = map[int]openStream{}, map[string]time.Time{}
	}
	s := openStream{app, destination, time.Now()}
	a.open[app.Number()] = s
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.open, app.Number())
		if s.heard().After(a.heard[destination]) {
			a.heard[destination] = s.heard()
		}
	}
}

// IsOpen reports whether the app still has the connection on which it made a call.
func (p *Proxy) IsOpen(connection int) bool {
	p.activity.mu.Lock()
	defer p.activity.mu.Unlock()
	_, open := p.activity.open[connection]
	return open
}

// HeardSince lists the destinations to which the app has connected or sent anything since a moment.
func (p *Proxy) HeardSince(moment time.Time) (destinations []string) {
	p.activity.mu.Lock()
	defer p.activity.mu.Unlock()
	for _, s := range p.activity.open {
		if s.heard().After(moment) {
			destinations = append(destinations, s.destination)
		}
	}
	for destination, at := range p.activity.heard {
		if at.After(moment) {
			destinations = append(destinations, destination)
		}
	}
	slices.Sort(destinations)
	return slices.Compact(destinations)
}
