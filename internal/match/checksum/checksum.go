// Package checksum keeps the checksums in a mock's reply right, after a replay
// has put live values into what they cover.
//
// No name marks a checksum. A value is one if it was the digest of a string in
// the recorded request or reply, or of a field within such a string.
package checksum

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"hash/crc32"
	"io"

	"provenflow/internal/model/codec"
	"provenflow/internal/model/tree"
)

const (
	// maxChanges bounds the strings that are tried, of the request and of the reply. It bounds
	// the time, and the chance that some number in a long reply equals a CRC.
	maxChanges = 128
	// maxNesting is how often a checksum may cover another, as a header's does that of a field in the body.
	maxNesting = 3
)

// algorithms are listed by the size of their digests.
var algorithms = map[int][]func() hash.Hash{
	crc32.Size: {
		func() hash.Hash { return crc32.NewIEEE() },
		func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	},
	md5.Size:    {md5.New},
	sha1.Size:   {sha1.New},
	sha256.Size: {sha256.New},
}

// Refresh returns liveReply with each recorded digest of a string that has changed
// replaced by that of the live string. If no string has, it only compares the trees.
func Refresh(recordedRequest, recordedReply, liveRequest, liveReply tree.Node) tree.Node {
	asked := changes(nil).between(recordedRequest, liveRequest, 0)
	refreshed := liveReply
	for range maxNesting {
		changed := append(changes(nil).between(recordedReply, refreshed, 0), asked...)
		if len(changed) == 0 {
			break
		}
		before, replace := refreshed, (&digests{changes: changed}).replace
		refreshed = liveReply.Rewrite(func(text string) string { return codec.Rewrite(text, replace) })
		if refreshed.Equal(before) {
			break
		}
	}
	return refreshed
}

type change struct{ recorded, live string }

type changes []change

// between adds the strings that differ between two trees, each before the fields within it.
func (found changes) between(recorded, live tree.Node, layer int) changes {
	if recorded.Kind != live.Kind || len(found) == maxChanges {
		return found
	}
	if recorded.Kind == tree.String && recorded.Text != live.Text {
		found = append(found, change{recorded.Text, live.Text})
		if a, b, ok := open(recorded.Text, live.Text); ok && layer < codec.MaxLayers {
			return found.between(a, b, layer+1)
		}
	}
	var byKey map[string]tree.Node
	for i, kid := range recorded.Kids {
		var partner tree.Node
		if i < len(live.Kids) {
			partner = live.Kids[i]
		}
		if partner.Key != kid.Key { // in another order, or under a key that changed too
			if byKey == nil {
				byKey = make(map[string]tree.Node, len(live.Kids))
				for _, field := range live.Kids {
					byKey[field.Key] = field
				}
			}
			if named, ok := byKey[kid.Key]; ok {
				partner = named
			}
		}
		found = found.between(kid, partner, layer)
	}
	return found
}

func open(recorded, live string) (a, b tree.Node, ok bool) {
	if a, ok = tree.FromJSON(recorded); ok {
		b, ok = tree.FromJSON(live)
		return a, b, ok
	}
	return codec.OpenBoth(recorded, live)
}

// digests computes the digests of one size only when the reply holds something of that size.
type digests struct {
	changes changes
	bySize  map[int]map[string]source
}

type source struct {
	algorithm func() hash.Hash
	live      string
}

// live returns what a recorded digest has become, or nil.
func (d *digests) live(recorded []byte) []byte {
	size := len(recorded)
	if d.bySize[size] == nil {
		if d.bySize == nil {
			d.bySize = map[int]map[string]source{}
		}
		d.bySize[size] = map[string]source{}
		for _, algorithm := range algorithms[size] {
			for _, c := range d.changes {
				d.bySize[size][string(sum(algorithm, c.recorded))] = source{algorithm, c.live}
			}
		}
	}
	if s, ok := d.bySize[size][string(recorded)]; ok {
		return sum(s.algorithm, s.live)
	}
	return nil
}

func sum(algorithm func() hash.Hash, text string) []byte {
	h := algorithm()
	_, _ = io.WriteString(h, text)
	return h.Sum(nil)
}
