package main_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink = regexp.MustCompile("`[^`\n]*`|\\]\\(([^):\\s]+)\\)") // a code span, to skip it, or a link with no scheme
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	namedPage    = regexp.MustCompile(`\bdocs/[\w/-]+\.md`)
)

// TestLinks checks each relative link and anchor in the Markdown files, and each page that the code names.
func TestLinks(t *testing.T) {
	links := 0
	err := filepath.WalkDir(repoRoot, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case filepath.Ext(file) == ".go":
			for _, page := range namedPage.FindAllString(prose(t, file), -1) {
				checkLink(t, file, filepath.Join(repoRoot, page), "")
			}
		case filepath.Ext(file) == ".md":
			for _, link := range markdownLink.FindAllStringSubmatch(prose(t, file), -1) {
				if link[1] == "" {
					continue
				}
				path, anchor, _ := strings.Cut(link[1], "#")
				target := file
				if path != "" {
					target = filepath.Join(filepath.Dir(file), path)
				}
				checkLink(t, file, target, anchor)
				links++
			}
		}
		return nil
	})
	if err != nil || links == 0 {
		t.Fatalf("found %d links: %v", links, err)
	}
}

func checkLink(t *testing.T, from, target, anchor string) {
	if _, err := os.Stat(target); err != nil {
		t.Errorf("%s: %v", from, err)
		return
	}
	// GitHub makes a heading's anchor in this way.
	hasAnchor := func(heading []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	}
	if anchor != "" && !slices.ContainsFunc(headingLine.FindAllStringSubmatch(prose(t, target), -1), hasAnchor) {
		t.Errorf("%s: %s has no heading #%s", from, target, anchor)
	}
}

func prose(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(data), "")
}
