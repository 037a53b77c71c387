// Locker handles credentials in the ways that apps do. With -partner it is the service that it calls.
//
// It reads PORT, PARTNER_URL, PARTNER_KEY, ADMIN_TOKEN, SIGNING_KEY and, for accounts, DATABASE_URL.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
	"strings"
)

type object = map[string]any

func main() {
	partner := flag.Bool("partner", false, "be the partner")
	flag.Parse()
	if *partner {
		servePartner()
	} else {
		serveCalls()
		serveAccounts()
		serve("GET /admin", func(r *http.Request) (int, any) {
			if bearer(r) != os.Getenv("ADMIN_TOKEN") {
				log.Printf("refused Authorization: %s", r.Header.Get("Authorization"))
				return http.StatusUnauthorized, object{"error": "invalid token"}
			}
			return http.StatusOK, object{"role": "admin"}
		})
	}
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func serve(pattern string, answer func(*http.Request) (status int, body any)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		status, body := answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		json.NewEncoder(w).Encode(body)
	})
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
