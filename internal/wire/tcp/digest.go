package tcp

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// A salt stops a look-up in a table of hashes, but not guessing. So what may be a login is also
// hashed slowly: a destination's first few different requests, and more that speak of logging in.
const (
	slowRounds   = 100_000
	firstFew     = 5
	mostSlow     = 16
	longestLogin = 4 << 10
	// maxRounds bounds the work that an edited mock can ask for.
	maxRounds = 10 * slowRounds
)

// method is how a request was hashed: its SHA-256, under PBKDF2 with this salt. With no salt it is the bare SHA-256.
type method struct {
	salt   string
	rounds int
}

type hashed struct {
	method
	sum [sha256.Size]byte
}

// digests hashes the requests to one destination, in one run of the app.
type digests struct {
	mu      sync.Mutex
	salt    string
	slow    map[hashed]tree.Node
	keys    map[string]bool  // of the recorded requests
	methods map[int][]method // by a request's length, the quickest first; a set may be made of several recordings
}

// digestsOf returns those of a destination. In a replay, recorded lists its requests.
func digestsOf(shared *sync.Map, destination string, recorded func() []tree.Node) *digests {
	return wire.PerDestination(shared, destination, func() *digests {
		d := &digests{salt: rand.Text(), slow: map[hashed]tree.Node{}, keys: map[string]bool{}, methods: map[int][]method{}}
		if recorded == nil {
			return d
		}
		for _, request := range recorded() {
			d.keys[key(request)] = true
			length, m := int(request.Get("bytes").Int()), method{request.Get("salt").Text, int(request.Get("rounds").Int())}
			if !slices.Contains(d.methods[length], m) && m.rounds <= maxRounds {
				d.methods[length] = append(d.methods[length], m)
				slices.SortStableFunc(d.methods[length], func(a, b method) int { return a.rounds - b.rounds })
			}
		}
		return d
	})
}

// next is a request as a recording stores it.
func (d *digests) next(sent []byte) tree.Node {
	h := hashed{method{d.salt, slowRounds}, sha256.Sum256(sent)}
	d.mu.Lock()
	defer d.mu.Unlock()
	_, known := d.slow[h]
	if !known && (len(sent) > longestLogin || len(d.slow) >= mostSlow || len(d.slow) >= firstFew && !sensitive.MayBeLogin(sent)) {
		h.rounds = 1
	}
	return d.tree(h, len(sent))
}

// find returns a request as it was recorded, if it was.
func (d *digests) find(sent []byte) (request tree.Node, ok bool) {
	methods := d.methods[len(sent)]
	if len(methods) == 0 {
		return request, false
	}
	sum := sha256.Sum256(sent)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range methods {
		if request = d.tree(hashed{m, sum}, len(sent)); d.keys[key(request)] {
			return request, true
		}
	}
	return request, false
}

// asked is a request that needs an answer. One that was never recorded goes into reports, so its salt does not.
func (d *digests) asked(sent []byte) tree.Node {
	if request, ok := d.find(sent); ok {
		return request
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	request := d.tree(hashed{method{d.salt, 1}, sha256.Sum256(sent)}, len(sent))
	return tree.Obj(request.Get("bytes"), request.Get("digest"))
}

func (d *digests) tree(h hashed, length int) tree.Node {
	request, known := d.slow[h]
	if known {
		return request
	}
	request = tree.Obj(tree.Int(int64(length)).As("bytes"))
	if h.salt == "" {
		return request.With(tree.Str(hex.EncodeToString(h.sum[:])).As("sha256"))
	}
	digest, _ := pbkdf2.Key(sha256.New, string(h.sum[:]), []byte(h.salt), h.rounds, sha256.Size) // it fails only for other sizes
	request = request.With(tree.Str(h.salt).As("salt"), tree.Int(int64(h.rounds)).As("rounds"), tree.Str(hex.EncodeToString(digest)).As("digest"))
	if h.rounds > 1 {
		d.slow[h] = request
	}
	return request
}
