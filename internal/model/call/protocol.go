package call

import (
	"cmp"
	"iter"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// Protocol is what the core may ask about the calls of one protocol, with no
// connection at hand. Only Name and Key are required. Every function must cope
// with any tree, since people edit mocks.
type Protocol struct {
	Name  string // the kind of its mocks
	Title string // how evidence spells Name, if in another way

	// Key derives Call.Key. It leaves out all that the app may generate.
	Key func(request tree.Node) string
	// Label names a request for verdicts.yaml, without any value. If nil, Key does.
	Label func(request tree.Node) string
	// CheckReply says why an edited reply could not be sent.
	CheckReply func(reply tree.Node) error
	// Kind tells reads from effects. A live call has no reply yet. If nil, all are effects.
	Kind func(request, reply tree.Node) Kind
	// Accesses lists all that a request reads or writes, or nothing if that is not certain.
	Accesses func(request tree.Node) []Access
	// Stores says that its servers hold the app's own data, so that a refresh calls them.
	Stores bool
	// Keyed says that a subject is one of a call's values, as a cache's key is and a table is not.
	Keyed bool
	// Align puts a live request into the layout and order of a mock with its key, as Protocols.Align describes.
	Align func(mock *Call, live tree.Node, now func(recorded string) string) (request tree.Node, reply func(tree.Node) tree.Node)
	// Statements writes a request as the statements that mock.ignore can name. SQL needs none.
	Statements func(request tree.Node) []string
	// Incidental are the paths that differ in a new recording of an unchanged app. keploy diff leaves them out.
	Incidental []string
	// Renumber changes in a copy of a call each number that the database has given to one of its types or tables.
	Renumber func(c *Call, change func(number string) string) *Call

	// SQL is set if the calls are statements, which then tell the core their accesses and the names
	// of their values. A request has the text in "sql", and may have "params", a "batch" of those,
	// the rows of a "copy", a "file" and a "transaction". A reply has "columns" and "rows".
	SQL *sqltext.Dialect

	// The rest serves masking. Without it, each value is named by its key in the tree.

	// WalkRequest and WalkReply pass every value through w, under the name that the protocol gives it.
	WalkRequest func(w Walker, request tree.Node) tree.Node
	WalkReply   func(w Walker, request, reply tree.Node) tree.Node
	// KeyParts yields the values that are named inside a longer text, as an id is in the key session:ID.
	KeyParts func(message tree.Node) iter.Seq2[string, string]
	// Refused recognises an error reply that has no field "error". What it says of a password is not one.
	Refused func(reply tree.Node) bool
	// Credentials is required if calls have any that are Withheld, and that their requests show as masks.
	Credentials Credentials
}

// Protocols finds a protocol by its name in any letter case, or returns nil.
// The product has one, protocols.All, and hands it to the packages that may not import the protocols.
type Protocols func(name string) *Protocol

var unknown = &Protocol{Key: func(tree.Node) string { return "" }}

// Of returns the protocol of a call, or one with no hooks if it is unknown.
func (find Protocols) Of(c *Call) *Protocol { return cmp.Or(find(c.Protocol), unknown) }

// Known returns a kind of mock as its protocol spells it, and whether it can be replayed.
func (find Protocols) Known(kind string) (name string, ok bool) {
	if p := find(kind); p != nil {
		return p.Name, true
	}
	return kind, false
}

// Title returns a kind of mock as evidence spells it.
func (find Protocols) Title(kind string) string {
	return cmp.Or(cmp.Or(find(kind), unknown).Title, kind)
}

// Key derives the key of a call that was read from disk.
func (find Protocols) Key(c *Call) string { return find.Of(c).Key(c.Request) }

// Label names a call without any of its values.
func (find Protocols) Label(c *Call) string {
	if cause := c.Request.Get("cause"); cause.Exists() && len(c.Request.Kids) == 1 {
		return cause.Text
	}
	if label := find.Of(c).Label; label != nil {
		return label(c.Request)
	}
	return find.Key(c)
}

// CheckReply says why a call's reply could not be sent, as far as that shows without a connection.
func (find Protocols) CheckReply(c *Call) error {
	if check := find.Of(c).CheckReply; check != nil {
		return check(c.Reply)
	}
	return nil
}

// Kind says whether a call is a read or an effect.
func (find Protocols) Kind(c *Call) Kind {
	switch p := find.Of(c); {
	case p.SQL != nil:
		return sqlKind(p.SQL, c.Request)
	case p.Kind != nil:
		return p.Kind(c.Request, c.Reply)
	}
	return Effect
}

// Align returns live's request in mock's layout and order, with live's own values, if the two
// differ in nothing else that counts. Otherwise it returns the request unchanged.
// now says what a recorded value is known to be in this run, and may be nil.
// reply, unless it is nil, puts mock's reply into the order that live asked for.
func (find Protocols) Align(mock, live *Call, now func(recorded string) string) (request tree.Node, reply func(tree.Node) tree.Node) {
	if now == nil {
		now = func(recorded string) string { return recorded }
	}
	if p := find.Of(live); p.Align != nil && mock.Protocol == live.Protocol && mock.Key == live.Key {
		return p.Align(mock, live.Request, now)
	}
	return live.Request, nil
}

// Accesses says what a call reads and writes. One with none may touch anything at its destination.
func (find Protocols) Accesses(c *Call) []Access {
	switch p := find.Of(c); {
	case p.SQL != nil:
		return sqlAccesses(p.SQL, c.Request)
	case p.Accesses != nil:
		return p.Accesses(c.Request)
	}
	return nil
}
