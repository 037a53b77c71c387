package sqltext

import (
	"regexp"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

var touching = regexp.MustCompile(`(?is)^\s*(?:(select)\b.*?\bfrom|(insert|replace|merge)\b.*?\binto|(update)(?:\s+only)?|(delete)\s+from|(truncate)(?:\s+table)?)\s+([^\s(),;]+)`)

var settling = regexp.MustCompile(`(?i)^\s*(?:commit|end|rollback(?:\s+to)?|abort|savepoint|release)\b`)

// Accesses gives the verb and first table of a request's plain statement.
func (d Dialect) Accesses(request tree.Node) []call.Access {
	sql := d.WithoutComments(request.Get("sql").Text)
	if verb := settling.FindString(sql); verb != "" {
		return []call.Access{{Verb: strings.ToUpper(strings.Join(strings.Fields(verb), " ")), Settles: true}}
	}
	match := touching.FindStringSubmatch(sql)
	if match == nil {
		return nil
	}
	table := match[6][strings.LastIndexByte(match[6], '.')+1:]
	return []call.Access{{
		Subject: strings.ToLower(strings.Trim(table, "\"`")), Verb: strings.ToUpper(strings.Join(match[1:6], "")),
		Writes: match[1] == "", InTransaction: request.Get("transaction").Exists(),
	}}
}
