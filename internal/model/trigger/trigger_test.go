package trigger

import (
	"slices"
	"testing"

	"provenflow/internal/model/tree"
)

func TestRewriteNamesValuesAsTheirSenderDid(t *testing.T) {
	message := tree.Obj(tree.Int(200).As("status"), tree.Str("a").As("body"),
		tree.Obj(tree.Strings([]string{"b", "c"}).As("Cookie")).As("header"))
	before := message.String()
	got := RewriteNamed(message, func(name, text string) string { return name + "=" + text })
	if want := `{"status": 200, "body": "=a", "header": {"Cookie": ["Cookie=b", "Cookie=c"]}}`; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if message.String() != before {
		t.Errorf("the message itself became %s", message)
	}
	if all, named := Values(message), NamedValues(message); !slices.Equal(all, []string{"a", "b", "c"}) || !slices.Equal(named, all[1:]) {
		t.Errorf("got the values %q, of which %q have names", all, named)
	}
}
