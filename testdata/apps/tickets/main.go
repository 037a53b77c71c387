// Tickets is an app that changes. CHANGE lists, with commas, the changes that its next version has.
// Tickets are rows in Postgres with serial ids; drafts stay in memory under generated ids.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log"
	mathrand "math/rand"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type object = map[string]any

var (
	db     *pgxpool.Pool
	mu     sync.Mutex
	tokens = map[string]bool{}
	drafts = map[string]object{}
)

func changed(name string) bool { return slices.Contains(strings.Split(os.Getenv("CHANGE"), ","), name) }

func either(change, before, after string) string {
	if changed(change) {
		return after
	}
	return before
}

func main() {
	if url := os.Getenv("DATABASE_URL"); url != "" {
		var err error
		if db, err = pgxpool.New(context.Background(), url); err == nil {
			_, err = db.Exec(context.Background(), "CREATE TABLE IF NOT EXISTS tickets (id serial, title text, owner text UNIQUE, priority int DEFAULT 3)")
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	serve("POST /login", login)
	serve("POST /tickets", createTicket)
	serve("GET /tickets/{id}", showTicket)
	serve("POST /drafts", createDraft)
	serve("GET /drafts/{id}", showDraft)
	serve("GET /drafts", func(*http.Request) (int, object) { return http.StatusOK, object{"count": len(drafts)} })
	serve("GET /quote", quote)
	if changed("endpoint") {
		serve("GET /version", func(*http.Request) (int, object) { return http.StatusOK, object{"version": 2} })
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

func serve(pattern string, answer func(*http.Request) (int, object)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		status, body := http.StatusUnauthorized, object{"error": "log in"}
		if !strings.HasPrefix(r.URL.Path, "/tickets") || tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
			status, body = answer(r)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		json.NewEncoder(w).Encode(body)
	})
}

func login(*http.Request) (int, object) {
	token := rand.Text()
	tokens[token] = true
	return http.StatusOK, object{"token": token}
}

func createTicket(r *http.Request) (int, object) {
	var ticket struct{ Title, Owner *string }
	json.NewDecoder(r.Body).Decode(&ticket)
	var id int
	if err := db.QueryRow(r.Context(), "INSERT INTO tickets (title, owner) VALUES ($1, $2) RETURNING id", ticket.Title, ticket.Owner).Scan(&id); err != nil {
		return http.StatusConflict, object{"error": "the owner has a ticket"}
	}
	return http.StatusCreated, object{"id": id}
}

func showTicket(r *http.Request) (int, object) {
	columns := either("column", "id, title", "id, title, priority")
	rows, _ := db.Query(r.Context(), "SELECT "+columns+" FROM tickets WHERE id = $1", r.PathValue("id"))
	ticket, err := pgx.CollectOneRow(rows, pgx.RowToMap)
	if err != nil {
		return http.StatusNotFound, object{"error": "no such ticket"}
	}
	return http.StatusOK, ticket
}

func createDraft(r *http.Request) (int, object) {
	id := uuid.NewString()
	drafts[id] = object{either("rename", "id", "draft_id"): id, either("rename", "at", "saved_at"): time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")}
	return http.StatusCreated, drafts[id]
}

func showDraft(r *http.Request) (int, object) {
	if draft := drafts[r.PathValue("id")]; draft != nil {
		if changed("stranger") {
			draft["id"] = uuid.NewString()
		}
		return http.StatusOK, draft
	}
	return http.StatusNotFound, object{"error": "no such draft"}
}

func quote(r *http.Request) (int, object) {
	var rate struct{ Cents int }
	if payments := os.Getenv("PAYMENTS_URL"); payments != "" {
		if response, err := http.Get(payments + "/rates?country=" + either("country", "DE", "US")); err == nil {
			json.NewDecoder(response.Body).Decode(&rate)
			response.Body.Close()
		}
		if changed("call") {
			if response, err := http.Post(payments+"/audit", "", nil); err == nil {
				response.Body.Close()
			}
		}
	}
	body := object{"total": 100 + rate.Cents, "lines": []object{{"name": "support"}}}
	for change, field := range map[string]object{
		"regression": {"total": 100 - rate.Cents - 1},
		"timestamp":  {"quoted_at": time.Now().Format(time.RFC3339), "quote_id": uuid.NewString()},
		"dice":       {"dice": strings.Repeat(". ", mathrand.Intn(1e4))},
		"type":       {"total": "100"},
		"nameless":   {"lines": []object{{}}},
	} {
		for name, value := range field {
			if changed(change) {
				body[name] = value
			}
		}
	}
	return http.StatusOK, body
}
