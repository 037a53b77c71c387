package report

import (
	"encoding/json"
	"net/http"
	"testing"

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
