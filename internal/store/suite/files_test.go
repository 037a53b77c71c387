package suite

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

func TestAnAssetIsInItsTestsHashWhereverItLies(t *testing.T) {
	const test = "post-orders-by-id-1"
	s := finished(t)
	must(0, os.Rename(s.Path(first, AssetsDir, test, "response"), s.Path(first, AssetsDir, ".shared")))
	edit(s, "tests/"+test+".yaml", replace(test+"/response", ".shared"))
	before := must(s.TestHashes(first))[test]
	edit(s, "assets/.shared", replace("\r", ""))
	if after := must(s.TestHashes(first))[test]; after == before || after != must(s.Load(first)).Tests[1].Hash {
		t.Errorf("the hash went from %s to %s", before, after)
	}
}

func TestAWorkingCopyAsEditorsSaveIt(t *testing.T) {
	for why, change := range map[string]func(string) string{
		"lines above the first": func(text string) string { return "\n# yaml-language-server: off\n" + text },
		"old Mac line ends":     replace("\n", "\r"),
		"UTF-16": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
		},
	} {
		s := finished(t)
		before := must(s.MocksHash(first))
		edit(s, MocksFile, change)
		if set := must(s.Load(first)); set.MocksHash != before || len(set.Warnings) > 0 || owners(set) != wantOwners {
			t.Errorf("%s: it reads differently", why)
		}
	}
}

func TestKeploysMocksLeftInGitDoNotShadowUploadedOnes(t *testing.T) {
	const theirs = "version: api.keploy.io/v1beta1\nkind: Http\nname: mock-0\nspec: {req: {method: GET, url: /}, resp: {status_code: 200}}\n"
	s := openSuite(t)
	must(0, os.MkdirAll(s.Path(first, TestsDir), 0o777))
	must(0, os.WriteFile(s.Path(first, MocksFile), []byte(theirs), 0o666))
	must(s.Upload(first))
	edit(s, MocksFile, replace("200", "503"))
	uploaded := must(s.Upload(first))
	edit(s, MocksFile, func(string) string { return theirs })
	if set := must(s.Load(first)); set.MocksHash != uploaded || set.Background[0].Reply.Get("status").Text != "503" {
		t.Error("the old file was used")
	}
}

func TestCredentialsInKeploysMocksAreNotUploaded(t *testing.T) {
	const theirs = "version: api.keploy.io/v1beta1\nkind: Http\nname: mock-0\nspec: {req: {method: GET, url: '/?api_key=horse1', header: {Authorization: Bearer horse2}}, resp: {status_code: 200}}\n"
	s := openSuite(t)
	must(0, os.MkdirAll(s.Path(first, TestsDir), 0o777))
	must(0, os.WriteFile(s.Path(first, MocksFile), []byte(theirs), 0o666))
	before := must(s.Load(first)).Background[0]
	must(s.Upload(first))
	if uploaded := fmt.Sprintf("%s", must(s.readFolder(first))); strings.Contains(uploaded, "horse") || !strings.Contains(uploaded, "mock-0") {
		t.Errorf("uploaded %s", uploaded)
	}
	if after := must(s.Load(first)).Background[0]; !after.Request.Equal(before.Request) || !after.Reply.Equal(before.Reply) {
		t.Errorf("got %v, want %v", after, before)
	}
	if kept := must(s.ReadText(ReportsDir, first+".keploy-mocks.yaml")); string(kept) != theirs {
		t.Errorf("kept %s", kept)
	}
}

func TestAnyBytesReadBack(t *testing.T) {
	pieces := []string{" ", "\t", "\n", "\r", "\n---\n", "#", ": ", "- ", "'", `"`, `\`, "a", "1", "null", "&a ", "*a", "{{int .a}}", "\u0085", "\u2028", "\ufeff", "\u00a0", "\x00", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	s := openSuite(t)
	w := must(s.Create("", Config{Started: began}))
	texts := make([]string, 500)
	for i := range texts {
		for range random.IntN(6) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
		must(0, w.AddMocks([]call.Call{{Protocol: "Http", At: second(float64(i)), Request: tree.Obj(), Reply: tree.Obj(tree.Str(texts[i]).As("body"))}}))
		must(w.AddTest(exchange("/", texts[i], float64(i)).Trigger()))
	}
	must(0, w.Close())
	set := must(s.Finish(first))
	for i, want := range texts {
		if body, reply := set.Tests[i].Trigger.Reply.Get("body").Text, set.Tests[i].Mocks[0].Reply.Get("body").Text; body != want || reply != want {
			t.Errorf("%q came back as %q and %q", want, body, reply)
		}
	}
}

func TestAliases(t *testing.T) {
	long := "a: &a " + strings.Repeat("x", 1<<20) + "\n"
	for text, refused := range map[string]bool{
		long + "b: [*a, *a]":                             false,
		long + "b: [" + strings.Repeat("*a, ", 20) + "]": true,
		long + "b: '" + strings.Repeat("*a, ", 20) + "'": false,
	} {
		if err := DecodeYAML([]byte(text), &struct{}{}); strings.Contains(fmt.Sprint(err), "aliases") != refused {
			t.Errorf("%s: got %v", text[len(long):], err)
		}
	}
}

func TestAKindInAnyCase(t *testing.T) {
	mocks, err := openSuite(t).decodeMocks([]byte("{version: provenflow/v1, kind: HTTP, name: mock-0}"))
	if err != nil || mocks[0].Protocol != "Http" {
		t.Errorf("got %v, %v", mocks, err)
	}
}
