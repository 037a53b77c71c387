package suite

import (
	"maps"
	"slices"
	"strings"

	"provenflow/internal/wire/inbound"
)

// curl writes a request as a command, for people: a replay never reads it.
func curl(request inbound.Request, body bodyFile) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	lines := []string{"curl --request " + quote(request.Method), "--url " + quote(request.URL)}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		if name == "Content-Length" || name == "Content-Encoding" { // the body is kept decoded
			continue
		}
		for _, value := range request.Header[name] {
			lines = append(lines, "--header "+quote(name+": "+value))
		}
	}
	if body.Ref != nil {
		lines = append(lines, "--data-binary "+quote("@"+body.Ref.Path))
	} else if body.Body != "" {
		lines = append(lines, "--data-raw "+quote(string(body.Body)))
	}
	return strings.Join(lines, " \\\n  ")
}
