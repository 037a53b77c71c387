package suite

import (
	"maps"
	"slices"
	"sync"

	"provenflow/internal/model/call"
)

// A recording repeats itself, so what is read shares its memory with equal
// parts that were read just before. That halves the memory of a large set.

// sharer has each test share with the one before it.
type sharer struct {
	mu   sync.Mutex
	last *Test
}

func (s *sharer) share(t *Test) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if like := s.last; like != nil {
		t.Trigger.Request, t.Trigger.Reply = t.Trigger.Request.Sharing(like.Trigger.Request), t.Trigger.Reply.Sharing(like.Trigger.Reply)
		if maps.EqualFunc(t.Noise, like.Noise, slices.Equal) {
			t.Noise = like.Noise
		}
	}
	s.last = t
}

// shareMocks has each mock share with the last one of its key.
func shareMocks(mocks []*call.Call) {
	latest := map[string]*call.Call{}
	for _, mock := range mocks {
		if like := latest[mock.Key]; like != nil {
			mock.Client = mock.Client.Sharing(like.Client)
			mock.Key, mock.Request, mock.Reply = like.Key, mock.Request.Sharing(like.Request), mock.Reply.Sharing(like.Reply)
		}
		latest[mock.Key] = mock
	}
}
