package tcp

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"testing"

	"provenflow/internal/model/tree"
)

const login = "LOGIN ann hunter2\r\n"

func recording() *digests { return digestsOf(new(sync.Map), "mail:143", nil) }

func TestNoTwoRecordingsShareADigest(t *testing.T) {
	one, other := recording().next([]byte(login)), recording().next([]byte(login))
	if key(one) == key(other) || strings.Contains(one.String(), fmt.Sprintf("%x", sha256.Sum256([]byte(login)))) {
		t.Errorf("a login is stored as %v and as %v", one, other)
	}
}

func TestWhatMayBeALoginIsHashedSlowly(t *testing.T) {
	d := recording()
	rounds := func(sent string) int { return int(d.next([]byte(sent)).Get("rounds").Int()) }
	for i := range firstFew {
		if rounds(fmt.Sprint("get ", i)) != slowRounds {
			t.Errorf("request %d is hashed quickly", i)
		}
	}
	for sent, want := range map[string]int{"get 0": slowRounds, "get more": 1, login: slowRounds, strings.Repeat(login, longestLogin): 1} {
		if got := rounds(sent); got != want {
			t.Errorf("%.20q takes %d rounds", sent, got)
		}
	}
}

func TestASetMayHoldRequestsOfSeveralRecordings(t *testing.T) {
	unsalted := tree.Obj(tree.Int(5).As("bytes"), tree.Str(fmt.Sprintf("%x", sha256.Sum256([]byte("get c")))).As("sha256"))
	stored := map[string]tree.Node{"get a": recording().next([]byte("get a")), "get b": recording().next([]byte("get b")), "get c": unsalted}
	d := digestsOf(new(sync.Map), "mail:143", func() []tree.Node { return []tree.Node{stored["get a"], stored["get b"], unsalted} })
	for sent, want := range stored {
		if got, ok := d.find([]byte(sent)); !ok || !got.Equal(want) {
			t.Errorf("%s is found as %v, want %v", sent, got, want)
		}
	}
	if _, ok := d.find([]byte("get d")); ok || d.asked([]byte("get d")).Get("salt").Exists() {
		t.Error("a request that was never recorded is found, or shown with its salt")
	}
}
