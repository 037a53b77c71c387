package main_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

// mcpClient is the scenario's MCP client. A process runs one scenario.
var mcpClient *mcp.ClientSession

func init() {
	define("mcp connect|close", func(ts *testscript.TestScript, _ bool, args []string) {
		if args[0] == "close" {
			ts.Check(mcpClient.Close())
			return
		}
		// The client fails on any line of stdout that is not the protocol's.
		transport := &mcp.CommandTransport{Command: inScenario(ts, "keploy", "mcp"), TerminateDuration: patience}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "scenario"}, nil).Connect(context.Background(), transport, nil)
		ts.Check(err)
		mcpClient = session
		ts.Defer(func() { session.Close() })
		tools, err := session.ListTools(context.Background(), nil)
		ts.Check(err)
		ts.Check(json.NewEncoder(ts.Stdout()).Encode(tools))
	})
	define("[!] tool NAME [KEY=VALUE...]", func(ts *testscript.TestScript, neg bool, args []string) {
		arguments := map[string]any{}
		for _, arg := range args[1:] {
			key, value, _ := strings.Cut(arg, "=")
			if file, ok := strings.CutPrefix(value, "@"); ok {
				arguments[key] = ts.ReadFile(file)
			} else if json.Valid([]byte(value)) {
				arguments[key] = json.RawMessage(value)
			} else {
				arguments[key] = value
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		result, err := mcpClient.CallTool(ctx, &mcp.CallToolParams{Name: args[0], Arguments: arguments})
		ts.Check(err)
		for _, content := range result.Content {
			fmt.Fprintln(ts.Stdout(), content.(*mcp.TextContent).Text)
		}
		if result.IsError != neg {
			ts.Fatalf("isError is %v", result.IsError)
		}
	})
	define("under BYTES FILE", func(ts *testscript.TestScript, _ bool, args []string) {
		size := len(ts.ReadFile(args[1]))
		ts.Logf("%d bytes", size)
		if size >= number(ts, args[0]) {
			ts.Fatalf("%s is too large", args[1])
		}
	})
}
