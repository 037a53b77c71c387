// Bench is the app that the benchmarks measure. Each endpoint is as large as N says.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type item struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	Cents int    `json:"cents"`
}

var (
	pool *pgxpool.Pool
	idle []net.Conn
)

func items(first, last int) []item {
	rows, _ := pool.Query(context.Background(), "SELECT n, md5(n::text), n * 7 FROM generate_series($1::int, $2::int) n", first, last)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[item])
	if err != nil {
		panic(err)
	}
	return found
}

var endpoints = map[string]func(n int) any{
	"item": func(n int) any { return items(n, n) },
	"slow": func(n int) any { time.Sleep(10 * time.Millisecond); return items(n, n) },
	"rows": func(n int) any { return items(1, n) },
	"body": func(n int) any { return strings.Repeat("0123456789", n/10) },
	"calls": func(n int) any {
		for i := range n {
			items(i, i)
		}
		return n
	},
	"idle": func(n int) any {
		db := pool.Config().ConnConfig
		for range n {
			conn, err := net.Dial("tcp", net.JoinHostPort(db.Host, strconv.Itoa(int(db.Port))))
			if err != nil {
				panic(err)
			}
			idle = append(idle, conn)
		}
		return n
	},
}

func main() {
	var err error
	if pool, err = pgxpool.New(context.Background(), os.Getenv("DATABASE_URL")); err != nil {
		log.Fatal(err)
	}
	items(0, 0)
	http.HandleFunc("GET /{endpoint}/{n}", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(endpoints[r.PathValue("endpoint")](n))
	})
	http.HandleFunc("GET /random/{n}", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.ParseInt(r.PathValue("n"), 10, 64)
		w.Header().Set("Content-Type", "application/octet-stream")
		io.CopyN(w, rand.NewChaCha8([32]byte{}), n)
	})
	log.Fatal(http.ListenAndServe("localhost:"+os.Getenv("PORT"), nil))
}
