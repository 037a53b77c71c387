package learn

import (
	"index/suffixarray"

	"provenflow/internal/model/tree"
)

// Content is the text of a test's recording.
type Content struct {
	Request tree.Node
	Replies []tree.Node // of its mocks
	Made    []tree.Node // its calls and its response
}

// content is a Content that can be searched.
type content struct{ request, replies, made texts }

func (sc *Scope) content() *content {
	if sc.loaded == nil {
		c := sc.recorded.Content()
		sc.loaded = &content{texts{trees: []tree.Node{c.Request}}, texts{trees: c.Replies}, texts{trees: c.Made}}
	}
	return sc.loaded
}

// recordedAnywhere reports whether the test's recording holds value, which the
// app can then not have generated in this run.
func (sc *Scope) recordedAnywhere(value string) bool {
	c := sc.content()
	return c.request.hold(value) || c.replies.hold(value) || c.made.hold(value)
}

// given reports whether the recorded app was handed value, and so did not generate it.
// A reply may repeat what a call sent, so only the response is held against replies.
func (m *matcher) given(value string) bool {
	c := m.content()
	return c.request.hold(value) || m.Mock == "" && c.replies.hold(value)
}

// texts are scanned until that has cost about as much as an index, which a
// response with thousands of ids needs.
type texts struct {
	trees []tree.Node
	scans int
	index *suffixarray.Index
}

const scansPerIndex = 256

func (t *texts) hold(value string) bool {
	if t.scans < scansPerIndex {
		t.scans++
		return tree.Holds(value, t.trees...)
	}
	if t.index == nil {
		var joined []byte
		for text := range tree.Arr(t.trees...).Texts() {
			joined = append(append(joined, text...), 0)
		}
		t.index = suffixarray.New(joined)
	}
	return len(t.index.Lookup([]byte(value), 1)) > 0
}
