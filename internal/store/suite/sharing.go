package suite

import (
	"maps"
	"slices"
	"sync"

	"provenflow/internal/model/call"
)

// A recording repeats itself, so what is read shares its memory with equal
// parts that were read just before. That halves the memory of a large set.

// recentMaps holds the headers and noise of the latest tests.
type recentMaps struct {
	mu     sync.Mutex
	recent []map[string][]string // the latest to be used first
}

func (r *recentMaps) share(t *Test) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t.Request.Header, t.Response.Header, t.Noise = r.twin(t.Request.Header), r.twin(t.Response.Header), r.twin(t.Noise)
}

func (r *recentMaps) twin(m map[string][]string) map[string][]string {
	const remembered = 8
	if len(m) == 0 {
		return m
	}
	at := slices.IndexFunc(r.recent, func(other map[string][]string) bool { return maps.EqualFunc(m, other, slices.Equal) })
	if at >= 0 {
		m = r.recent[at]
		r.recent = slices.Delete(r.recent, at, at+1)
	}
	r.recent = slices.Insert(r.recent[:min(len(r.recent), remembered)], 0, m)
	return m
}

// shareMocks has each mock share with the last one of its key.
func shareMocks(mocks []*call.Call) {
	latest := map[string]*call.Call{}
	for _, mock := range mocks {
		if like := latest[mock.Key]; like != nil {
			mock.Key, mock.Request, mock.Reply = like.Key, mock.Request.Sharing(like.Request), mock.Reply.Sharing(like.Reply)
		}
		latest[mock.Key] = mock
	}
}
