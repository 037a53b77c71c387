package protocols

import (
	"slices"
	"testing"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

func TestAccesses(t *testing.T) {
	for _, c := range []struct {
		protocol, request string
		want              []call.Access
	}{
		{"MySQL", `{"sql": "UPDATE IGNORE Orders SET a = 1"}`, []call.Access{{Subject: "orders", Verb: "UPDATE", Writes: true}}},
		{"Postgres", `{"sql": "WITH a AS (DELETE FROM b) INSERT INTO c VALUES (1)", "transaction": true}`, []call.Access{
			{Subject: "b", Verb: "DELETE", Writes: true, InTransaction: true}, {Subject: "c", Verb: "INSERT", Writes: true, InTransaction: true},
		}},
		{"Postgres", `{"sql": "SELECT * FROM a"}`, []call.Access{{Subject: "a", Verb: "SELECT"}}},
		{"Postgres", `{"sql": "rollback to a"}`, []call.Access{{Verb: "ROLLBACK TO", Settles: true}}},
		{"Redis", `{"command": "DEL", "args": ["a"]}`, []call.Access{{Subject: "a", Verb: "DEL", Writes: true}}},
		{"Unknown", `{"sql": "DELETE FROM a"}`, nil},
	} {
		request, _ := tree.FromJSON(c.request)
		if got := All.Accesses(&call.Call{Protocol: c.protocol, Request: request}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.request, got, c.want)
		}
	}
}
