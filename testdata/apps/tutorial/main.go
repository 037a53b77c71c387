// The shop of the tutorial. It sells tea, and charges each order through the bank.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

const price = 450

type order struct {
	ID      string    `json:"id"`
	Cups    int       `json:"cups"`
	Total   int       `json:"total"`
	Created time.Time `json:"created"`
}

func main() {
	http.HandleFunc("GET /menu", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"item":"Tea","price":%d}`, price)
	})
	http.HandleFunc("GET /lucky", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"number":%d}`, 1+rand.IntN(6))
	})
	http.HandleFunc("POST /orders", placeOrder)
	log.Fatal(http.ListenAndServe("localhost:8080", nil))
}

func placeOrder(w http.ResponseWriter, r *http.Request) {
	var o order
	if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	o.ID, o.Total, o.Created = fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()), o.Cups*price, time.Now().UTC()
	charge := fmt.Sprintf(`{"order":%q,"cents":%d}`, o.ID, o.Total)
	if reply, err := http.Post("http://localhost:8081/charges", "application/json", strings.NewReader(charge)); err == nil {
		reply.Body.Close()
	}
	json.NewEncoder(w).Encode(o)
}
