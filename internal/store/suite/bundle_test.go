package suite

import (
	"reflect"
	"testing"

	"provenflow/internal/model/sensitive"
)

func TestBundle(t *testing.T) {
	secrets, b := []sensitive.Secret{{Name: "token-1", StandIn: "ab\xff", Value: "cd\xfe"}}, Bundle{}
	b.Add("set", secrets)
	text := b.String()
	if read, err := ParseBundle(text[:9] + "\r\n" + text[9:] + "\n"); err != nil || !reflect.DeepEqual(read.Of("set"), secrets) {
		t.Errorf("read back as %v, %v", read, err)
	}
	if _, err := ParseBundle(text[:len(text)-4]); err == nil {
		t.Error("a value that was cut short is accepted")
	}
}
