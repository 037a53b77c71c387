// Orders is a small shop on PostgreSQL and one HTTP service (see payments/).
//
// It reads PORT, PAYMENTS_URL and DATABASE_URL. Without DATABASE_URL it keeps its data in memory.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"
)

var currency = "USD" // `make demo` changes it to show a regression

type shop struct {
	store    store
	payments payments
}

func main() {
	s := &shop{store: newMemory(), payments: payments{cmp.Or(os.Getenv("PAYMENTS_URL"), "http://localhost:8096")}}
	if url := os.Getenv("DATABASE_URL"); url != "" {
		db, err := openPostgres(context.Background(), url)
		if err != nil {
			log.Fatalf("opening the database: %v", err)
		}
		s.store = db
	}
	http.Handle("GET /health", handler(health))
	http.Handle("POST /users", handler(s.signUp))
	http.Handle("POST /login", handler(s.logIn))
	http.Handle("POST /logout", s.signedIn(s.logOut))
	http.Handle("GET /me", s.signedIn(me))
	http.Handle("GET /products", handler(s.listProducts))
	http.Handle("GET /products/{sku}", handler(s.getProduct))
	http.Handle("PUT /products/{sku}", s.signedIn(s.putProduct))
	http.Handle("GET /shipping", handler(s.quoteShipping))
	http.Handle("POST /orders", s.signedIn(s.placeOrder))
	http.Handle("GET /orders", s.signedIn(s.listOrders))
	http.Handle("GET /orders/{id}", s.withOrder(getOrder))
	http.Handle("GET /orders/{id}/receipt", s.withOrder(receipt))
	http.Handle("POST /orders/{id}/pay", s.withOrder(s.payOrder))
	http.Handle("DELETE /orders/{id}", s.withOrder(s.cancelOrder))
	http.Handle("GET /reports/today", s.signedIn(s.reportToday))
	log.Fatal(http.ListenAndServe(":"+cmp.Or(os.Getenv("PORT"), "8095"), nil))
}

func health(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, map[string]any{"status": "ok", "time": time.Now()})
}

// A problem is an error that the client may see.
type problem struct {
	status  int
	message string
}

func (p problem) Error() string { return p.message }

var (
	errNotFound   = problem{http.StatusNotFound, "not found"}
	errEmailTaken = problem{http.StatusConflict, "that email has an account"}
	errOutOfStock = problem{http.StatusConflict, "not enough in stock"}
	errWrongState = problem{http.StatusConflict, "the order is no longer open"}
	errNoLogin    = problem{http.StatusUnauthorized, "log in first"}
	errBadLogin   = problem{http.StatusUnauthorized, "wrong email or password"}
	errDeclined   = problem{http.StatusPaymentRequired, "the card was declined"}
)

func invalid(message string) error { return problem{http.StatusUnprocessableEntity, message} }

type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	p, ok := errors.AsType[problem](err)
	if !ok {
		log.Printf("%s %s: %v", r.Method, r.URL.Path, err)
		p = problem{http.StatusInternalServerError, "internal error"}
	}
	reply(w, p.status, map[string]string{"error": p.message})
}

func decode(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return problem{http.StatusBadRequest, "the body is not valid JSON"}
	}
	return nil
}

// reply sends the whole response at once, so that what the handler does next comes after it.
func reply(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	w.WriteHeader(status)
	w.Write(body)
	return http.NewResponseController(w).Flush()
}

// now has the precision of a PostgreSQL timestamp.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
