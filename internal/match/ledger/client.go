package ledger

import (
	"provenflow/internal/match/learn"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// withClients adds who made each call to the two requests, so that it is compared as their other fields are.
func withClients(machine learn.Machine, mock, c *call.Call, live tree.Node) (want, got tree.Node) {
	if !mock.Client.Exists() || !c.Client.Exists() || live.Kind != tree.Object {
		return mock.Request, live
	}
	client := mock.Client
	if user := client.Get("user").Text; c.Client.Get("user").Text == machine.Users[user] && machine.Users[user] != "" {
		client = client.Map(func(_ int, name tree.Node) tree.Node {
			if name.Text == user && c.Client.Get(name.Key).Text == machine.Users[user] {
				name.Text = machine.Users[user]
			}
			return name
		})
	}
	if client.Equal(c.Client) {
		return mock.Request, live
	}
	return mock.Request.With(client.As("client")), live.With(c.Client.As("client"))
}
