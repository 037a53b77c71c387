package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/lib/pq"
)

func serveDatabase(url string) {
	ctx := context.Background()
	pool := must(pgxpool.New(ctx, url))
	version := func() (tables int) {
		must(0, pool.QueryRow(ctx, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`).Scan(&tables))
		return tables
	}
	before := version()
	must(pool.Exec(ctx, `CREATE TABLE items AS SELECT n AS id, 'item ' || n AS name, 0 AS views FROM generate_series(1, 50) n`))
	must(pool.Exec(ctx, `CREATE TABLE events (id uuid PRIMARY KEY, name text, at timestamptz)`))
	after := version()
	serve("GET /schema", func(*http.Request) any { return object{"before": before, "after": after} })

	nameOf := func(id any) (name string) {
		must(0, pool.QueryRow(ctx, `SELECT name FROM items WHERE id = $1`, id).Scan(&name))
		return name
	}
	serve("GET /items/{id}", func(r *http.Request) any { return nameOf(r.PathValue("id")) })
	serve("GET /reconnect", func(*http.Request) any {
		first := nameOf(7)
		pool.Reset()
		return []string{first, nameOf(8), nameOf(7)}
	})
	http.HandleFunc("POST /view", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, "counted")
		pool.Exec(ctx, `UPDATE items SET views = views + 1 WHERE id = $1 AND pg_sleep(0.05) IS NOT NULL`, 50)
	})
	serve("POST /transactions", func(*http.Request) any {
		var results []string
		for range 40 {
			results = append(results, transact(ctx, pool))
		}
		return results
	})
	serveLibPQ(must(sql.Open("postgres", url)))
}

// transact runs the same statements every time. The rows differ, and every fifth time the transaction fails.
func transact(ctx context.Context, pool *pgxpool.Pool) string {
	must(pool.Exec(ctx, `UPDATE items SET views = views + 1 WHERE id = 1`))
	tx := must(pool.Begin(ctx))
	defer tx.Commit(ctx)
	var views int
	err := tx.QueryRow(ctx, `SELECT views + 0 / (views % 5) FROM items WHERE id = 1`).Scan(&views)
	return fmt.Sprintf("%d %c %v", views, tx.Conn().PgConn().TxStatus(), err != nil)
}

func serveLibPQ(db *sql.DB) {
	db.SetConnMaxLifetime(20 * time.Millisecond) // so connections come and go at other moments in every run
	find := must(db.Prepare(`SELECT name, at FROM events WHERE id = $1`))
	serve("POST /events", func(r *http.Request) any {
		must(0, db.Ping())
		id := uuid.NewString()
		tx := must(db.Begin())
		must(tx.Exec(`INSERT INTO events VALUES ($1, $2, $3)`, id, r.FormValue("name"), time.Now()))
		must(0, tx.Commit())
		return object{"id": id}
	})
	serve("GET /events/{id}", func(r *http.Request) any {
		var name string
		var at time.Time
		must(0, find.QueryRow(r.PathValue("id")).Scan(&name, &at))
		return object{"name": name, "at": at}
	})
}
