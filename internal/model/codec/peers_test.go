package codec

import (
	"bytes"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"provenflow/internal/model/tree"
	"provenflow/internal/testenv"
)

// generated is what differs between two runs of an app. All but the time change their size once encoded.
type generated struct {
	id, uuid string
	at       time.Time
	number   int
}

var (
	recorded = generated{"order-1", "0b9c6a2e-5a52-4d0c-9d0e-3c1f2a7b8e41", time.UnixMicro(1700000000123456).UTC(), 4711}
	live     = generated{"order-" + strings.Repeat("2", 40), "f1d2c3b4-a596-4877-b869-5a4b3c2d1e0f", time.UnixMicro(1800000000654321).UTC(), 90210777}

	toLive = strings.NewReplacer(recorded.id, live.id, recorded.uuid, live.uuid,
		strings.ReplaceAll(recorded.uuid, "-", ""), strings.ReplaceAll(live.uuid, "-", ""),
		recorded.at.Format(tree.TimeLayout), live.at.Format(tree.TimeLayout),
		strconv.Itoa(recorded.number), strconv.Itoa(live.number)).Replace
)

// deep opens every layer.
func deep(n tree.Node, layers int) tree.Node {
	if n.Kind != tree.String {
		return n.Map(func(_ int, kid tree.Node) tree.Node { return deep(kid, layers) })
	}
	opened, ok := tree.FromJSON(n.Text)
	if !ok {
		opened, _, ok = Open(n.Text)
	}
	if !ok || layers == 0 {
		return n
	}
	return deep(opened, layers-1)
}

func opened(text string) string { return deep(tree.Str(text), MaxLayers).String() }

func run(t *testing.T, input string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return string(out)
}

func samples(t *testing.T, program, script string, g generated) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(run(t, "", program, script, g.id, g.uuid, fmt.Sprint(g.at.UnixMicro()), fmt.Sprint(g.number))) {
		name, spelled, _ := strings.Cut(strings.TrimSpace(line), " ")
		value, err := hex.DecodeString(spelled)
		if err != nil {
			t.Fatalf("%s printed %s", script, line)
		}
		values[name] = string(value)
	}
	return values
}

// frozen is Perl's sample. In network order, a fraction is written as a string.
func frozen(fraction string) string {
	return `{"again": {"itself": {"(weak)": {"(link)": 3}}, "owner": "order-1", "(class)": "Cart"}, "cart": {"(link)": 3}, ` +
		`"list": {"(value)": [4711, -4711, ` + fraction + `, 7, null], "(class)": "Cart"}, "long": "` + strings.Repeat("order-1", 9) + `", ` +
		`"stamp": {"(frozen)": ["order-1", [1]], "(class)": "Stamp"}, "€": {"(ref)": "order-1€"}}`
}

const pickled = `{"id": "order-1", "again": "order-1", "é\n€😀": [4711, -4711, 4711.5, null, true], ` +
	`"(7)": {"(tuple)": [{"(bytes)": "order-1"}, {"(bytes)": "0b9c6a2e5a524d0c9d0e3c1f2a7b8e41"}]}, ` +
	`"uuid": {"(new)": "uuid.UUID", "(state)": {"int": {"(uuid)": "0b9c6a2e-5a52-4d0c-9d0e-3c1f2a7b8e41"}}}, ` +
	`"at": {"(call)": "datetime.datetime", "(args)": [{"(time)": "2023-11-14T22:13:20.123456000Z"}]}, ` +
	`"cart": {"(new)": "__main__.Cart", "(state)": {"owner": "order-1", "itself": {"(cycle)": 2}}}, "tags": {"(set)": {"(1)": null, "(2)": null}}, ` +
	`"ordered": {"(call)": "collections.OrderedDict", "(entries)": {"b": 1, "a": 2, "(order)": ["b", "a"]}}}`

