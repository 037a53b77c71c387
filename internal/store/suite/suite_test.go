package suite

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"provenflow/internal/host/env"
	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

const first = "test-set-0"

var began = time.Date(2020, 3, 4, 10, 20, 30, 0, time.UTC)

func second(n float64) time.Time { return began.Add(time.Duration(n * float64(time.Second))) }

func exchange(target, body string, start float64) inbound.Exchange {
	return inbound.Exchange{
		Port: 8080, Start: second(start), End: second(start + 0.5),
		Request:  inbound.Request{Method: "POST", URL: "http://localhost:8080" + target, ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{"Host": {"localhost"}}, Body: body},
		Response: inbound.Response{Status: 201, Header: http.Header{"Set-Cookie": {"a=1; Expires=Wed, 04 Mar 2020 10:20:30 GMT", "b=2"}}, Body: body},
	}
}

var exchanges = []inbound.Exchange{exchange("/orders", " {\n\t\"a\": 1\r\n}\n\n", 2), exchange("/orders/17?x=1", "\x00\xff\r\n", 3), exchange("/", "null", 4)}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recorded leaves a set as a crash would, without Finish.
func recorded(t testing.TB) *Suite {
	s := openSuite(t)
	w := must(s.Create("", Config{Started: began, Ready: second(1)}))
	var calls []call.Call
	for _, at := range []float64{0.5, 2.1, 2.7, 3.1} {
		calls = append(calls, call.Call{Protocol: "Http", Destination: "rates:80", At: second(at), Request: tree.Obj(tree.Str("GET").As("method")), Reply: tree.Obj(tree.Str("rate\n---\n3").As("body"))})
	}
	must(0, w.AddMocks(calls))
	for _, e := range exchanges {
		must(w.AddTest(e.Trigger()))
	}
	must(0, w.Close())
	return s
}

func finished(t testing.TB) *Suite {
	s := recorded(t)
	must(s.Finish(first))
	must(s.Upload(first))
	return s
}

func edit(s *Suite, name string, change func(string) string) {
	must(0, os.WriteFile(s.Path(first, name), []byte(change(string(must(os.ReadFile(s.Path(first, name)))))), 0o666))
}

func replace(old, with string) func(string) string { return strings.NewReplacer(old, with).Replace }

func owners(set *Set) string {
	text := fmt.Sprint("start-up:", len(set.Startup))
	for _, t := range set.Tests {
		text += fmt.Sprint(" ", t.Name, ":", len(t.Mocks))
	}
	return text
}

const wantOwners = "start-up:1 post-orders-1:2 post-orders-by-id-1:1 post-root-1:0"

