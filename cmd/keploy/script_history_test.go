package main_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// history does random things to a suite, and keeps its own account of what has been proven.
// That account rests on exit codes and on the files' bytes, and on none of the product's code.
type history struct {
	ts     *testscript.TestScript
	random *rand.Rand
	proven map[string]string // the files at the last gate run, if that was whole and passed
	listed map[string]bool   // SET/TEST, for each that was ever quarantined
	seen   map[bool]int      // how often the phase was green, and how often not
}

var testFile = regexp.MustCompile(`^keploy/[^/]+/tests/`)

func init() {
	define("history SEED STEPS", func(ts *testscript.TestScript, _ bool, args []string) {
		h := &history{ts: ts, random: rand.New(rand.NewPCG(uint64(number(ts, args[0])), 0)), listed: map[string]bool{}, seen: map[bool]int{}}
		h.record()
		h.record()
		// Dealing from a deck gives every step its turn, and a gate before most of them gives it a green to spoil.
		deck := []func(){h.record, h.partial, h.failing, h.kill, h.touch, h.edit(testFile.String()), h.edit(`/mocks/`), h.edit(`keploy\.yml`), h.edit(`/(mappings|config)\.yaml`),
			h.quarantine, h.quarantine, h.quarantine, h.damage, h.damage, h.damage}
		for step := range number(ts, args[1]) {
			if step%len(deck) == 0 {
				h.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			if h.random.IntN(5) > 0 && !h.checkPhase() {
				h.gate()
				h.checkPhase()
			}
			deck[step%len(deck)]()
			h.checkPhase()
		}
		if h.seen[true] < 3 || h.seen[false] < 3 {
			ts.Fatalf("this history proves little: green %d times, not green %d times", h.seen[true], h.seen[false])
		}
	})
}

// do runs a scenario command.
func (h *history) do(command string, args ...string) {
	h.ts.Logf("history: %s %s", command, strings.Join(args, " "))
	commands[command](h.ts, false, args)
}

func (h *history) keploy(args ...string) (passed bool) {
	h.ts.Logf("history: keploy %s", strings.Join(args, " "))
	return h.ts.Exec("keploy", args...) == nil
}

func (h *history) checkPhase() (green bool) {
	var status struct{ Phase string }
	h.ts.Check(h.ts.Exec("keploy", "status", "--json"))
	h.ts.Check(json.Unmarshal([]byte(h.ts.ReadFile("stdout")), &status))
	green = status.Phase == "verified_green"
	if want := h.proven != nil && maps.Equal(h.proven, h.files()); green != want {
		h.ts.Fatalf("the phase is %s, but that the last run passed on these bytes is %t", status.Phase, want)
	}
	h.seen[green]++
	return green
}

func (h *history) files() map[string]string {
	files := map[string]string{"keploy.yml": h.ts.ReadFile("keploy.yml")}
	h.ts.Check(fs.WalkDir(os.DirFS(h.ts.MkAbs(".")), "keploy", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(path, "keploy/test-set-") {
			files[path] = h.ts.ReadFile(path)
		}
		return err
	}))
	return files
}

// pick returns a random file whose path matches, or "".
func (h *history) pick(pattern string) string {
	matches := regexp.MustCompile(pattern).MatchString
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(h.files())), func(path string) bool { return !matches(path) })
	if len(paths) == 0 {
		return ""
	}
	return paths[h.random.IntN(len(paths))]
}

func (h *history) write(path string, text []byte) {
	h.ts.Check(os.WriteFile(h.ts.MkAbs(path), text, 0o644))
}

func (h *history) record() {
	h.do("record", "-c", "fickle", "--confirm-rounds", "1")
	h.do("visit", "/price/a", "/price/b", "/price/c", "/price/d")
	h.do("judged", "4")
	h.proven = nil
}

var skippedLine = regexp.MustCompile(`(?m)^  (test-set-\d+/\S+)  `)

