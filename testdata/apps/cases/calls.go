package main

import (
	"net/http"
	"time"
)

func serveCalls() {
	serve("GET /count", func(*http.Request) any {
		var counts []any
		for range 3 {
			counts = append(counts, get("/counter")["count"])
		}
		return counts
	})
	serve("GET /rates", func(*http.Request) any {
		rates := object{}
		for _, country := range []string{"DE", "JP"} {
			rates[country] = get("/rates?country=" + country)["cents"]
		}
		return rates
	})
	// Long enough that parallel requests overlap, and that a poller's calls fall inside it.
	serve("GET /slow/{name}", func(r *http.Request) any {
		hold := get("/holds/" + r.PathValue("name"))["hold"]
		time.Sleep(must(time.ParseDuration(r.FormValue("for"))))
		post("/mail", object{"to": r.PathValue("name")})
		return object{"hold": hold, "count": get("/counter")["count"]}
	})
	serve("POST /later", func(*http.Request) any {
		time.AfterFunc(150*time.Millisecond, func() { post("/audit", object{"event": "later"}) })
		return "accepted"
	})
	serve("POST /quiet", func(*http.Request) any { return "nothing to tell" })
}
