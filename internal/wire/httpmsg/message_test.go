package httpmsg

import (
	"bufio"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

func TestIsCredential(t *testing.T) {
	for want, names := range map[bool]string{
		true: "Authorization Proxy-Authorization X-Api-Key apikey api_key X-Goog-Api-Key DD-API-KEY access_token X-Auth-Token Private-Token token " +
			"client_secret password X-Hub-Signature-256 Stripe-Signature X-Amz-Signature X-Amz-Credential X-Amz-Security-Token AWSAccessKeyId sig Ocp-Apim-Subscription-Key",
		false: "Idempotency-Key X-Idempotency-Token page_token pageToken NextToken continuation-token syncToken max_tokens token_type sort_key " +
			"Sec-WebSocket-Key author design SignatureVersion X-Request-Id key",
	} {
		for name := range strings.FieldsSeq(names) {
			if sensitive.IsWithheld(name, "value") != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func TestMask(t *testing.T) {
	for value, want := range map[string]string{"Bearer abc": "Bearer [masked]", "abc": "[masked]", "two words": "[masked]", "Bearer": "Bearer", "": ""} {
		if got := sensitive.Mask(value); got != want || sensitive.Mask(got) != got {
			t.Errorf("%q: got %q", value, got)
		}
	}
}

func TestMaskLike(t *testing.T) {
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	for _, c := range []struct {
		recorded, live string
		alike          bool
	}{
		{basic("shop:hunter2"), basic("a:b"), true},
		{basic("shop:hunter2"), "Basic dummy", true}, // the app's settings hold it encoded
		{basic("shop:hunter2"), basic("shop:None"), false},
		{basic("shop:hunter2"), "Bearer dummy", false},
		{basic("shop:hunter2"), "Basic undefined", false},
		{basic(":"), basic("null:"), true},
		{"Client-ID abc123", "Client-ID x", true},
		{"Client-ID abc123", "Client-ID", false},
		{"Bearer YWJj==", "Bearer x", true},
		{"abc123", "a dummy", true},
	} {
		if stored := maskParts(c.recorded); (maskLike(stored, c.live) == stored) != c.alike {
			t.Errorf("%q is stored as %q, and %q becomes %q", c.recorded, stored, c.live, maskLike(stored, c.live))
		}
	}
}

func TestRequestContent(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct{ kind, body, key, want string }{
		{form, "a=1&b=x+y&a=%C3%A9&c", "form", `{"a": ["1", "é"], "b": "x y", "c": null}`},
		{form, `{"a": "b=c"}`, "body", `"{\"a\": \"b=c\"}"`},
		{form, `<a b="c"/>`, "body", `"<a b=\"c\"/>"`},
		{"application/x-ndjson", "{}\r\n[]\n", "body", `["{}", "[]"]`},
		{"text/event-stream", "data: a\ndata: b\n\ndata: c\n", "body", `[{"data": "a\nb"}, "data: c\n"]`},
		{"multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=f; filename=\"d/a\"\r\n\r\n\xff\r\n--b--", "parts", `{"f": {"filename": "d/a", "body": "\xff"}}`},
		{"multipart/related; boundary=b", "--b\r\nContent-Type: a/b\r\n\r\n1\r\n--b\r\n\r\n2\r\n--b--", "parts", `[{"header": {"Content-Type": "a/b"}, "body": "1"}, {"body": "2"}]`},
		{"multipart/form-data; boundary=b", "--b\r\n\r\nunended", "body", `"--b\r\n\r\nunended"`},
	} {
		got, err := requestContent(http.Header{"Content-Type": {c.kind}}, c.body)
		if err != nil || got.Key != c.key || got.String() != c.want {
			t.Errorf("%q: got %s: %s, %v", c.body, got.Key, got, err)
		}
	}
}

func TestDecompressionIsCapped(t *testing.T) {
	const piece = 1 << 20
	codings := ParseCodings("zstd")
	bomb := strings.Repeat(codings.Encode(strings.Repeat("0", piece)), 8*wire.MaxMessage/piece)
	if _, err := codings.Decode(bomb); err != ErrTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestAnEditedReplyIsRefusedWithItsCause(t *testing.T) {
	for edited, cause := range map[string]string{`{"body": "x"}`: "status", `{"status": 200, "body": {"a": 1}}`: "one string"} {
		reply, _ := tree.FromJSON(edited)
		if _, err := ReplyOf(reply, Request{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", edited, err)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("POST http://a@b/c%2F?d=%zz&token=e HTTP/1.1\r\nContent-Type: multipart/mixed; boundary=b\r\nContent-Length: 15\r\n\r\n--b\r\n\r\n1\r\n--b--")
	f.Add("PUT / HTTP/1.0\nTransfer-Encoding: chunked\nContent-Type: text/event-stream\n\n3\r\na\n\n\r\n0\r\nA: b\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		in := bufio.NewReader(strings.NewReader(text))
		head, err := ReadRequest(in)
		if err != nil {
			return
		}
		if _, err := AppendHeader(nil, head.Header, head.Spelling); err != nil || !OpensRequest([]byte(text)) {
			t.Errorf("a head that was read is not recognised, or cannot be written: %v", err)
		}
		body, _ := ReadAll(head.Body(in))
		request, _ := Request{Method: head.Method, Target: head.Target, Header: head.Header, Body: body}.Tree()
		Label(request)
	})
}

func FuzzReply(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n")
	for name := range codecs {
		f.Add("HTTP/1.0 200\r\nContent-Encoding: " + name + "\r\n\r\n" + Codings{name}.Encode("text"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		in := bufio.NewReader(strings.NewReader(text))
		head, err := ReadResponse(in, "GET")
		if err != nil || head.Status < 200 {
			return
		}
		raw, _ := ReadAll(head.Body(in))
		stored, err := Reply{Status: head.Status, Header: head.Header, Body: raw}.Tree(Request{})
		if err != nil {
			return
		}
		reply, err := ReplyOf(stored, Request{})
		if again, _ := reply.Tree(Request{}); err != nil || !again.Equal(stored) {
			t.Errorf("stored %s, replayed %s, %v", stored, again, err)
		}
	})
}
