package main

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
)

// Answers that depend on what earlier requests left in memory.
func serveMemory() {
	var carts sync.Map
	serve("POST /carts", func(r *http.Request) any {
		id := uuid.NewString()
		carts.Store(id, r.FormValue("item"))
		return object{"id": id}
	})
	serve("GET /carts/{id}", func(r *http.Request) any {
		item, _ := carts.Load(r.PathValue("id"))
		return object{"item": item}
	})

	var tickets atomic.Int64
	serve("POST /lottery", func(*http.Request) any {
		tickets.Add(1)
		return object{"won": rand.IntN(2) == 0}
	})
	serve("GET /tickets", func(*http.Request) any { return object{"sold": tickets.Load()} })
}
