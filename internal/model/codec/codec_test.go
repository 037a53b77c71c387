package codec

import (
	"archive/zip"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"mime/multipart"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"provenflow/internal/model/tree"
)

func gzipOf(content string) string {
	var out strings.Builder
	_ = writeAll(gzip.NewWriter(&out), content)
	return out.String()
}

func zlibOf(content string) string {
	packed, _ := deflate(content)
	return packed
}

func zipOf(contents ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i, content := range contents {
		f, _ := w.Create(fmt.Sprint("file", i))
		f.Write([]byte(content))
	}
	w.Close()
	return out.String()
}

func formOf(content string) string {
	var out strings.Builder
	w := multipart.NewWriter(&out)
	w.SetBoundary(fmt.Sprint("edge", strings.Count(content, "edge")))
	w.WriteField("a", content)
	w.Close()
	return out.String()
}

func anyOf(content string) string {
	message, _ := proto.Marshal(&anypb.Any{TypeUrl: "t", Value: []byte(content)})
	return string(message)
}

func stampOf(g generated) string {
	message, _ := proto.Marshal(timestamppb.New(g.at))
	return anyOf(string(message))
}

func base64Text(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

// pdfOf has a stream with its length before it, one with its length after it, and a table of offsets.
func pdfOf(text string) string {
	page := zlibOf("BT (" + text + ") Tj ET")
	objects := []string{
		"<</Title (" + text + ")>>",
		fmt.Sprintf("<</Length %d /Filter /FlateDecode>>\nstream\n%s\nendstream", len(page), page),
		"<</Length 4 0 R>>stream\r\n" + text + "\r\nendstream",
		fmt.Sprint(len(text)),
	}
	file, table := "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer<</Size 5>>\nstartxref\n%d\n%%%%EOF\n", file, table, len(file))
}

func packed(g generated) string {
	id, _ := hex.DecodeString(strings.ReplaceAll(g.uuid, "-", ""))
	text := "\xa7" + g.id
	number, negative := "\xcd\x12\x67", "\xd1\xed\x99"
	if g == live {
		text, number, negative = "\xd9\x2e"+g.id, "\xce\x05\x60\x81\xd9", "\xd2\xfa\x9f\x7e\x27"
	}
	return "\x82" + text + "\x93" + number + negative + "\xcb\x40\x00\x00\x00\x00\x00\x00\x00\x01\xc4\x10" + string(id) + "\x91" + packTime(g.at)
}

var examples = []struct {
	name string
	of   func(generated) string
	tree string
}{
	{"msgpack", packed, `{"(values)": [{"order-1": [4711, -4711, {"(float)": 2}], "(1)": {"(bytes)": "0b9c6a2e5a524d0c9d0e3c1f2a7b8e41"}}, [{"(time)": "2023-11-14T22:13:20.123456000Z"}]]}`},
	{"protobuf", stampOf, `{"1": "t", "2": {"time": "2023-11-14T22:13:20.123456000Z"}}`},
	{"protobuf", func(g generated) string { return "\n" + string(rune(len(g.id))) + g.id }, `{"1": "order-1"}`},
	{"XML", func(g generated) string {
		return `<?xml version="1.0"?><s:E xmlns:s="urn:s" k='` + g.id + `'> <s:b t="s:T">x &amp; y</s:b><c>` + base64Text(`["`+g.id+`"]`) + `</c></s:E>`
	}, `{"?xml": "version=\"1.0\"", "E": {"@xmlns": "urn:s", "@k": "order-1", "b": {"@t": "{urn:s}T", "#text": "x & y"}, "c": {"@xmlns": "", "#text": ["order-1"]}, ` +
		`"(order)": [" ", "b", "c"]}, "(order)": ["?xml", "E"]}`},
	{"MIME", func(g generated) string {
		return fmt.Sprintf("--b\r\nContent-Length: %d\r\n\r\n%s\r\n--b--\r\n", len(g.id), g.id)
	}, `{"parts": [{"header": {}, "body": "order-1"}]}`},
	{"PDF", func(g generated) string { return pdfOf(g.id) }, `["%PDF-1.4\n", "1 0 obj\n<</Title (order-1)>>\nendobj\n", ` +
		`"2 0 obj\n<</Length (length) /Filter /FlateDecode>>\nstream\n", "BT (order-1) Tj ET", "\nendstream\nendobj\n", ` +
		`"3 0 obj\n<</Length 4 0 R>>stream\r\n", "order-1", "\r\nendstream\nendobj\n", "4 0 obj\n(length)\nendobj\n", ` +
		`"xref\n0 5\n0000000000 65535 f \n(at 1 0 obj) 00000 n \n(at 2 0 obj) 00000 n \n(at 3 0 obj) 00000 n \n(at 4 0 obj) 00000 n \ntrailer<</Size 5>>\nstartxref\n(at xref)\n%%EOF\n"]`},
	{"hex", func(g generated) string { return `\x` + hex.EncodeToString([]byte(stampOf(g))) }, `{"1": "t", "2": {"time": "2023-11-14T22:13:20.123456000Z"}}`},
	{"hex", func(g generated) string { return fmt.Sprintf("%X", `["`+g.id+`"]`) }, `["order-1"]`},
	{"SQL", func(g generated) string { return `UPDATE t SET a = '["it''s", "\""]' WHERE id = '` + g.id + `'` }, `{"text": "UPDATE t SET a = '…' WHERE id = '…'", "strings": [["it's", "\""], "order-1"]}`},
	{"SQL", func(g generated) string { return `insert into t values ('[]', '[\"it\'s ` + g.id + `\"]', x'00')` }, `{"text": "insert into t values ('…', '…', x'…')", "strings": [[], ["it's order-1"], "00"]}`},
	{"snappy", func(g generated) string { return string(snappy.Encode(nil, []byte(strings.Repeat(g.id, 20)))) }, `"` + strings.Repeat("order-1", 20) + `"`},
	{"labelled base64", func(g generated) string { return "data:text/json;base64," + base64Text(`["`+g.id+`"]`) }, `{"label": "data:text/json;base64,", "content": ["order-1"]}`},
	{"gzip", func(g generated) string { return gzipOf(g.id) }, `"order-1"`},
}

