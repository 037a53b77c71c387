package main_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	define("remember PATH...", func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv("REMEMBERED_PATHS", strings.Join(args, "\n"))
		ts.Setenv("REMEMBERED", describeFiles(ts, args))
	})
	define("untouched", func(ts *testscript.TestScript, _ bool, _ []string) {
		if now := describeFiles(ts, strings.Split(ts.Getenv("REMEMBERED_PATHS"), "\n")); now != ts.Getenv("REMEMBERED") {
			ts.Fatalf("the files were\n%s\nand are now\n%s", ts.Getenv("REMEMBERED"), now)
		}
	})
}

func describeFiles(ts *testscript.TestScript, paths []string) string {
	var lines strings.Builder
	for _, root := range paths {
		ts.Check(filepath.WalkDir(ts.MkAbs(root), func(path string, entry fs.DirEntry, err error) error {
			ts.Check(err)
			info, err := entry.Info()
			ts.Check(err)
			content, _ := os.ReadFile(path) // a folder has none
			fmt.Fprintf(&lines, "%s %v %v %.6x\n", path, info.Mode(), info.ModTime().UnixNano(), sha256.Sum256(content))
			return nil
		}))
	}
	return lines.String()
}
