package files

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/tree"
)

func fieldsOf(content string) tree.Node {
	return tree.Obj(contentFields("report", io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))...)
}

func TestTextIsShown(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	w.ModTime = time.Now()
	w.Write([]byte("ann,12"))
	w.Close()
	for content, want := range map[string]string{"caf\xe9,12\r\n": "caf\xe9,12\r\n", zipped.String(): "ann,12", "\x00\x01": ""} {
		if got := fieldsOf(content).Get("value").Text; got != want {
			t.Errorf("%q is shown as %q", content, got)
		}
	}
}

func TestALargeFileIsCheckedBesidesItsIDs(t *testing.T) {
	digest := func(row string) string {
		return fieldsOf(row + strings.Repeat(" ", maxText)).Get(SteadyDigestField).Text
	}
	recorded := digest("0b0e7c1e-6f0f-4f6b-9a51-3d2c1f0a9b11,2027-01-02 10:20:30.1,1798910168,ann,12.50")
	for row, same := range map[string]bool{
		"c1d2e3f4-0000-4f6b-9a51-aaaaaaaaaaaa,2027-01-02 10:21:31.625,1798910229,ann,12.50": true,
		"0b0e7c1e-6f0f-4f6b-9a51-3d2c1f0a9b11,2027-01-02 10:20:30.1,1798910168,ann,12.51":   false,
		"0b0e7c1e-6f0f-4f6b-9a51-3d2c1f0a9b11,2027-01-02 10:20:30.1,1798910168,bob,12.50":   false,
	} {
		if (digest(row) == recorded) != same {
			t.Errorf("%s: the same is %v", row, !same)
		}
	}
}

func TestRelocate(t *testing.T) {
	got := Relocate(Entry{Content: []byte(`/app "/app/x" /application /my/app`)}, map[string]string{"/app": "/ci/$1"})
	if want := `/ci/$1 "/ci/$1/x" /application /my/app`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