func TestExamples(t *testing.T) {
	for _, e := range examples {
		before := e.of(recorded)
		if _, name, _ := Open(before); name != e.name || opened(before) != e.tree {
			t.Errorf("%s opens as %q: %s", e.name, name, opened(before))
		}
		if got := Rewrite(before, toLive); got != e.of(live) {
			t.Errorf("%s becomes\n%q, want\n%q", e.name, got, e.of(live))
		}
	}
}

// sorted puts the fields of every object in one order, as a comparison does.
func sorted(n tree.Node) tree.Node {
	n = n.Map(func(_ int, kid tree.Node) tree.Node { return sorted(kid) })
	if n.Kind == tree.Object {
		slices.SortStableFunc(n.Kids, func(a, b tree.Node) int { return strings.Compare(a.Key, b.Key) })
	}
	return n
}

func TestOnlyMeaningCounts(t *testing.T) {
	const risky = `["???>>>???"]`
	for _, c := range []struct {
		why, a, b string
		same      bool
	}{
		{"prefixes and the order of attributes", `<a:x xmlns:a="u" p="1" q="a:T"/>`, `<x q="b:T" xmlns="u" xmlns:b="u" p="1"></x>`, true},
		{"CDATA", `<x>a&lt;b</x>`, `<x><![CDATA[a<]]>b</x>`, true},
		{"a namespace", `<a:x xmlns:a="u"/>`, `<a:x xmlns:a="v"/>`, false},
		{"an attribute's namespace", `<x xmlns:a="u" a:p="1"/>`, `<x xmlns:a="v" a:p="1"/>`, false},
		{"a namespace that only a value uses", `<x xmlns:a="u" t="a:T"/>`, `<x xmlns:a="v" t="a:T"/>`, false},
		{"a lost declaration", `<a:x xmlns:a="a"/>`, `<a:x/>`, false},
		{"the order of elements", `<x><a/><b/><a/></x>`, `<x><a/><a/><b/></x>`, false},
		{"a space between elements", `<p><b>a</b> <b>c</b></p>`, `<p><b>a</b><b>c</b></p>`, false},
		{"a space beside attributes", `<p a="1"> </p>`, `<p a="1"/>`, false},
		{"a comment", `<x><!--a--></x>`, `<x><!--b--></x>`, false},
		{"the order of a map", "\x82\xa1a\x01\xa1b\x02", "\x82\xa1b\x02\xa1a\xcc\x01", true},
		{"a number or a string as key", "\x81\x01\xc0", "\x81\xa11\xc0", false},
		{"a key that looks like a tag", "\x91\xc4\x01a", "\x91\x81\xa7(bytes)\xa1a", false},
		{"an integer or a float", "\x91\x02", "\x91\xca\x40\x00\x00\x00", false},
		{"a pickle's memo", "\x80\x02]q\x00(X\x01\x00\x00\x00aq\x01h\x01e.", "\x80\x04](\x8c\x01a\x8c\x01ae.", true},
		{"the order of a set", "\x80\x04\x8f(K\x01K\x02\x90.", "\x80\x04\x8f(K\x02K\x01\x90.", true},
		{"a tuple or a list", "\x80\x02(K\x01t.", "\x80\x02(K\x01l.", false},
		{"the order of a PHP array", `a:2:{i:5;N;i:3;N;}`, `a:2:{i:3;N;i:5;N;}`, false},
		{"a PHP class", `O:1:"A":0:{}`, `O:1:"B":0:{}`, false},
		{"a boundary", "--a\r\n\r\nx\r\n--a--", "--b\r\n\r\nx\r\n--b--", true},
		{"a multipart's line ends", "--a\r\n\r\nx\r\n--a--", "--a\n\nx\n--a--", false},
		{"a part's wrong length", "--a\r\nContent-Length: 1\r\n\r\nx\r\n--a--", "--a\r\nContent-Length: 2\r\n\r\nx\r\n--a--", false},
		{"the alphabet", base64Text(risky), base64.URLEncoding.EncodeToString([]byte(risky)), false},
		{"the padding", base64Text(risky), base64.RawStdEncoding.EncodeToString([]byte(risky)), false},
		{"the compression", gzipOf("a"), zlibOf("a"), false},
		{"a statement around a value", `UPDATE a SET b = '[1]'`, `UPDATE a SET c = '[1]'`, false},
		{"a line break or its escape", "SELECT 'a\nb\nc'", `SELECT 'a\nb\nc'`, false},
		{"a string or its hex", `SELECT '[1]', '00'`, `SELECT '[1]', x'00'`, false},
		{"a PDF's wrong offset", pdfOf("a"), strings.Replace(pdfOf("a"), "0000000009", "0000000008", 1), false},
	} {
		a, b, ok := OpenBoth(c.a, c.b)
		if _, _, opens := Open(c.b); !opens || c.same != (ok && sorted(a).Equal(sorted(b))) {
			t.Errorf("%s: got %s and %s", c.why, a, b)
		}
	}
}

