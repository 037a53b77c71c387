// Cases does, one endpoint each, things that are hard to record and replay.
//
// It reads PORT, PAYMENTS_URL and, if set, DATABASE_URL.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

type object = map[string]any

func main() {
	config := flag.Bool("config", false, "fetch the greeting, and idle, before listening")
	fork := flag.Bool("fork", false, "start a worker that ignores signals, and append its pid to $LASTING/workers")
	poll := flag.Duration("poll", 0, "ask for jobs this often")
	flag.Parse()

	if _, err := os.Stat("crash"); err == nil {
		log.Fatal("out of luck at start-up")
	}
	greeting := "none"
	if *config {
		greeting = fmt.Sprint(get("/config")["greeting"])
		time.Sleep(300 * time.Millisecond)
	}
	if *fork {
		must(0, exec.Command("setsid", "sh", "-c", `trap '' INT TERM HUP; echo $$ >> $LASTING/workers; exec sleep 300`).Start())
	}
	if *poll > 0 {
		go func() {
			for range time.Tick(*poll) {
				get("/jobs")
			}
		}()
	}
	serve("GET /greeting", func(*http.Request) any { return greeting })
	serveCalls()
	serveGenerated()
	serveClock()
	serveFlakes()
	serveMemory()
	if url := os.Getenv("DATABASE_URL"); url != "" {
		serveDatabase(url)
	}
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func serve(pattern string, answer func(*http.Request) any) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { reply(w, answer(r)) })
}

// reply sends the whole response at once, so that what the handler does next comes after it.
func reply(w http.ResponseWriter, value any) {
	body := must(json.Marshal(value))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	w.Write(body)
	http.NewResponseController(w).Flush()
}

func get(path string) object { return decode(http.Get(os.Getenv("PAYMENTS_URL") + path)) }

func post(path string, value any) object {
	return postAs(path, "application/json", bytes.NewReader(must(json.Marshal(value))))
}

func postAs(path, contentType string, body io.Reader) object {
	return decode(http.Post(os.Getenv("PAYMENTS_URL")+path, contentType, body))
}

// decode swallows errors, as many apps do.
func decode(response *http.Response, err error) (answer object) {
	if err == nil {
		defer response.Body.Close()
		json.NewDecoder(response.Body).Decode(&answer)
	}
	return answer
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
