package inbound

import (
	"net/http"
	"sync"
	"time"

	"provenflow/internal/wire/httpmsg"
)

// watch writes a response to its client, and limits the wait for the rest of
// it once that client is gone. A response that is not a stream is still read
// whole, which makes a better test than one that depends on when a client left.
type watch struct {
	client *client
	app    *conn
	timer  *time.Timer
	over   chan struct{}

	mu      sync.Mutex
	left    bool
	stopped bool
	wait    time.Duration
}

func watchClient(c *client, app *conn) *watch {
	w := &watch{client: c, app: app, wait: finishTimeout, over: make(chan struct{})}
	w.timer = time.AfterFunc(2*time.Millisecond, func() { // quick responses are spared a goroutine
		defer close(w.over)
		if _, err := c.in.Peek(1); err != nil {
			w.leave()
		}
	})
	return w
}

func (w *watch) Write(p []byte) (int, error) {
	if _, err := w.client.Write(p); err != nil {
		w.leave()
	}
	return len(p), nil
}

func (w *watch) leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.left && !w.stopped {
		w.left = true
		w.app.SetReadDeadline(time.Now().Add(w.wait))
	}
}

func (w *watch) streaming(header http.Header) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wait = grace; w.left {
		w.app.SetReadDeadline(time.Now().Add(grace))
	} else if httpmsg.IsEventStream(header) {
		w.wait = 0
	}
}

func (w *watch) stop() (left bool) {
	w.mu.Lock()
	w.stopped, left = true, w.left
	w.mu.Unlock()
	if !w.timer.Stop() {
		w.client.SetReadDeadline(time.Now())
		<-w.over
		w.client.SetReadDeadline(time.Time{})
	}
	return left
}
