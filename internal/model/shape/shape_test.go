package shape

import (
	"testing"
)

func TestIDsAreFollowedByPlace(t *testing.T) {
	live := IDs("http://h/v1/categories", `{"id":9,"owner":{"id":8}}`)
	followed := map[ID]string{}
	for path, id := range IDs("http://h/v1/categories", `{"id":1,"owner":{"id":1}}`) {
		followed[id] = live[path].Value
	}
	follow := func(id ID) string {
		if value, ok := followed[id]; ok {
			return value
		}
		return id.Value
	}
	target, body := RewriteURL("http://h/categories/1/items/1?owner_id=1&page=1", follow), RewriteFields(`{"categoryId": "1", "count": 1, "category_id":12}`, follow)
	if target != "http://h/categories/9/items/1?owner_id=8&page=1" || body != `{"categoryId": "9", "count": 1, "category_id":12}` {
		t.Errorf("got %s %s", target, body)
	}
}
