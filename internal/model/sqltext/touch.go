package sqltext

import (
	"regexp"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

var touching = regexp.MustCompile(`(?is)^\s*(?:(select)\b.*?\bfrom|(insert|replace|merge)\b.*?\binto|(update)(?:\s+only)?|(delete)\s+from|(truncate)(?:\s+table)?)\s+([^\s(),;]+)`)

var settling = regexp.MustCompile(`(?i)^\s*(?:commit|end|rollback(?:\s+to)?|abort|savepoint|release)\b`)

// Touch gives the verb and first table of a request's plain statement.
func (d Dialect) Touch(request tree.Node) wire.Touch {
	sql := d.WithoutComments(request.Get("sql").Text)
	if verb := settling.FindString(sql); verb != "" {
		return wire.Touch{Verb: strings.ToUpper(strings.Join(strings.Fields(verb), " ")), Settles: true}
	}
	match := touching.FindStringSubmatch(sql)
	if match == nil {
		return wire.Touch{}
	}
	table := match[6][strings.LastIndexByte(match[6], '.')+1:]
	return wire.Touch{
		Subject: strings.ToLower(strings.Trim(table, "\"`")), Verb: strings.ToUpper(strings.Join(match[1:6], "")),
		Writes: match[1] == "", InTransaction: request.Get("transaction").Exists(),
	}
}
