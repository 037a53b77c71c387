package ledger

import (
	"slices"
	"sync"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

type subscriber struct{ deliver func(tree.Node) }

// Subscribe implements call.Book.
func (l *Ledger) Subscribe(c call.Call, deliver func(tree.Node)) (cancel func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t, s := requestIDOf(&c), &subscriber{deliver: deliver}
	l.subscribers[t] = append(l.subscribers[t], s)
	l.undelivered = slices.DeleteFunc(l.undelivered, l.push)
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.subscribers[t] = slices.DeleteFunc(l.subscribers[t], func(other *subscriber) bool { return other == s })
	})
}

// release sends each pushed message of a once all that was recorded before it has happened.
func (l *Ledger) release(a *Account) {
	for ; !a.Opened.IsZero() && len(a.pushes) > 0; a.pushes = a.pushes[1:] {
		message, awaited := a.pushes[0], a.awaited()
		if awaited != nil && !awaited.mock.At.After(message.At) || a.Ended.IsZero() && message.At.After(a.end) {
			return
		}
		if !l.push(message) {
			l.undelivered = append(l.undelivered, message)
		}
	}
}

// push hands message to one subscriber. They take turns, since each had its own copy recorded.
func (l *Ledger) push(message *call.Call) bool {
	t := requestID{message.Protocol, message.Destination, message.Request.Rewrite(l.session.Live).String()}
	waiting := l.subscribers[t]
	if len(waiting) == 0 {
		return false
	}
	s := waiting[0]
	l.subscribers[t] = append(waiting[1:], s)
	body, before, done := message.Reply.Rewrite(l.send), l.delivered[t.destination], make(chan struct{})
	l.delivered[t.destination] = done
	go func() {
		if before != nil {
			<-before
		}
		s.deliver(body)
		close(done)
	}()
	return true
}
