package main_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	define("hidden PATH VALUE...", func(ts *testscript.TestScript, _ bool, args []string) {
		files := []string{args[0]}
		if args[0] != "stdout" && args[0] != "stderr" {
			files = nil
			ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && entry.Name() != "secret.yaml" {
					files = append(files, path)
				}
				return err
			}))
		}
		for _, file := range files {
			text := file + ts.ReadFile(file)
			for _, value := range args[1:] {
				for _, spelling := range spellings(value) {
					if strings.Contains(text, spelling) {
						ts.Fatalf("%s holds %q, as %q", file, value, spelling)
					}
				}
			}
		}
	})
}

func spellings(value string) []string {
	quoted, _ := json.Marshal(value)
	all := []string{value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value), strings.Trim(string(quoted), `"`), hex.EncodeToString([]byte(value))}
	// Wherever it starts in a longer text, these digits depend on it alone.
	for skip := range 3 {
		whole := []byte(value[skip : skip+(len(value)-skip)/3*3])
		all = append(all, base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole))
	}
	return all
}
