package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/pflag"

	"provenflow/internal/ops"
	"provenflow/internal/ui/agent"
)

var mcpCommand = &command{
	name:    "mcp",
	summary: "serve these operations to a coding agent, over MCP on stdio",
	example: "KEPLOY_PROVEN=1 keploy mcp",
	setUp: func(*pflag.FlagSet) action {
		return func(p *ops.Project, _ []string) (int, error) {
			return untilSignal(func(ctx context.Context) (int, error) {
				err := agent.Serve(ctx, p.Options, stdout.Debug, &mcp.StdioTransport{})
				if ctx.Err() != nil {
					err = nil
				}
				return ops.ExitGood, err
			})
		}
	},
}

var skillCommand = &command{
	name:    "skill install",
	summary: "write a coding agent's MCP config and skill in this folder",
	example: "KEPLOY_PROVEN=1 keploy skill install --agent cursor",
	setUp: func(flags *pflag.FlagSet) action {
		name := flags.String("agent", "claude", "`name` of the agent: claude (Claude Code) or cursor")
		return func(p *ops.Project, _ []string) (int, error) { return ops.ExitGood, agent.Install(p, *name, say) }
	},
}
