package files

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
)

func onlyFiles(string) *call.Protocol { return &FileProtocol }

func gzipped(text string) string {
	var packed bytes.Buffer
	out, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	io.WriteString(out, text)
	out.Close()
	return packed.String()
}

func gunzipped(packed string) string {
	in, err := gzip.NewReader(strings.NewReader(packed))
	if err != nil {
		return err.Error()
	}
	text, _ := io.ReadAll(in)
	return string(text)
}

func zipped(text string) string {
	var packed bytes.Buffer
	out := zip.NewWriter(&packed)
	member, _ := out.Create("a.json")
	io.WriteString(member, text)
	out.Close()
	return packed.String()
}

func TestSwapOpensFiles(t *testing.T) {
	padding := strings.Repeat(" ", 1000) // so that it is compressed
	login, harmless := `{"password":"hunter2"}`+padding, `{"city":"Bergen2"}`+padding
	widened := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") }
	narrowed := func(text string) string { return strings.ReplaceAll(text, "\x00", "")[2:] }
	for _, c := range []struct {
		name, content string
		open          func(string) string // nil if it stays as it is
		refusal       string
	}{
		{name: "a.json.gz", content: gzipped(login), open: gunzipped},
		{name: "little.json", content: "\xff\xfe" + widened(login) + "\x00", open: narrowed},
		{name: "big.json", content: "\xfe\xff\x00" + widened(login), open: narrowed},
		{name: "harmless.gz", content: gzipped(harmless)},
		{name: "harmless.zip", content: zipped(harmless)},
		{name: "none.zip", content: "PK\x03\x04"},
		{name: "a.zip", content: zipped(login), refusal: "zip archive"},
		{name: "torn.gz", content: gzipped(login)[:len(gzipped(login))-4], refusal: "damaged gzip"},
		{name: "odd.json", content: "\xff\xfe" + widened(login), refusal: "damaged UTF-16"},
		{name: "deep.gz", content: gzipped(gzipped(gzipped(gzipped(gzipped(harmless))))), refusal: "over 4 deep"},
	} {
		e, finder := Entry{Name: c.name, Kind: File, Content: []byte(c.content)}, secret.NewFinder(onlyFiles, nil)
		_ = Scan(e, finder.InCall)
		masked, err := Swap(e, finder.Call)
		switch {
		case c.refusal != "" || err != nil:
			if err == nil || c.refusal == "" || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: got the error %v, want %q", c.name, err, c.refusal)
			}
		case c.open == nil:
			if string(masked) != c.content {
				t.Errorf("%s was changed", c.name)
			}
		default:
			e.Content = masked
			revealed, err := Swap(e, secret.Revealing(onlyFiles, finder.All(), nil).Call)
			if got := c.open(string(masked)); len(got) != len(login) || strings.Contains(got, "hunter2") || err != nil || c.open(string(revealed)) != login {
				t.Errorf("%s: masked %.30q, revealed %.30q: %v", c.name, got, c.open(string(revealed)), err)
			}
		}
	}
}