var ordinary = []string{
	"", "hi", "description", "Max.", "cats.", "(sic).", "x^2 + y^2", "OK", "application/json", "Mon, 02 Jan 2006 15:04:05 GMT", "user:1234:profile",
	"SELECT * FROM orders WHERE id = $1;", "SELECT 'it''s'", "Update: it's [done]", "\x91\x01 and then some words", "d41d8cd98f00b204e9800998ecf8427e", recorded.uuid, "Zm9vYmFyIGJheg==", "\n\nHello\n", "Grüße aus Köln", "ܐܒܓ", "-- note --", "a|b;",
	"Error: no such file\n", "<p>one<br>two</p>", "<a/><b/>", "<html><body/></html>", `{"id": 1, "name": "tea", "note": "a\nb"}`, "[1, 2", `s:5:"abc";`,
}

func TestOrdinaryTextStaysText(t *testing.T) {
	for _, text := range ordinary {
		if _, name, ok := Open(text); ok {
			t.Errorf("%q opens as %s", text, name)
		}
		var seen []string
		got := Rewrite(text, func(s string) string { seen = append(seen, s); return s + "!" })
		if got != text+"!" || len(seen) != 1 {
			t.Errorf("%q becomes %q, by way of %q", text, got, seen)
		}
	}
}