// gate runs CI's command, and returns the tests that it skipped.
func (h *history) gate() (skipped []string) {
	h.proven = nil
	if h.keploy("test") {
		h.proven = h.files()
	}
	output := h.ts.ReadFile("stdout")
	for _, match := range skippedLine.FindAllStringSubmatch(output, -1) {
		skipped = append(skipped, match[1])
		if !h.listed[match[1]] {
			h.ts.Fatalf("%s was skipped, but never quarantined", match[1])
		}
	}
	tests := len(slices.DeleteFunc(slices.Collect(maps.Keys(h.files())), func(path string) bool { return !testFile.MatchString(path) }))
	for _, match := range regexp.MustCompile(`(?m)^SET .* (\d+) ran`).FindAllStringSubmatch(output, -1) {
		tests -= number(h.ts, match[1])
	}
	if tests != len(skipped) {
		h.ts.Fatalf("%d tests did not run, but %d are listed as quarantined", tests, len(skipped))
	}
	return skipped
}

func (h *history) partial() {
	h.keploy("test", []string{"--all", "--test-sets=test-set-1"}[h.random.IntN(2)])
	h.proven = nil
}

func (h *history) failing() {
	h.do("exits", "1", "env", "PRICE=eleven", "keploy", "test")
	h.proven = nil
}

func (h *history) kill() {
	if !h.checkPhase() {
		h.gate() // only after a green run does it show whether a killed one leaves a trace
	}
	h.do("start", "gate", "keploy", "test", "-c", "echo started >$LASTING/started; exec sleep 600")
	started := h.ts.Getenv("LASTING") + "/started"
	h.do("appears", started)
	h.do("signal", "gate", "KILL")
	h.do("finish", "gate", "KILL")
	h.ts.Check(os.Remove(started))
	h.proven = nil
}

// edit keeps the file's time, which must not matter.
func (h *history) edit(pattern string) func() {
	return func() {
		path := h.pick(pattern)
		h.do("paste", "0", "cp -p "+path+" before && echo '# edited' >>"+path+" && touch -r before "+path)
	}
}

func (h *history) touch() { h.do("exits", "0", "touch", h.pick(``)) }

func (h *history) quarantine() {
	path := h.pick(`test-set-[01]/tests/get-price-[abc]`) // the other tests keep the gate from being empty
	test := strings.Split(path, "/")[1] + "/" + strings.TrimSuffix(filepath.Base(path), ".yaml")
	if h.keploy("quarantine", test, "--reason", "step "+strconv.Itoa(h.random.Int())) {
		h.listed[test] = true
	}
}

// damage spoils a list, and checks that CI then skips nothing that it ran before.
func (h *history) damage() {
	path := h.pick(`verdicts\.yaml`)
	if path == "" {
		h.quarantine()
		return
	}
	before, whole := h.gate(), []byte(h.ts.ReadFile(path))
	lines := bytes.SplitAfter(whole, []byte("\n"))
	at := h.random.IntN(len(lines) - 1)
	damaged := [][]byte{
		whole[:h.random.IntN(len(whole))],
		bytes.Join(slices.Delete(slices.Clone(lines), at, at+1), nil),
		bytes.Join(slices.Insert(slices.Clone(lines), at, []byte("<<<<<<< HEAD\n")), nil),
		bytes.Join(slices.Insert(slices.Clone(lines), at, lines[at]), nil),
		regexp.MustCompile(`get-price-\w`).ReplaceAll(whole, []byte("get-price-d")),
		regexp.MustCompile(`get-price-\w|sha256:\w+`).ReplaceAll(whole, []byte(`"*"`)),
	}[h.random.IntN(6)]
	h.ts.Logf("history: %s becomes:\n%s", path, damaged)
	h.write(path, damaged)
	h.checkPhase()
	for _, test := range h.gate() {
		if !slices.Contains(before, test) {
			h.ts.Fatalf("%s ran before the damage, and is now skipped", test)
		}
	}
	h.checkPhase()
	h.write(path, whole)
}
