package ignore

import (
	"slices"
	"strings"
)

// What a package manager fetches depends on its cache, so a start-up that downloads on one machine does not on the next.

// packageManagers are the first words of their User-Agent. That of Go's is any Go program's.
var packageManagers = strings.Fields("npm pnpm yarn bun pip uv poetry bundler rubygems apache-maven gradle cargo composer")

var (
	goModule = re(`/@v/(list|[^/]+\.(info|mod|zip))$|/@latest$|/sumdb/`)
	archive  = re(`\.(zip|tgz|gz|whl|jar|gem|crate)$|/download$|/zipball/`)
)

func isDownload(c *subject) bool {
	agent := strings.ToLower(c.header("User-Agent"))
	if agent == "go-http-client" {
		return c.method == "GET" && (goModule.MatchString(c.path) || c.Destination == "sum.golang.org:443" || c.Request.Get("query").Get("go-get").Exists())
	}
	reads := c.method == "GET" || c.method == "HEAD" || c.method == "POST" && strings.Contains(c.path, "/-/npm/v1/security/")
	return reads && slices.Contains(packageManagers, agent)
}
