package postgres

import (
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

// reportFields names the fields of an error or a notice, whose codes are reportCodes.
var reportFields = []string{
	"severity", "level", "code", "message", "detail", "hint", "position", "internalPosition", "internalQuery",
	"where", "schema", "table", "column", "type", "constraint", "file", "line", "routine",
}

const reportCodes = "SVCMDHPpqWstcdnFLR"

// quotedPassword is in the report of a statement that failed inside a DO block.
var quotedPassword = regexp.MustCompile(`(?i)(\b(?:create|alter)\s+(?:role|user)\b[^']*\bpassword\s+)E?'(?:[^']|'')*'`)

func decodeReport(m message) tree.Node {
	var fields []tree.Node
	for part := range strings.SplitSeq(string(m.body), "\x00") {
		if part == "" {
			break
		}
		key := part[:1]
		if i := strings.Index(reportCodes, key); i >= 0 {
			key = reportFields[i]
		}
		fields = append(fields, tree.Str(quotedPassword.ReplaceAllString(part[1:], "${1}'"+sensitive.Masked+"'")).As(key))
	}
	return tree.Obj(fields...)
}

func encodeReport(report tree.Node) []byte {
	var b []byte
	for _, f := range report.Kids {
		if i := slices.Index(reportFields, f.Key); i >= 0 {
			b = appendText(append(b, reportCodes[i]), f.Text)
		} else if len(f.Key) == 1 {
			b = appendText(append(b, f.Key...), f.Text)
		}
	}
	return append(b, 0)
}

// SQLSTATE codes.
const (
	queryCanceled       = "57014"
	inFailedTransaction = "25P02"
)

// failure is a reply that holds an error of our own.
func failure(code, text string) tree.Node {
	return tree.Obj(tree.Obj(field("severity", "ERROR"), field("level", "ERROR"), field("code", code), field("message", text)).As("error"))
}

// resultsOf lists a reply's results: one for each statement that ran.
func resultsOf(reply tree.Node) []tree.Node {
	if results := reply.Get("results"); results.Exists() {
		return results.Kids
	}
	return []tree.Node{reply}
}

// replyOf reverses resultsOf.
func replyOf(results []tree.Node) tree.Node {
	if len(results) == 1 {
		return results[0]
	}
	return tree.Obj(list("results", results))
}

// errorOf returns the error with which a reply ends, if any.
func errorOf(reply tree.Node) tree.Node {
	results := resultsOf(reply)
	if len(results) == 0 {
		return tree.Node{}
	}
	return results[len(results)-1].Get("error")
}

// isFailure reports whether a reply ends with an error, or with the server hanging up.
func isFailure(reply tree.Node) bool {
	results := resultsOf(reply)
	return errorOf(reply).Exists() || len(results) > 0 && results[len(results)-1].Get("closed").True()
}

func checkReply(reply tree.Node) error {
	for _, result := range resultsOf(reply) {
		codec := newRowCodec(columnsOf(result), nil)
		for _, row := range result.Get("rows").Kids {
			if _, err := codec.encode(nil, row); err != nil {
				return err
			}
		}
	}
	return nil
}
