package mongo

import (
	"bytes"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"
	"gopkg.in/yaml.v3"

	"provenflow/internal/match/learn"
	"provenflow/internal/model/tree"
)

// raw has the driver turn Extended JSON into BSON.
func raw(t testing.TB, text string) []byte {
	t.Helper()
	var doc bson.Raw
	if err := bson.UnmarshalExtJSON([]byte(text), false, &doc); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return doc
}

func frame(opcode uint32, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	head := le.AppendUint32(le.AppendUint32(nil, uint32(headerSize+len(body))), 7)
	return append(le.AppendUint32(le.AppendUint32(head, 0), opcode), body...)
}

func msg(doc []byte) []byte { return frame(opMsg, make([]byte, 5), doc) }

func read(b []byte) (tree.Node, error) {
	m, err := readMessage(bytes.NewReader(b))
	if err != nil {
		return tree.Node{}, err
	}
	return m.document()
}

func parse(t *testing.T, text string) tree.Node {
	t.Helper()
	doc, err := read(msg(raw(t, text)))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return doc
}

// samples pairs Extended JSON with its tree, which is empty where it reads the same.
var samples = map[string]string{
	`null`: "", `true`: "", `"é"`: "", `-5`: "", `5.0`: "", `-0.0`: "", `0.1`: "", `1e+300`: "", `9007199254740993`: "", `[1, [], {}]`: "",
	`{"$oid": "65f1c0ffee0123456789abcd"}`:                     "",
	`{"$date": "2027-01-02T03:04:05.060Z"}`:                    "",
	`{"$uuid": "3b241101-e2bb-4255-8caf-4136c566a962"}`:        "",
	`{"$numberDecimal": "1.10"}`:                               "",
	`{"$timestamp": {"t": 4000000000, "i": 2}}`:                "",
	`{"$regularExpression": {"pattern": "a", "options": "i"}}`: "",
	`{"$code": "f()"}`:                                         "",
	`{"$numberLong": "5"}`:                                     `{"$numberLong": 5}`,
	`1798885458123.0`:                                          `{"$numberDouble": 1798885458123}`,
	`{"$numberDouble": "-Infinity"}`:                           `{"$numberDouble": "-Inf"}`,
	`{"$date": {"$numberLong": "-99999999999999"}}`:            `{"$date": -99999999999999}`,
	`{"$binary": {"base64": "aGk=", "subType": "00"}}`:         `{"$binary": {"bytes": "hi"}}`,
	`{"$binary": {"base64": "/wA=", "subType": "02"}}`:         `{"$binary": {"hex": "ff00", "subType": 2}}`,
	`{"$minKey": 1}`:                                           `{"$raw": {"type": 255, "hex": ""}}`,
	`{"$raw": 1}`:                                              `{"$document": {"$raw": 1}}`,
}

func TestValuesSurviveAMockFile(t *testing.T) {
	for text, want := range samples {
		if want == "" {
			want = text
		}
		doc := parse(t, `{"v": `+text+`}`)
		if got := doc.Get("v").String(); got != want {
			t.Errorf("%s reads as %s, want %s", text, got, want)
		}
		var stored tree.Node
		file, _ := yaml.Marshal(doc)
		if err := yaml.Unmarshal(file, &stored); err != nil {
			t.Fatal(err)
		}
		var e encoder
		if e.document(stored); e.err != nil || !bytes.Equal(e.b, raw(t, `{"v": `+text+`}`)) {
			t.Errorf("%s comes back as %v (%v)", text, bson.Raw(e.b), e.err)
		}
	}
}

