package suite

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// large returns a set of which every part is worth a cache.
func large(t *testing.T) *Suite {
	s := openSuite(t)
	w := must(s.Create("", Config{Started: began, Ready: second(1)}))
	padding := strings.Repeat("x ", cacheWorth/20)
	for i := range 12 {
		reply := tree.Obj(tree.Str(fmt.Sprint("rate ", i, padding)).As("body"), tree.Arr().As("none"), tree.Nil().As("null"))
		must(0, w.AddMocks([]call.Call{{Protocol: "Http", At: second(float64(i) + 2.1), Request: tree.Obj(tree.Str("GET").As("method")), Reply: reply}}))
		must(w.AddTest(exchange("/orders", fmt.Sprint("order ", i, padding), float64(i)+2).Trigger()))
	}
	must(w.AddTest(exchanges[1].Trigger()))
	must(0, w.Close())
	must(s.Finish(first))
	edit(s, MappingsFile, func(text string) string { return text + "# " + strings.Repeat("x", cacheWorth) + "\n" })
	edit(s, "tests/post-orders-1.yaml", replace("metadata: {}", "metadata: {wait: 1s, paced: true, schema_ref: a, other: b}"))
	edit(s, "tests/post-orders-1.yaml", replace("  objects: []", "  objects: []\n  assertions: {noise: {body.a: []}, learned: [{at: body, form: hex, value: abcdef12}]}"))
	must(0, os.RemoveAll(s.Path(cacheDir)))
	return s
}

func TestCacheGivesWhatTheFilesSay(t *testing.T) {
	parts := []string{TestsDir, "mocks", "mappings"}
	eachPart := func(s *Suite, change func(string) string) {
		for _, part := range parts {
			edit(s, path.Join("..", cacheDir, first, part), change)
		}
	}
	resealed := func(change func(string) string) func(string) string {
		return func(cache string) string {
			body := []byte(change(cache[:len(cache)-crc32.Size]))
			return string(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
		}
	}
	for name, change := range map[string]func(*Suite){
		"nothing":      func(*Suite) {},
		"a test":       func(s *Suite) { edit(s, "tests/post-orders-3.yaml", replace("order 2", "order 9")) },
		"a mock":       func(s *Suite) { edit(s, MocksFile, replace("rate 2", "rate 9")) },
		"the mappings": func(s *Suite) { edit(s, MappingsFile, replace("mock-2\n", "mock-9\n")) },
		"an asset":     func(s *Suite) { edit(s, "assets/post-orders-by-id-1/request", replace("\xff", "\xfe")) },
		"a test's name": func(s *Suite) {
			must(0, os.Rename(s.Path(first, "tests/post-orders-3.yaml"), s.Path(first, "tests/a.yml")))
		},
		"a cache's length": func(s *Suite) { eachPart(s, func(cache string) string { return cache[:len(cache)/2] }) },
		"the binary": func(s *Suite) {
			eachPart(s, resealed(strings.NewReplacer(decoder(), hashOf(nil), "order 2", "order 9").Replace))
		},
		"a cache's bytes": func(s *Suite) { eachPart(s, strings.NewReplacer("order 2", "order 9").Replace) },
	} {
		t.Run("after a change of "+name, func(t *testing.T) {
			s := large(t)
			must(s.Load(first))
			change(s)
			remembered := must(s.Load(first))
			must(0, os.RemoveAll(s.Path(cacheDir)))
			if diff := cmp.Diff(must(s.Load(first)), remembered, cmp.AllowUnexported(Set{}, Test{}, Config{}, appFiles{}), cmpopts.IgnoreTypes(s), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("decoded (-) and remembered (+):\n%.2000s", diff)
			}
		})
	}
	t.Run("it is used", func(t *testing.T) {
		s := large(t)
		must(s.Load(first))
		eachPart(s, resealed(strings.NewReplacer("order 2", "order 9", "rate 2", "rate 9").Replace))
		test := must(s.Load(first)).Test("post-orders-3")
		if got := test.Trigger.Request.Get("body").Text[:7] + test.Mocks[0].Reply.Get("body").Text[:6]; got != "order 9rate 9" {
			t.Errorf("got %q from the files", got)
		}
	})
}
