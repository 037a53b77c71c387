// Command gateway passes requests on to origin.js, and makes a few calls of its own.
package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"mime/multipart"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"
)

var origin = &url.URL{Scheme: "http", Host: "127.0.0.1:" + os.Getenv("ORIGIN_PORT")}

func main() {
	http.Handle("/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(origin) }})
	http.HandleFunc("/own/price", price)
	http.HandleFunc("/own/events", twoEvents)
	http.HandleFunc("/own/ticker", ticker)
	http.HandleFunc("/own/upload", upload)
	http.HandleFunc("/own/bytes", largeBody)
	http.HandleFunc("/own/socket", socket)
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(response *http.Response, err error) string {
	defer must(response, err).Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func price(w http.ResponseWriter, _ *http.Request) {
	body := read(http.Get(origin.String() + "/moved?api_key=" + os.Getenv("ORIGIN_KEY")))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Encoding", "gzip")
	compressed := gzip.NewWriter(w)
	defer compressed.Close()
	io.WriteString(compressed, body)
}

func twoEvents(w http.ResponseWriter, _ *http.Request) {
	stream := must(http.Get(origin.String() + "/events")).Body
	defer stream.Close()
	for lines, events := bufio.NewScanner(stream), 0; events < 2 && lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			events++
			fmt.Fprintln(w, data)
		}
	}
}

func ticker(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for n := range 2 {
		fmt.Fprintf(w, "event: tick\ndata: {\"n\":%d,\"at\":%q}\n\n", n, time.Now().Format(time.RFC3339Nano))
		http.NewResponseController(w).Flush()
	}
	<-r.Context().Done()
}

func upload(w http.ResponseWriter, _ *http.Request) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	io.WriteString(must(form.CreateFormFile("report", "report.txt")), "quarterly figures")
	form.Close()
	io.WriteString(w, read(http.Post(origin.String()+"/files", form.FormDataContentType(), &body)))
}

func largeBody(w http.ResponseWriter, _ *http.Request) {
	body := make([]byte, 5<<20)
	for i := range body {
		body[i] = byte(i)
	}
	echoed := read(http.Post(origin.String()+"/echo", "application/octet-stream", bytes.NewReader(body)))
	w.Header().Set("Same", fmt.Sprint(echoed == string(body)))
	io.WriteString(w, echoed)
}

func socket(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	defer must(conn, err).Close()
	io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n\x81\x02hi")
}
