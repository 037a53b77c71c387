package suite

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestPartsReadBack(t *testing.T) {
	s := openSuite(t)
	must(0, s.Init())
	root := must(os.OpenRoot(s.Dir))
	defer root.Close()
	// Its period does not divide partSize, so parts in another order would show.
	data := bytes.Repeat([]byte("1234567"), 2*partSize/7+1)
	// Each is written over the one before, whose later parts must go.
	for _, c := range []struct {
		size  int
		files string
	}{
		{2*partSize + 1, "body body.2 body.3"},
		{partSize + 1, "body body.2"},
		{partSize, "body"},
		{0, "body"},
	} {
		must(0, s.writeParts("assets/body", data[:c.size]))
		var names []string
		for _, entry := range must(s.list("assets")) {
			if names = append(names, entry.Name()); must(entry.Info()).Size() > partSize {
				t.Errorf("%d bytes: %s is too large", c.size, entry.Name())
			}
		}
		if got := strings.Join(names, " "); got != c.files {
			t.Errorf("%d bytes are in %s, want %s", c.size, got, c.files)
		}
		if got := must(readParts(root, "assets/body", int64(c.size))); !bytes.Equal(got, data[:c.size]) {
			t.Errorf("%d bytes came back as %d others", c.size, len(got))
		}
		if _, err := readParts(root, "assets/body", int64(c.size-1)); !strings.Contains(fmt.Sprint(err), "at most") {
			t.Errorf("%d bytes past the limit: got %v", c.size, err)
		}
	}
}

func TestALargeFileOfAnEarlierReleaseIsReadWhole(t *testing.T) {
	root := must(os.OpenRoot(t.TempDir()))
	defer root.Close()
	file := must(root.Create("body"))
	defer file.Close()
	must(0, file.Truncate(partSize+5))
	if got := len(must(readParts(root, "body", maxAsset))); got != partSize+5 {
		t.Errorf("got %d bytes", got)
	}
}