// Rewriting what a real encoder made of the recorded values gives what it makes of the live ones.
func TestRealEncoders(t *testing.T) {
	const archived = `{"order-1.txt": {"type": "0", "mode": "644", "owner": "(0):(0)", "content": "order-1"}}`
	for _, peer := range []struct {
		program, pkg, script string
		trees                map[string]string
	}{
		{"python3", "python3", "samples.py", map[string]string{
			"pickle0": pickled, "pickle1": pickled, "pickle2": pickled, "pickle3": pickled, "pickle4": pickled, "pickle5": pickled,
			"frames": `["order-1", "` + strings.Repeat("x", 70000) + `", "order-1!"]`,
			"celery": `{"body": [["order-1"], {}], "id": "order-1"}`,
			"lines":  `{"(lines)": {"id": "order-1", "pad": "` + strings.Repeat("x", 80) + `"}}`,
			"url":    `["order-1", "???>>>???"]`,
			"zlib":   `["order-1"]`,
			"zip": `{"mimetype": {"mode": "-rw-------", "content": "text/plain"}, "order-1.xml": {"mode": "-rw-------", "content": {"c": {"v": "4711"}}}, ` +
				`"(order)": ["mimetype", "order-1.xml"], "(comment)": "sheet"}`,
			"tar": archived, "tgz": archived,
			"mail": `{"parts": [{"header": {"Content-Type": "text/plain; charset=\"utf-8\"", "Content-Transfer-Encoding": "quoted-printable"}, "body": "Grüße, order-1\r\n"}, ` +
				`{"header": {"Content-Type": "application/octet-stream", "Content-Transfer-Encoding": "base64", "Content-Disposition": "attachment; filename=\"a.bin\"", "Mime-Version": "1.0"}, ` +
				`"body": "` + strings.Repeat("order-1", 9) + `"}], "header": {"Subject": "Für order-1", "Mime-Version": "1.0", "Content-Type": "multipart/mixed"}}`,
		}},
		{"php", "php-cli", "samples.php", map[string]string{
			"session": `{"user": "order-1", "seen": [4711], "(order)": ["user", "seen"]}`,
			"serialize": `{"order-1": [4711, 4711.5, null, true], "(7)": "0b9c6a2e5a524d0c9d0e3c1f2a7b8e41", ` +
				`"cart": {"size": {"(enum)": "Size:Large"}, "\x00Cart\x00owner": "order-1", "(order)": ["size", "\x00Cart\x00owner"], "(class)": "Cart"}, ` +
				`"again": {"(reference r)": 8}, "(order)": ["order-1", "(7)", "cart", "again"]}`,
			"twice": `{"id": "order-1"}`,
			"json":  `{"command": ["order-1", "a/b"]}`,
		}},
		{"perl", "perl", "samples.pl", map[string]string{
			"shuffled": frozen(`"4711.5"`), "network": frozen(`"4711.5"`), "native": frozen("4711.5"),
		}},
		{"ruby", "ruby", "samples.rb", map[string]string{
			"marshal": `{"id": "order-1", "(symbol \"again\")": {"(link)": 2}, "(7)": [4711, -4711, 4711.5, {"(bytes)": "4711"}, 1180591620717411303424, null, true], ` +
				`"(symbol \"cart\")": {"(class)": "Cart", "owner": "order-1!"}, "(symbol \"at\")": {"(time)": "2023-11-14T22:13:20.123456000Z", "zone": "UTC", "(utc)": true}, ` +
				`"(order)": ["id", "(symbol \"again\")", "(7)", "(symbol \"cart\")", "(symbol \"at\")"]}`,
		}},
	} {
		t.Run(peer.program, func(t *testing.T) {
			program, script := testenv.Program(t, peer.program, peer.pkg), "testdata/"+peer.script
			before, after := samples(t, program, script, recorded), samples(t, program, script, live)
			var ours, theirs string
			for name, want := range peer.trees {
				if got := opened(before[name]); got != want {
					t.Errorf("%s opens as\n%.2000s, want\n%.2000s", name, got, want)
				}
				got := Rewrite(before[name], toLive)
				if opened(got) != opened(after[name]) {
					t.Errorf("%s becomes\n%.2000s, want\n%.2000s", name, opened(got), opened(after[name]))
				}
				if name == "shuffled" { // its order is new in each start of Perl
					continue
				} else if slices.Contains([]string{"zlib", "zip", "tar", "tgz", "mail"}, name) { // no two writers agree on the bytes
					ours, theirs = ours+fmt.Sprintf("%s %x\n", name, got), theirs+fmt.Sprintf("%s %x\n", name, after[name])
				} else if got != after[name] {
					t.Errorf("%s becomes\n%.2000q, want\n%.2000q", name, got, after[name])
				}
			}
			if ours != "" {
				if got, want := run(t, ours, program, script), run(t, theirs, program, script); got != want {
					t.Errorf("its decoders find\n%s, want\n%s", got, want)
				}
			}
		})
	}
}

type (
	gobOrder struct {
		ID     string
		Counts [2]int
		Price  float64
		At     *time.Time
		Extra  any
	}
	gobNote struct{ Lines []any }
	gobLine struct {
		Size uint
		Raw  []byte
	}
)

func gobOf(values ...any) string {
	gob.RegisterName("order", gobOrder{})
	gob.RegisterName("note", gobNote{})
	gob.RegisterName("line", gobLine{})
	var out bytes.Buffer
	encoder := gob.NewEncoder(&out)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			panic(err)
		}
	}
	return out.String()
}

// gobSession has types that are defined in the middle of a value, two interfaces deep.
func gobSession(g generated) string {
	at := g.at.In(time.UTC)
	note := gobNote{[]any{g.id, nil, gobLine{uint(g.number), []byte(g.id + g.id + g.id)}, true}}
	return gobOf(map[any]any{g.id: gobOrder{g.id, [2]int{g.number, -g.number}, float64(g.number) + .5, &at, note}}, g.id)
}

func TestGob(t *testing.T) {
	const want = `{"(values)": [{"order-1": {"(order)": {"ID": "order-1", "Counts": [4711, -4711], "Price": 4711.5, "At": {"(time)": "2023-11-14T22:13:20.123456000Z"}, ` +
		`"Extra": {"(note)": {"Lines": ["order-1", null, {"(line)": {"Size": 4711, "Raw": {"(bytes)": "order-1order-1order-1"}}}, {"(bool)": true}]}}}}}, "order-1"]}`
	if got := opened(gobSession(recorded)); got != want {
		t.Errorf("opens as %s", got)
	}
	if got := Rewrite(gobSession(recorded), toLive); got != gobSession(live) {
		t.Errorf("becomes\n%q, want\n%q", got, gobSession(live))
	}
}

// Marshal keeps a time's nanoseconds apart from the rest of it.
func TestRubyNanoseconds(t *testing.T) {
	ruby := testenv.Program(t, "ruby", "ruby")
	dump := run(t, "", ruby, "-e", `print Marshal.dump(Time.at(1700000000, 123456789, :nsec, in: "+02:00"))`)
	changed := Rewrite(dump, strings.NewReplacer("2023-11-14T22:13:20.123456789Z", "2027-01-15T08:00:00.987654321Z").Replace)
	if got := run(t, changed, ruby, "-e", `print Marshal.load(STDIN.binmode).inspect`); got != "2027-01-15 10:00:00.987654321 +0200" {
		t.Errorf("Ruby reads %s", got)
	}
}
