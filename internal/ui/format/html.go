package format

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"os"
	"regexp"
	"strings"
	"sync"

	"provenflow/internal/model/plain"
	"provenflow/internal/ops/event"
	"provenflow/internal/store/report"
)

const pageFile = "report.html"

// maxSummary is half of what GitHub takes from one step.
const maxSummary = 512 << 10

//go:embed page.html
var pageSource string

// templates are parsed on first use, since this program also starts every app.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"sides": sides, "text": visible, "body": prettyBody, "marks": marks}).Parse(pageSource))
})

// page is the run as one HTML file that loads nothing else.
func page(run event.Run) ([]byte, error) {
	v := NewView(run.Results).Grouped()
	v.Passed = nil
	var html bytes.Buffer
	err := templates().Execute(&html, v.Within(Limits{Failures: 100, Items: 50, Rows: 500, Body: 16 << 10}))
	return html.Bytes(), err
}

// appendSummary adds the run to a GitHub job summary. It is HTML on one line,
// of which Markdown takes no part for its own syntax.
func appendSummary(path string, v View) error {
	v = v.Grouped()
	v.Passed = nil
	var html strings.Builder
	for n := 20; html.Len() == 0 || html.Len() > maxSummary && n > 0; n /= 2 {
		html.Reset()
		if err := templates().ExecuteTemplate(&html, "summary", v.Within(Limits{Failures: n, Items: n, Rows: 5 * n, Body: 300})); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n<div>%s</div>\n\n", strings.ReplaceAll(html.String(), "\n", ""))
	return errors.Join(err, file.Close())
}

// side is one of two values, split around the part in which they differ.
type side struct {
	Before, Changed, After string
	Absent                 bool
}

func sides(expected, actual report.Value) [2]side {
	a, b := []rune(visible(expected)), []rune(visible(actual))
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	split := func(r []rune) side {
		return side{string(r[:start]), string(r[start : len(r)-end]), string(r[len(r)-end:]), len(r) == 0}
	}
	return [2]side{split(a), split(b)}
}

// mark is a part of an edited statement.
type mark struct{ Same, Removed, Added string }

var markPattern = regexp.MustCompile(`(?s)(.*?)(?:\[-(.*?)-\]|\{\+(.*?)\+\}|$)`)

func marks(sql string) (parts []mark) {
	for _, match := range markPattern.FindAllStringSubmatch(visible(sql), -1) {
		parts = append(parts, mark{match[1], match[2], match[3]})
	}
	return parts
}

// visible writes out the characters that would hide or reorder text.
func visible(value any) string { return plain.Safe(fmt.Sprint(value)) }

func prettyBody(body report.Text) string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(body), "", "  ") == nil && indented.Len() < 8*len(body) {
		body = report.Text(indented.String())
	}
	lines := strings.Split(strings.ReplaceAll(string(body), "\r\n", "\n"), "\n")
	for i := range lines {
		lines[i] = plain.Safe(lines[i])
	}
	return strings.Join(lines, "\n")
}
