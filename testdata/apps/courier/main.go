// Courier passes each request on to the service at $ORIGIN. Without one, it is that service.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

func main() {
	if origin := os.Getenv("ORIGIN"); origin != "" {
		http.HandleFunc("/via/{path}", func(w http.ResponseWriter, r *http.Request) { pass(w, r, origin) })
	}
	http.HandleFunc("/rate", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"rate":%d}`, len(r.FormValue("to")))
	})
	http.HandleFunc("/id", func(w http.ResponseWriter, _ *http.Request) {
		id := make([]byte, 16)
		rand.Read(id)
		fmt.Fprintf(w, "%x", id)
	})
	http.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
		w.Write(body)
	})
	http.HandleFunc("/cookies", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"theme=dark; Expires=Wed, 04 Mar 2099 10:20:30 GMT", "lang=sv"}
	})
	http.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		io.WriteString(w, "event: tick\ndata: 1\ndata: 2\n\ndata:3\n\n")
	})
	http.HandleFunc("/nested", func(w http.ResponseWriter, r *http.Request) {
		levels, _ := strconv.Atoi(r.FormValue("levels"))
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, strings.Repeat("[", levels)+strings.Repeat("]", levels))
	})
	http.HandleFunc("/zeros", zeros)
	var asked atomic.Int32
	http.HandleFunc("/warm", func(w http.ResponseWriter, _ *http.Request) { // after $COLD requests
		if cold, _ := strconv.Atoi(os.Getenv("COLD")); int(asked.Add(1)) <= cold {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/sum", func(w http.ResponseWriter, r *http.Request) {
		sum := crc32.NewIEEE()
		n, _ := io.Copy(sum, r.Body)
		fmt.Fprintf(w, "%d %08x", n, sum.Sum32())
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

func pass(w http.ResponseWriter, r *http.Request, origin string) {
	body, _ := io.ReadAll(r.Body)
	request, _ := http.NewRequest(r.Method, origin+"/"+r.PathValue("path")+"?"+r.URL.RawQuery, bytes.NewReader(body))
	request.Header["Content-Type"] = r.Header["Content-Type"]
	request.Header.Set("Accept-Encoding", "gzip") // so that it is passed on compressed
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		http.Error(w, "no origin", http.StatusBadGateway)
		return
	}
	defer reply.Body.Close()
	for _, name := range []string{"Content-Type", "Content-Encoding", "Content-Length", "Set-Cookie"} {
		w.Header()[name] = reply.Header[name]
	}
	io.Copy(w, reply.Body)
}

// zeros sends ?mib= of them: with ?gzip as that many gzip members, and with ?sized under a Content-Length.
func zeros(w http.ResponseWriter, r *http.Request) {
	piece := make([]byte, 1<<20)
	if r.URL.Query().Has("gzip") {
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		z.Write(piece)
		z.Close()
		piece = packed.Bytes()
		w.Header().Set("Content-Encoding", "gzip")
	}
	count, _ := strconv.Atoi(r.FormValue("mib"))
	if r.URL.Query().Has("sized") {
		w.Header().Set("Content-Length", strconv.Itoa(count*len(piece)))
	}
	for range count {
		w.Write(piece)
	}
}
