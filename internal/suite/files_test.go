package suite

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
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
		if set := must(s.Load(first)); set.MocksHash != before || owners(set) != wantOwners {
			t.Errorf("%s: it reads differently", why)
		}
	}
}

func TestKeploysMocksLeftInGitDoNotShadowUploadedOnes(t *testing.T) {
	const theirs = "version: api.keploy.io/v1beta1\nkind: Http\nname: mock-0\nspec: {req: {method: GET, url: /}, resp: {status_code: 200}}\n"
	s := Open(t.TempDir())
	must(0, os.MkdirAll(s.Path(first, TestsDir), 0o777))
	must(0, os.WriteFile(s.Path(first, MocksFile), []byte(theirs), 0o666))
	must(s.Upload(first))
	edit(s, MocksFile, replace("200", "503"))
	uploaded := must(s.Upload(first))
	edit(s, MocksFile, func(string) string { return theirs })
	if set := must(s.Load(first)); set.MocksHash != uploaded {
		t.Error("the old file was used")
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
