package postgres

import (
	"slices"
	"sync"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// catalogue is what all connections of a run have learned of one server.
type catalogue struct {
	mu       sync.Mutex
	database string // the first that the app used
	facts    map[string]*fact
	shapes   map[string]tree.Node
}

// fact is plumbing whose answer a migration can change.
type fact struct {
	revision int
	reply    tree.Node
	asked    []time.Time
}

func catalogueOf(shared *sync.Map, destination string) *catalogue {
	return wire.PerDestination(shared, destination, func() *catalogue {
		return &catalogue{facts: map[string]*fact{}, shapes: map[string]tree.Node{}}
	})
}

// otherDatabase returns name, unless it is the first that the app used.
func (c *catalogue) otherDatabase(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.database == "" {
		c.database = name
	}
	if name == c.database {
		return ""
	}
	return name
}

// note records a look-up as plumbing, unless implied says that the first answer
// is stored already. When its answer changes, the times that it got the former
// one become calls, and the new one is the next revision of the plumbing.
func (c *catalogue) note(r *wire.Recording, at time.Time, request, reply tree.Node, implied bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := request.String()
	f := c.facts[key]
	switch {
	case f == nil:
		f = &fact{reply: reply}
		c.facts[key] = f
		if !implied {
			r.Plumbing(request, reply)
		}
	case !sameAnswer(f.reply, reply):
		for _, earlier := range f.asked {
			r.Call(earlier, request, f.reply)
		}
		*f = fact{revision: f.revision + 1, reply: reply}
		r.Plumbing(revised(request, f.revision), reply)
	}
	f.asked = append(f.asked, at)
}

// noteShape records a description for all statements that differ only in their
// literals, and reports whether the one that is kept is the same.
func (c *catalogue) noteShape(r *wire.Recording, request, reply tree.Node) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := request.String()
	if _, known := c.shapes[key]; !known {
		c.shapes[key] = reply
		r.Plumbing(request, reply)
	}
	return sameAnswer(c.shapes[key], reply)
}

func sameAnswer(a, b tree.Node) bool {
	return slices.EqualFunc(resultsOf(a), resultsOf(b), func(a, b tree.Node) bool {
		same := func(key string) bool { return a.Get(key).Equal(b.Get(key)) }
		return same("params") && same("columns") && same("types") && same("rows")
	})
}

func revised(request tree.Node, revision int) tree.Node {
	return request.With(count("revision", revision))
}

// lookUp finds plumbing. lookUps lists the ways to try: a text's own recording comes before that of an equivalent one.
type lookUp func(request tree.Node) (tree.Node, bool)

func lookUps(r *wire.Replaying) []lookUp { return []lookUp{r.Plumbing, r.PlumbingLike} }

// recall reverses note: former answers come first, in order, and then the latest.
func recall(r *wire.Replaying, request tree.Node, plumbing lookUp) (tree.Node, bool) {
	if reply, ok := r.Offer(request); ok {
		return reply, true
	}
	reply, ok := plumbing(request)
	for revision := 1; ; revision++ {
		later, changed := plumbing(revised(request, revision))
		if !changed {
			return reply, ok
		}
		reply, ok = later, true
	}
}

// Where a description comes from, when it stands for every statement of its shape.
const (
	fromDescribe  = "describe"
	fromExecution = "execution"
	fromCopy      = "copy"
)

func (s *session) describeRequest(st *statement) tree.Node {
	return tree.Obj(tree.Str(s.text(st.Query)).As("describe"), list("given", typeNames(st.given)), field("database", s.database))
}

func (s *session) shapeRequest(st *statement, from string) tree.Node {
	if from == fromExecution {
		st = &statement{Query: st.Query} // stated types vary with the values, and are known when it is asked
	}
	request := s.describeRequest(st)
	request.Kids[0].Text = dialect.Shape(request.Kids[0].Text)
	return request.With(field("from", from))
}

func description(types []uint32, columns []column) tree.Node {
	return tree.Obj(list("params", typeNames(types))).With(columnFields(columns).Kids...)
}
