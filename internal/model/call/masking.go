package call

import "provenflow/internal/model/tree"

// Walker finds or replaces secrets. A protocol tells it what the values of a call
// are named, and puts what it returns in their place.
type Walker interface {
	// Value walks n, whose name may be empty. The values inside it are named by their
	// keys, by the "columns" beside their "rows", or by the "table" beside their "row".
	Value(name string, n tree.Node) tree.Node
	// File walks a string that is the content of a file.
	File(path string, content tree.Node) tree.Node
	// About returns the walker for a call to this path, table or collection: a "code" is a secret in a login.
	About(subject string) Walker
}

// Credentials is how a protocol shows withheld credentials in a request. The app's own are
// masked, so that any will do in a replay. One that it was handed is spelled out, as it must pass on that one.
type Credentials interface {
	// Unmask returns c's request as it is stored, with the credentials that show chooses spelled out.
	Unmask(c *Call, show func(credential tree.Node) bool) tree.Node
	// MaskLike returns c's request with as much of each credential hidden as in the recorded request.
	MaskLike(recorded tree.Node, c *Call) tree.Node
	// Substitute returns live with the recorded request's credentials, where
	// they are of the same kind and their tokens are interchangeable.
	Substitute(recorded, live tree.Node, interchangeable func(recorded, live string) bool) tree.Node
	// MayBeData reports whether the credential of that name stands where apps also send their data.
	MayBeData(request tree.Node, name string) bool
}
