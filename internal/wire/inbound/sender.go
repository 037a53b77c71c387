package inbound

import (
	"context"
	"strings"
	"sync"

	"provenflow/internal/model/tree"
	"provenflow/internal/model/trigger"
)

// Connect implements trigger.Driver.
func (Driver) Connect(app trigger.App) trigger.Sender { return &sender{app: app} }

// sender keeps a Client for each port of the app.
type sender struct {
	app     trigger.App
	clients sync.Map // by port
}

// Ready waits until the app listens on the trigger's port.
func (s *sender) Ready(ctx context.Context, t trigger.Trigger) error {
	dial, err := s.app.Listening(ctx, portOfApp(t))
	if err == nil {
		s.clients.LoadOrStore(portOfApp(t), &Client{Dial: dial})
	}
	return err
}

func (s *sender) Send(ctx context.Context, t trigger.Trigger) (tree.Node, error) {
	e := ExchangeOf(t)
	client, _ := s.clients.Load(e.Port)
	live, err := client.(*Client).Do(ctx, e.Request, e.Response)
	if live.Joined = e.Response.Joined; live.Joined {
		for name, values := range live.Header {
			if len(e.Response.Header[name]) == 1 {
				live.Header[name] = []string{strings.Join(values, ",")}
			}
		}
	}
	return live.Node(), err
}

func (s *sender) Close() {
	for _, client := range s.clients.Range {
		client.(*Client).Close()
	}
}
