package suite

import (
	"reflect"
	"testing"

	"provenflow/internal/model/sensitive"
)

func TestKeyringReadsBack(t *testing.T) {
	secrets, ring := []sensitive.Secret{{Name: "token-1", StandIn: "ab\xff", Value: "cd\xfe"}}, newKeyring()
	key, err := kem.GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	ring.keys[publicOf(key)] = key
	ring.bundle.Add("set", secrets)
	text, read := ring.String(), newKeyring()
	if err := read.add(`"` + text[:9] + "\r\n" + text[9:] + "\"\n"); err != nil || !reflect.DeepEqual(read.bundle.Of("set"), secrets) || read.keys[publicOf(key)] == nil {
		t.Errorf("read back as %v, %v", read, err)
	}
	for _, length := range []int{20, len(text) - 4} {
		if newKeyring().add(text[:length]) == nil {
			t.Errorf("a value that was cut after %d bytes is accepted", length)
		}
	}
}