func TestARecordingReadsBackEvenAfterATornWrite(t *testing.T) {
	s := recorded(t)
	edit(s, MocksFile, func(text string) string { return text + "version: provenflow/v1\nkind: Http\nname: \"mo" })
	must(s.Finish(first))
	must(s.Upload(first))
	must(0, os.Remove(s.Path(first, MocksFile)))
	set := must(s.Load(first))
	if got := owners(set); got != wantOwners {
		t.Error(got)
	}
	for i, test := range set.Tests {
		if diff := cmp.Diff(exchanges[i], inbound.ExchangeOf(test.Trigger)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWindowsLineEndsChangeNoHash(t *testing.T) {
	s := finished(t)
	before, mocks := must(s.TestHashes(first)), must(s.MocksHash(first))
	must(0, filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".yaml" {
			return err
		}
		return os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\n"), []byte("\r\n"))...), 0o666)
	}))
	if !cmp.Equal(before, must(s.TestHashes(first))) || must(s.MocksHash(first)) != mocks || !must(s.Uploaded(first, mocks)) || owners(must(s.Load(first))) != wantOwners {
		t.Error("the set reads differently")
	}
	edit(s, "assets/post-orders-by-id-1/response", replace("\r", ""))
	if after := must(s.TestHashes(first)); after["post-orders-by-id-1"] == before["post-orders-by-id-1"] {
		t.Error("an asset is not part of its test's hash")
	}
}

func TestTheWorkingCopy(t *testing.T) {
	s := finished(t)
	rate := func() string { return must(s.Load(first)).Startup[0].Reply.Get("body").Text[:4] }
	checkOut := func(f folder) {
		for name, text := range f {
			edit(s, MocksDir+"/"+name, func(string) string { return string(text) })
		}
	}
	onMain := must(s.readFolder(first))
	edit(s, MocksFile, replace("rate\n", "cost\n"))
	if _, err := s.Download(first); err == nil || rate() != "cost" || must(s.Uploaded(first, must(s.MocksHash(first)))) {
		t.Fatal("an edit must be used, kept, and count as not uploaded")
	}
	must(s.Upload(first))
	onBranch := must(s.readFolder(first))
	checkOut(onMain)
	if rate() != "rate" {
		t.Error("another branch's copy was used")
	}
	edit(s, MocksFile, replace("rate\n", "mine\n"))
	checkOut(onBranch)
	if rate() != "cost" || !bytes.Contains(must(os.ReadFile(s.Path(first, MocksFile))), []byte("mine")) {
		t.Error("an edit from another branch must be kept, but not used")
	}
}

func TestDamageIsNamed(t *testing.T) {
	const test, ownMocks = "tests/post-orders-1.yaml", MocksDir + "/tests/post-orders-1.yaml"
	for _, c := range []struct {
		file   string
		change func(string) string
		want   string
	}{
		{test, func(string) string { return "" }, test + ": not a test"},
		{test, replace("status_code: 201", "status_code: ok"), test + ": line "},
		{test, replace("kind: Http\n", "<<<<<<< HEAD\nkind: Http\n=======\n"), "line 2: a git conflict marker"},
		{test, func(text string) string { return text + "---\n" + text }, "a second YAML document"},
		{test, replace("  resp:", "  response:"), `unknown key "response"`},
		{test, replace("    status_code:", "    trailers: {a: b}\n    status_code:"), `unknown key "trailers"`},
		{test, replace("/orders", "/caf\xe9"), "line 10: not UTF-8"},
		{"tests/post-orders-by-id-1.yaml", replace(`body: ""`, "body: edited"), "both a body and a body_ref"},
		{MocksFile, replace("  reply:", "  replay:"), `unknown key "replay"`},
		{MappingsFile, replace("mock_entries", "mock_entires"), `unknown key "mock_entires"`},
		{test, replace("201", `"201"`), "`201` is not a number"},
		{test, replace("    method", "\tmethod"), "line 7: a tab"},
		{test, replace("kind: ", "kind:\u00a0"), "line 2: a tab or no-break space"},
		{ConfigFile, replace("10:20:31Z", "10.20"), `line 5: "2020-03-04T10.20" is not a time`},
		{MappingsFile, replace("format:", "fromat:"), `unknown key "fromat"`},
		{"tests/post-orders-by-id-1.yaml", replace("assets/post", "assets/../../../post"), "not inside"},
		{MocksFile, replace("name: mock-1", "name: [mock-1"), MocksFile + ": line 1"},
		{test, replace("version: ", "version: a: "), "line 1: mapping values"},
		{test, replace("/orders", "/or\x1bders"), "line 10: a control character"},
		{MocksFile, replace("mock-1", "mock-0"), "two mocks are named mock-0"},
		{MocksFile, replace("provenflow/v1\nkind: Http", "api.keploy.io/v1beta1\nkind: Postgres"), "kind Postgres cannot be read: record the set again"},
		{MocksFile, replace("provenflow/v1", "provenflow/v2"), "format version"},
		{ConfigFile, replace("version: 1", "version: 2"), "format version 2"},
		{ConfigFile, replace("folder: mocks", "mock: ../"+strings.Repeat("a", 64)), "mockRegistry.mock"},
		{ConfigFile, replace("folder: mocks", "folder: ../mocks"), "either mock, or folder: mocks"},
		{ownMocks, replace("kind: Http\n", "<<<<<<< HEAD\nkind: Http\n=======\n"), ownMocks + ": line 2: a git conflict marker"},
		{ownMocks, replace("  reply:", "  replay:"), ownMocks + ": line "},
		{ownMocks, replace("mock-1", "mock-0"), "two mocks are named mock-0"},
	} {
		s := finished(t)
		edit(s, c.file, c.change)
		if _, err := s.Load(first); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// inRegistryDir leaves a set as earlier releases uploaded it.
func inRegistryDir(t testing.TB) *Suite {
	s := recorded(t)
	must(s.Finish(first))
	w := must(s.workingCopy(first, Config{}))
	must(0, s.write(registryFile(w.hash), w.mocks, quick))
	must(0, s.writeWorkingCopy(first, w.hash, w.mocks, quick))
	must(0, s.UpdateConfig(first, func(c *Config) { c.MockRegistry.Mock = w.hash }))
	return s
}

func TestTheRegistryFileGoesWithTheLastSetThatNamesIt(t *testing.T) {
	s := inRegistryDir(t)
	must(0, os.Remove(s.Path(first, MocksFile)))
	must(0, os.CopyFS(s.Path("twin"), os.DirFS(s.Path(first))))
	for _, set := range []string{first, "twin"} {
		if !s.exists(RegistryDir) {
			t.Fatalf("%s has lost its mocks", set)
		}
		hash := must(s.Upload(set))
		must(0, os.Remove(s.Path(set, MocksFile)))
		if got := owners(must(s.Load(set))); got != wantOwners || !must(s.Uploaded(set, hash)) {
			t.Errorf("%s: %s", set, got)
		}
	}
	if s.exists(RegistryDir) {
		t.Errorf("%s is left", RegistryDir)
	}
}

func TestAFailedUploadLeavesTheWorkingCopy(t *testing.T) {
	s := finished(t)
	edit(s, MocksFile, replace("rate\n", "cost\n"))
	edit(s, "tests/post-orders-1.yaml", func(string) string { return "" })
	before := must(s.ReadText(first, MocksFile))
	if _, err := s.Upload(first); err == nil || !bytes.Equal(must(s.ReadText(first, MocksFile)), before) {
		t.Errorf("the copy no longer says which mocks it is an edit of (%v)", err)
	}
}

func TestADamagedRegistryIsNotUsed(t *testing.T) {
	s := inRegistryDir(t)
	hash := must(s.MocksHash(first))
	edit(s, "../"+registryFile(hash), replace("rate", "cost"))
	must(0, os.Remove(s.Path(first, MocksFile)))
	if _, err := s.Load(first); !strings.Contains(fmt.Sprint(err), "other bytes") || must(s.Uploaded(first, hash)) {
		t.Errorf("got %v", err)
	}
}

func TestASymlinkCannotLeadOutOfTheSuite(t *testing.T) {
	s := finished(t)
	outside := filepath.Join(t.TempDir(), "test.yaml")
	must(0, os.Rename(s.Path(first, "tests/post-root-1.yaml"), outside))
	must(0, os.Symlink(outside, s.Path(first, "tests/post-root-1.yaml")))
	if _, err := s.Load(first); !strings.Contains(fmt.Sprint(err), "escapes") {
		t.Errorf("got %v", err)
	}
}

func FuzzReaders(f *testing.F) {
	f.Add([]byte("version: provenflow/v1\nkind: Postgres\nname: mock-0\nspec: {request: {sql: [1]}}\n"))
	f.Add([]byte("version: api.keploy.io/v1beta1\nkind: Http\nname: a\nspec: {req: {method: GET, url: 'http://a/', timestamp: 2020-03-04T10:20:30Z}, resp: {}}\n"))
	s := openSuite(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		mocks, _ := openSuite(t).parseMocks(data, false)
		for _, mock := range mocks {
			if mock.Name == "" {
				t.Error("a mock without a name was read")
			}
		}
		if test := new(Test); s.decodeTest(first, test, data) == nil && test.Start().IsZero() {
			t.Error("a test without a time was read")
		}
	})
}

func openSuite(t testing.TB) *Suite {
	return Open(env.OfProcess(), t.TempDir(), protocols.All, noSecrets{})
}

// noSecrets serves sets that hold none. Package masking, and the scenarios, test those that do.
type noSecrets struct{ Masking }

func (noSecrets) MaskMovedIn([]*Test, []*call.Call, []sensitive.Secret) []sensitive.Secret {
	return nil
}