// Some ids also read as protobuf or msgpack.
func TestRandomBytesAreStillFollowed(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	const other = "\xc1\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	misread := 0
	defer func() {
		if misread > 6 {
			t.Errorf("%d ids in a protobuf field were taken for messages", misread)
		}
	}()
	for range 20000 {
		b := make([]byte, idSize)
		random.Read(b)
		id := string(b)
		if message, _, _ := Open(anyOf(id)); message.Get("2").Text != id {
			misread++
		}
		if got, _, _ := OpenBoth(id, other); got.Text != hex.EncodeToString(b) {
			t.Fatalf("%x opens as %s", id, got)
		}
		for _, swap := range []*strings.Replacer{strings.NewReplacer(id, other), strings.NewReplacer(hex.EncodeToString(b), hex.EncodeToString([]byte(other)))} {
			if got := Rewrite(id, swap.Replace); got != other {
				t.Fatalf("%x becomes %x", id, got)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	half := strings.Repeat("\x00", maxBytes/2+1)
	doubling := "\x80\x02K\x01" + strings.Repeat("q\x00h\x00\x86", 60) + "."
	for why, text := range map[string]string{
		"expansion":                 zipOf(half, half),
		"depth":                     strings.Repeat("\x91", 1e6) + "\x01",
		"the depth of XML":          strings.Repeat("<a>", 1e4) + strings.Repeat("</a>", 1e4),
		"a count with nothing":      "\xdd\xff\xff\xff\xff",
		"a memo that doubles":       doubling,
		"keys that are quoted anew": strings.Repeat("\x81\x91", 60) + "\xa1\"" + strings.Repeat("\xc0", 60),
	} {
		if _, name, ok := Open(text); ok {
			t.Errorf("%s: opens as %s", why, name)
		}
	}
	text := recorded.id + strings.Repeat(" ", 200)
	for range MaxLayers + 1 {
		text = gzipOf(text)
	}
	if strings.Contains(deep(tree.Str(Rewrite(text, toLive)), 2*MaxLayers).Text, live.id) {
		t.Error("rewrote below the last layer")
	}
}

// However values are wrapped, rewriting them equals wrapping the rewritten ones.
func TestLayersCommute(t *testing.T) {
	wrappers := []func(string) string{
		gzipOf, zlibOf, formOf, anyOf,
		func(s string) string { return zipOf("first", s) },
		func(s string) string { return gobOf(map[string][]byte{"k": []byte(s)}) },
		func(s string) string { return fmt.Sprintf(`a:1:{i:0;s:%d:"%s";}`, len(s), s) },
		func(s string) string { return "\x91" + packSize(0xc4, len(s)) + s },
		func(s string) string { return "\x80\x03B" + littleEndian(uint64(len(s)), 4) + s + "." },
		func(s string) string { return "\x05\x0b\x01" + bigEndian(uint64(len(s)), 4) + s },
		func(s string) string { w, _ := zstd.NewWriter(nil); return string(w.EncodeAll([]byte(s), nil)) },
		func(s string) string { return marshalVersion + `"` + rubyBytes(s) },
		func(s string) string { return `{"body": "` + base64Text(s) + `"}` },
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		id := "order-" + strings.Repeat("7", random.IntN(400))
		before, after := `{"id": "order-1"}`, `{"id": "`+id+`"}`
		for range 1 + random.IntN(3) {
			wrap := wrappers[random.IntN(len(wrappers))]
			before, after = wrap(before), wrap(after)
		}
		if got := opened(Rewrite(before, strings.NewReplacer("order-1", id).Replace)); got != opened(after) {
			t.Fatalf("%q becomes\n%s, want\n%s", before, got, opened(after))
		}
	}
}

func FuzzCodecs(f *testing.F) {
	textualOrWeak := []string{"XML", "MIME", "PDF", "base64", "labelled base64", "hex", "SQL", "protobuf", "msgpack", "id"} // where a change may land outside any value
	for _, e := range examples {
		f.Add(e.of(recorded))
	}
	for _, text := range append([]string{
		"\x05\x0b\x11\x01A\x03\x00\x00\x00\x02\x0a\x07order-1\x00\x00\x00\x01a\x1b\x00\x00\x00\x00\x00\x00\x00\x00\x01b",
		gobSession(recorded), zipOf("order-1"), formOf("order-1"), `u|O:1:"A":1:{s:1:"a";d:4711;}`, "(dp0\nVorder-1\np1\nL4711L\ns.",
		"\x80\x02cdatetime\ndatetime\nC\n\x07\xe7\x0b\x0e\x16\r\x14\x01\xe2@\x85R.", "\x04\x08[\aI\"\forder-1\x06:\x06ETIu:\tTime\r\xd6\xe9\x1e\xc0@\xe2A5\x00",
	}, ordinary...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Rewrite(text, strings.Clone); got != text {
			t.Errorf("with no change, got %q", got)
		}
		_, name, ok := Open(text)
		got := Rewrite(text, toLive)
		if _, _, still := OpenBoth(text, got); ok && !still && !slices.Contains(textualOrWeak, name) {
			t.Errorf("%s no longer opens: %q", name, got)
		}
	})
}

func BenchmarkOrdinaryText(b *testing.B) {
	for _, text := range []string{"Content-Type", "4711", recorded.uuid, "2023-11-14 22:13:20", strings.Repeat("Some words. ", 100), "[" + strings.Repeat(`{"name": "green tea", "id": "`+recorded.uuid+`"},`, 20) + "1]"} {
		b.Run(fmt.Sprint(len(text), "B"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Rewrite(text, func(s string) string { return s })
			}
		})
	}
}
