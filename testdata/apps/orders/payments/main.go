// Payments is the HTTP service that the sample apps call. Its arguments are its port and, if not loopback, its host.
package main

import (
	"crypto/rand"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

type object = map[string]any

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: payments PORT [HOST]")
	}
	var counter atomic.Int64
	serve("POST /charges", charge)
	serve("GET /rates", rate)
	serve("GET /counter", func(*http.Request) (int, object) { return http.StatusOK, object{"count": counter.Add(1)} })
	serve("GET /config", func(*http.Request) (int, object) { return http.StatusOK, object{"greeting": "hello"} })
	serve("/holds/{id}", func(r *http.Request) (int, object) { return http.StatusOK, object{"hold": r.PathValue("id")} })
	for _, pattern := range []string{"POST /audit", "POST /mail", "POST /files", "GET /jobs"} {
		serve(pattern, func(*http.Request) (int, object) { return http.StatusOK, object{"ok": true} })
	}
	host := "127.0.0.1"
	if len(os.Args) > 2 {
		host = os.Args[2]
	}
	log.Fatal(http.ListenAndServe(host+":"+os.Args[1], nil))
}

func serve(pattern string, answer func(*http.Request) (int, object)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		status, body := answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		json.NewEncoder(w).Encode(body)
		log.Println(r.Method, r.URL, status)
	})
}

func charge(r *http.Request) (int, object) {
	var request struct {
		OrderID string `json:"order_id"`
		Amount  int
		Card    string
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return http.StatusBadRequest, object{"error": err.Error()}
	}
	if request.Card == "declined" {
		return http.StatusPaymentRequired, object{"error": "declined"}
	}
	return http.StatusOK, object{"id": "ch_" + rand.Text(), "order_id": request.OrderID, "amount": request.Amount, "created": time.Now().Unix()}
}

func rate(r *http.Request) (int, object) {
	cents, ok := map[string]int{"DE": 490, "JP": 1800, "US": 1200}[r.FormValue("country")]
	if !ok {
		return http.StatusNotFound, object{"error": "no such country"}
	}
	return http.StatusOK, object{"cents": cents}
}
