package codec

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestLayersInJSON(t *testing.T) {
	message := func(id string) string {
		packed, _ := deflate(`{"id": "` + id + `"}`)
		return `{"id":  "` + id + `", "body": "` + base64.StdEncoding.EncodeToString([]byte(packed)) + `"}`
	}
	if got := Rewrite(message("old"), strings.NewReplacer("old", "older").Replace); got != message("older") {
		t.Errorf("got %s", got)
	}
}
