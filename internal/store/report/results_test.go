package report

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"provenflow/internal/wire/inbound"
)

func TestLiveResponseSurvivesToTheByte(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }), rapid.Just(`{"base64":"AA=="}`))
	rapid.Check(t, func(t *rapid.T) {
		want := inbound.Response{
			Status: 200, Body: text.Draw(t, "body"), Open: rapid.Bool().Draw(t, "open"),
			Header:  http.Header{"Set-Cookie": rapid.SliceOfN(text, 1, 3).Draw(t, "header")},
			Trailer: http.Header{"Grpc-Message": {text.Draw(t, "trailer")}},
		}
		data, err := JSON(NewResponse(want.Node()))
		var read Response
		if err != nil || json.Unmarshal(data, &read) != nil {
			t.Fatalf("cannot read %s: %v", data, err)
		}
		if diff := cmp.Diff(want, inbound.ResponseOf(read.Live())); diff != "" {
			t.Fatal(diff)
		}
	})
}

// manyResults has tests on as many endpoints, of which the first few fail in many long fields.
func manyResults(tests, failing int) *Results {
	set := Set{Name: "test-set-0"}
	for i := range tests {
		o := Outcome{Name: fmt.Sprint("get-", i), Endpoint: fmt.Sprint("GET /", i), Elapsed: time.Millisecond, Answered: 2}
		if i < failing {
			o.Failure, o.Evidence = "differs", &Evidence{Class: ValueDrift}
			for range 30 {
				o.Evidence.Diffs = append(o.Evidence.Diffs, Diff{Path: "body.x", Expected: "1", Actual: Value(strings.Repeat("'", MaxValue))})
			}
		}
		set.Tests = append(set.Tests, o)
	}
	return &Results{Sets: []Set{set}}
}

func TestSummaryFitsGitHubAndSaysWhatItLeftOut(t *testing.T) {
	path, view := filepath.Join(t.TempDir(), "summary"), manyResults(300, 200).View()
	if err := AppendSummary(path, view); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if len(data) > maxSummary || !strings.Contains(string(data), "190 more failures") {
		t.Errorf("%d bytes, ending %s", len(data), data[max(0, len(data)-900):])
	}
	if len(view.Failures) != 200 || len(view.Failures[0].Diffs) != 30 {
		t.Error("the view itself was cut")
	}
}

func TestOnlyAllCallsAre100Percent(t *testing.T) {
	if got := (CallCounts{Answered: 9999, Unanswered: 1}).String(); !strings.Contains(got, "99%") {
		t.Error(got)
	}
}

// BenchmarkSave is what the results and the page add to a gate of 5,000 tests.
func BenchmarkSave(b *testing.B) {
	results, run := manyResults(5000, 0), &Run{Dir: b.TempDir()}
	for b.Loop() {
		if run.SaveResults(results) != nil || run.SavePage(results.View()) != nil {
			b.Fatal("cannot save")
		}
	}
}
