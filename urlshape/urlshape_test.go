package urlshape

import (
	"strings"
	"testing"
	"unicode"
)

func TestURL(t *testing.T) {
	for _, c := range []struct{ why, target, want string }{
		{"addresses, numbers and query values go", "/users/a@example.com/orders/12345?page=2", "/users/{}/orders/{}?page={}"},
		{"joined words stay", "/hello-world/_search/.well-known/a.json/items:batch", "/hello-world/_search/.well-known/a.json/items:batch"},
		{"versions stay", "/v1/v2.1/v1beta1/v12345", "/v1/v2.1/v1beta1/{}"},
		{"hex that has no digit is still an id", "/blob/deadbeefcafe/face", "/blob/{}/face"},
		{"so is a very long word", "/t/" + strings.Repeat("xY", 20), "/t/{}"},
		{"a learned variable takes its segment with it", "/order-{}/{}", "/{}/{}"},
		{"escapes may hide anything", "/a%40b", "/{}"},
		{"query names are shaped too", "/s?q=word&4711=x&flag&9", "/s?q={}&{}={}&flag&{}"},
		{"an empty value is a value", "/s?q=", "/s?q={}"},
		{"credentials, host and fragment go", "https://me:pw@host:1/a/?x=1#token", "/a/?x={}"},
		{"the root", "/", "/"},
	} {
		if got := URL(c.target); got != c.want {
			t.Errorf("%s: URL(%q) = %q, want %q", c.why, c.target, got, c.want)
		}
	}
}

func TestFieldPath(t *testing.T) {
	for path, want := range map[string]string{
		"body.items[0].id":     "body.items[0].id",
		"body[3][].total":      "body[3][].total",
		"header.Content-Type":  "header.Content-Type",
		"body.users.4711.name": "body.users.{}.name",
		"body.a@b[2]":          "body.{}[2]",
		`body["a b"]`:          "{}",
	} {
		if got := FieldPath(path); got != want {
			t.Errorf("FieldPath(%q) = %q, want %q", path, got, want)
		}
	}
}

func FuzzURL(f *testing.F) {
	f.Add("/users/a@example.com/orders/12345?page=2&x#y")
	f.Add("http://h/v1/\x1b[2J/\xff")
	f.Fuzz(func(t *testing.T, target string) {
		shaped := URL("/" + target)
		if again := URL(shaped); again != shaped {
			t.Errorf("%q shapes to %q, and then to %q", target, shaped, again)
		}
		for part := range strings.FieldsFuncSeq(shaped, func(r rune) bool { return strings.ContainsRune("/?&={}", r) }) {
			leaks := strings.ContainsFunc(part, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(joiners, r) })
			if leaks && !version.MatchString(part) {
				t.Errorf("%q shapes to %q, which keeps %q", target, shaped, part)
			}
		}
	})
}
