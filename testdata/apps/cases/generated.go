package main

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
)

func serveGenerated() {
	serve("POST /hold", func(*http.Request) any {
		return object{"held": get("/holds/" + uuid.NewString())["hold"] != nil}
	})
	// One id in an outbound query, path and body, in the reply to one of them, and in the response.
	serve("POST /trace", func(*http.Request) any {
		id := uuid.NewString()
		get("/jobs?trace=" + id)
		echoed := get("/holds/" + id)["hold"]
		post("/audit", object{"trace": id})
		return object{"id": id, "echoed": echoed == id}
	})
	serve("GET /price", func(*http.Request) any { return object{"price": 1999, "at": time.Now()} })
	serve("GET /shapes", func(*http.Request) any {
		started := time.Now()
		return object{
			"uuid":   uuid.New(),
			"nonce":  fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))),
			"millis": time.Now().UnixMilli(),
			"stamp":  time.Now().UTC().Format(http.TimeFormat),
			"took":   time.Since(started).String(),
		}
	})
	http.HandleFunc("GET /etag", func(w http.ResponseWriter, _ *http.Request) {
		at := time.Now().Format(time.RFC3339Nano)
		w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256([]byte(at))))
		reply(w, object{"at": at})
	})
	http.HandleFunc("GET /page", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<html><h1>Kettle</h1><input name=csrf value=%q><p>39.00 as of %s</p></html>", uuid.New(), time.Now().Format(time.RFC3339Nano))
	})
	serve("POST /form", func(*http.Request) any {
		body := fmt.Sprintf(`{"id": %q, "amount": 250}`, uuid.New())
		return postAs("/audit", "application/x-www-form-urlencoded", strings.NewReader(body))
	})
	serve("POST /upload", func(*http.Request) any {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		io.WriteString(must(form.CreateFormFile("report", "report.csv")), "kettle,39\n")
		form.Close()
		return postAs("/files", form.FormDataContentType(), &body)
	})
}