// forms are the ways to send one command.
func forms(t testing.TB) map[string][]byte {
	whole, item := raw(t, `{"insert": "c", "documents": [{"a": 1}, {"a": 1}], "$db": "d"}`), raw(t, `{"a": 1}`)
	sequence := slices.Concat([]byte("documents\x00"), item, item)
	summed := frame(opMsg, []byte{checksumPresent, 0, 0, 0, 0}, whole, make([]byte, 4))
	le.PutUint32(summed[len(summed)-4:], crc32.Checksum(summed[:len(summed)-4], crc32.MakeTable(crc32.Castagnoli)))
	all := map[string][]byte{
		"plain":    msg(whole),
		"checksum": summed,
		"sequence": frame(opMsg, []byte{0, 0, 0, 0, 1}, le.AppendUint32(nil, uint32(4+len(sequence))), sequence, []byte{0}, raw(t, `{"insert": "c", "$db": "d"}`)),
		"query":    frame(opQuery, make([]byte, 4), []byte("d.$cmd\x00"), make([]byte, 8), raw(t, `{"$query": {"insert": "c", "documents": [{"a": 1}, {"a": 1}]}}`)),
	}
	for id := range wiremessage.CompressorZstd + 1 {
		body := msg(whole)[headerSize:]
		packed, err := driver.CompressPayload(body, driver.CompressionOpts{Compressor: id, ZlibLevel: 6, ZstdLevel: 3})
		if err != nil {
			t.Fatal(err)
		}
		all[id.String()] = frame(opCompressed, le.AppendUint32(le.AppendUint32(nil, opMsg), uint32(len(body))), []byte{byte(id)}, packed)
	}
	return all
}

func same(a, b tree.Node) bool { return name(a) == name(b) && (learn.Likeness{}).Alike(a, b) }

func TestEveryFormOfACommandReadsAlike(t *testing.T) {
	want := parse(t, `{"insert": "c", "documents": [{"a": 1}, {"a": 1}], "$db": "d"}`)
	for form, b := range forms(t) {
		if got, err := read(b); err != nil || !opens(b) || !same(want, got) {
			t.Errorf("%s: got %v (%v), opens %t", form, got, err, opens(b))
		}
	}
}

func TestRequestsMatchByMeaning(t *testing.T) {
	const ab, ba = `{"a": 1, "b": 1}`, `{"b": 1, "a": 1}`
	for _, c := range []struct {
		command, one, other string
		same                bool
	}{
		{`"find": "c", "filter": ?`, ab, ba, true},
		{`"find": "c", "filter": {"$or": [?]}`, ab, ba, true},
		{`"find": "c", "filter": {"f": ?}`, `{"$gt": 1, "$lt": 2}`, `{"$lt": 2, "$gt": 1}`, true},
		{`"find": "c", "filter": {"f": {"$elemMatch": ?}}`, ab, ba, true},
		{`"find": "c", "filter": {"$or": [{"f": ?}]}`, ab, ba, false},
		{`"find": "c", "filter": {"f": {"$eq": ?}}`, ab, ba, false},
		{`"find": "c", "filter": {"f": {"$not": {"$in": [1, ?]}}}`, ab, ba, false},
		{`"find": "c", "filter": {"f": {"g": [?]}}`, ab, ba, false},
		{`"find": "c", "filter": {"f": {"$elemMatch": {"g": ?}}}`, ab, ba, false},
		{`"find": "c", "filter": {"f": {"$all": [{"$elemMatch": ?}]}}`, ab, ba, true},
		{`"find": "c", "sort": ?`, ab, ba, false},
		{`"explain": {"find": "c", "hint": ?}`, ab, ba, false},
		{`"aggregate": "c", "pipeline": [{"$facet": {"f": [{"$sort": ?}]}}]`, ab, ba, false},
		{`"aggregate": "c", "pipeline": [{"$setWindowFields": {"sortBy": ?}}]`, ab, ba, false},
		{`"createIndexes": "c", "indexes": [{"key": ?}]`, ab, ba, false},
		{`"update": "c", "updates": [{"hint": ?}]`, ab, ba, false},
		{`"update": "c", "updates": [{"u": {"$set": {"sort": ?}}}]`, ab, ba, true},
		{`"insert": "c", "documents": [{"key": ?}]`, ab, ba, true},
		{`"insert": "c", "documents": [{"n": ?}]`, `1`, `1.0`, false},
		{`"insert": "c", "documents": [{"lsid": ?}]`, `1`, `2`, false},
		{`"find": "c", ?`, `"lsid": 1, "txnNumber": 1, "maxTimeMS": 9`, `"$clusterTime": 1, "readConcern": {"afterClusterTime": 1}`, true},
		{`"find": "c", "readConcern": {"level": ?}`, `"local"`, `"majority"`, false},
		{`"find": "c", "txnNumber": 1?`, `, "autocommit": false`, ``, false},
		{`"updateUser": "u", "pwd": ?`, `"one"`, `"other"`, true},
	} {
		fill := func(part string) tree.Node {
			return request(parse(t, "{"+strings.Replace(c.command, "?", part, 1)+"}"))
		}
		if got := same(fill(c.one), fill(c.other)); got != c.same {
			t.Errorf("%s with %s and %s: same is %t", c.command, c.one, c.other, got)
		}
	}
}

