package postgres

import (
	"slices"
	"strconv"
	"strings"

	"provenflow/internal/model/sqltext"
	"provenflow/internal/model/tree"
)

// maxParams is the most that a statement can be bound with.
const maxParams = 1<<16 - 1

// blank is a result with no rows for each statement, or a description in which the parameters have no types.
func blank(request tree.Node, _ int) tree.Node {
	var results []tree.Node
	params := 0
	for _, s := range dialect.Parse(request.Get("sql").Text) {
		tag := s.Verb
		if tag == "INSERT" {
			tag += " 0" // once an OID
		}
		if s.Kind == sqltext.Select || s.Kind == sqltext.Write && tag != "TRUNCATE" {
			tag += " 0"
		}
		results = append(results, tree.Obj(field("tag", tag)))
		for _, token := range s.Tokens {
			if digits, ok := strings.CutPrefix(token.Text, "$"); ok {
				number, _ := strconv.Atoi(digits)
				params = max(params, min(number, maxParams))
			}
		}
	}
	if request.Get("prepare").True() {
		return tree.Obj(tree.Strings(slices.Repeat([]string{"0"}, params)).As("params"))
	}
	return replyOf(results)
}
