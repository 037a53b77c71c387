package shape

import (
	"net/url"
	"regexp"
	"strings"

	"provenflow/internal/model/tree"
	"provenflow/urlshape"
)

// ID is a value that names one thing of a sort, as 7 does in /orders/7 and in order_id.
// A row number has no form to be told by, so only its place says what it is.
type ID struct{ Of, Value string }

var (
	idName  = regexp.MustCompile(`^(\w+?)(?:_id|Id|ID)$`)
	idField = regexp.MustCompile(`((?:"|\b)(\w+?)(?:_id|Id|ID)(?:"\s*:\s*"?|=))([\w-]+)`)
)

var withoutJoiners = strings.NewReplacer("_", "", "-", "")

// sortOf spells orders, order and Order alike, as it does categories and category.
func sortOf(name string) string {
	return strings.TrimRight(withoutJoiners.Replace(strings.ToLower(name)), "siey")
}

// IDs returns, by path, the ids in the body of a response to target: fields such as order_id,
// and id itself, which is of its parent or else of the last word in target's path.
func IDs(target, body string) map[string]ID {
	var collection string
	if parsed, err := url.Parse(target); err == nil {
		for segment := range strings.SplitSeq(parsed.Path, "/") {
			if segment != "" && urlshape.Segment(segment) != urlshape.Value {
				collection = segment
			}
		}
	}
	ids := map[string]ID{}
	for path, leaf := range Leaves("", tree.Str(body)) {
		parent := strings.TrimSuffix(strings.TrimSuffix(path, leaf.Key), ".")
		switch named := idName.FindStringSubmatch(leaf.Key); {
		case leaf.Text == "" || strings.Contains(path, "["): // a list may hold other things next time
		case named != nil:
			ids[path] = ID{sortOf(named[1]), leaf.Text}
		case !strings.EqualFold(strings.TrimPrefix(leaf.Key, "_"), "id"):
		case parent == "" || parent == "data" || parent == "result":
			ids[path] = ID{sortOf(collection), leaf.Text}
		default:
			ids[path] = ID{sortOf(parent[strings.LastIndex(parent, ".")+1:]), leaf.Text}
		}
	}
	return ids
}

// IDsAt returns the ids in the Location, if there is one, of a response to target.
func IDsAt(target, location string) (ids []ID) {
	at, err := url.Parse(target)
	if err == nil {
		at, err = at.Parse(location)
	}
	if err == nil && location != "" {
		RewriteURL(at.String(), func(id ID) string {
			ids = append(ids, id)
			return id.Value
		})
	}
	return ids
}

// RewriteFields passes through change the value of each field such as order_id, in JSON, a form or a query.
func RewriteFields(text string, change func(ID) string) string {
	return idField.ReplaceAllStringFunc(text, func(field string) string {
		parts := idField.FindStringSubmatch(field)
		return parts[1] + change(ID{sortOf(parts[2]), parts[3]})
	})
}

// RewriteURL does so for a URL's query, and for each segment of its path, as an id of the segment before it.
func RewriteURL(target string, change func(ID) string) string {
	path, query, hasQuery := strings.Cut(target, "?")
	segments := strings.Split(path, "/")
	const first = 3 // after http://HOST/
	for i := len(segments) - 1; i > first; i-- {
		segments[i] = change(ID{sortOf(segments[i-1]), segments[i]})
	}
	if path = strings.Join(segments, "/"); hasQuery {
		return path + "?" + RewriteFields(query, change)
	}
	return path
}