func TestListedUsersLoseTheirKeys(t *testing.T) {
	reply := parse(t, `{"users": [{"user": "u", "credentials": {"SCRAM-SHA-1": {"salt": "pepper"}}}]}`)
	for command, kept := range map[string]bool{`{"usersInfo": 1}`: false, `{"find": "system.users"}`: false, `{"find": "c"}`: true} {
		if got := scrub(parse(t, command), reply).String(); strings.Contains(got, "pepper") != kept || !strings.Contains(got, `"u"`) {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestLabelsHoldNoValues(t *testing.T) {
	for command, want := range map[string]string{
		`{"find": "order_items"}`: "find order_items", `{"find": "tenant_4711"}`: "find", `{"createUser": "ada"}`: "createUser", `{}`: "command",
	} {
		if got := label(parse(t, command)); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	deep := tree.Obj()
	for range maxDepth + 1 {
		deep = tree.Obj(deep.As("a"))
	}
	var nested encoder
	nested.document(deep)
	nulls := bytes.Repeat([]byte{byte(bson.TypeNull), 0}, 3)
	d := decoder{values: maxValues - 2}
	if d.document(slices.Concat(le.AppendUint32(nil, uint32(len(nulls)+5)), nulls, []byte{0}), 0); d.err != errSize {
		t.Errorf("too many values: got %v", d.err)
	}
	for what, b := range map[string][]byte{
		"nesting":           msg(nested.b),
		"length":            append(le.AppendUint32(nil, maxMessage+1), make([]byte, 12)...),
		"decompressed size": frame(opCompressed, le.AppendUint32(le.AppendUint32(nil, opMsg), maxMessage+1), []byte{2}),
	} {
		if _, err := read(b); !errors.Is(err, errSize) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestEditedMocksAreRefused(t *testing.T) {
	for _, text := range []string{`[]`, `{"v": {"$oid": "12"}}`, `{"v": {"$date": "today"}}`, `{"v": {"$binary": {"base64": "aGk="}}}`, `{"\u0000": 1}`} {
		reply, _ := tree.FromJSON(text)
		if _, err := (message{}).appendReply(nil, reply); err != errMock {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestLikelyPasswords(t *testing.T) {
	got := likely([]string{"HOME=/home", "DB_PASS=a=b", "--uri=mongodb+srv://u:p%40+@host/db?appName=a@b", "--password=c", "URL=mongodb://host:1/"})
	if want := []string{"p@+", "p@ ", "a=b", "c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzMessage wants whatever decodes to encode again, as the same tree.
func FuzzMessage(f *testing.F) {
	for _, b := range forms(f) {
		f.Add(b)
	}
	for text := range samples {
		f.Add(msg(raw(f, `{"v": `+text+`}`)))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		doc, err := read(b)
		if err != nil {
			return
		}
		label(request(doc))
		out, err := message{}.appendReply(nil, doc)
		if again, _ := read(out); err != nil || !again.Equal(doc) {
			t.Errorf("%v came back as %v (%v)", doc, again, err)
		}
	})
}

func FuzzEditedMock(f *testing.F) {
	for text := range samples {
		f.Add(`{"v": ` + text + `}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		mock, _ := tree.FromJSON(text)
		label(mock)
		if out, err := (message{}).appendReply(nil, mock); err == nil && int(le.Uint32(out)) != len(out) {
			t.Errorf("%s: the reply's length is wrong", text)
		}
	})
}
