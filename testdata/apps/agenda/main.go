// Agenda keeps notes in PostgreSQL or, if $DSN is set, in MariaDB. It migrates as it starts, and $CHANGE lists the edits of its next versions.
package main

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
)

type object = map[string]any

var (
	db    *sql.DB
	mysql = os.Getenv("DSN") != ""
)

func changed(name string) bool { return slices.Contains(strings.Split(os.Getenv("CHANGE"), ","), name) }

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func dialect(query string) string {
	return either(mysql, regexp.MustCompile(`\$\d`).ReplaceAllString(query, "?"), query)
}

func main() {
	db = must(sql.Open(either(mysql, "mysql", "pgx"), either(mysql, os.Getenv("DSN"), os.Getenv("DATABASE_URL"))))
	if len(os.Args) > 1 {
		must(db.Exec("DROP TABLE IF EXISTS notes, visits, schema_version"))
		if !mysql { // it gets another number each time
			must(db.Exec("DROP DOMAIN IF EXISTS label; CREATE DOMAIN label AS text"))
		}
		must(db.Exec("CREATE TABLE schema_version (version int)"))
		must(db.Exec("INSERT INTO schema_version VALUES (0)"))
		migrate(migrations()[:2])
		return
	}
	migrate(migrations())
	serve("POST /notes/{title}", add)
	serve("GET /notes/{id}", func(r *http.Request) any { return notes("id = $1", r.PathValue("id"))[0] })
	serve("GET /notes", func(*http.Request) any { return notes("id > $1", 0) })
	serve("POST /pay", pay)
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func migrations() []string {
	all := []string{
		"CREATE TABLE notes (id serial PRIMARY KEY, title text, code text, done boolean DEFAULT false, ref " +
			either(mysql, "char(36) DEFAULT uuid(), created datetime(6) DEFAULT now(6))", "uuid DEFAULT gen_random_uuid(), created timestamptz DEFAULT now())"),
		"CREATE TABLE visits (path " + either(mysql, "text", "label") + ", who text, at bigint)",
	}
	if changed("index") {
		all = append(all, "CREATE INDEX notes_done ON notes (done)")
	}
	if changed("column") {
		all = append(all, "ALTER TABLE notes ADD stars int DEFAULT 3")
	}
	return all
}

func migrate(all []string) {
	version := func() (n int) {
		must(0, db.QueryRow("SELECT version FROM schema_version").Scan(&n))
		return n
	}
	for n := version(); n < len(all); n++ {
		tx := must(db.Begin())
		must(tx.Exec(all[n]))
		must(tx.Exec("DELETE FROM schema_version"))
		must(tx.Exec(dialect("INSERT INTO schema_version (version) VALUES ($1)"), n+1))
		must(0, tx.Commit())
	}
	if version() < len(all) {
		log.Fatal("the schema is not up to date")
	}
}

func serve(pattern string, answer func(*http.Request) any) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if err := recover(); err != nil {
				http.Error(w, fmt.Sprint(err), http.StatusInternalServerError)
			}
		}()
		if changed("who") {
			must(db.Exec(dialect("INSERT INTO visits (path, who, at) VALUES ($1, $2, $3)"), either(changed("lost"), "/", r.URL.Path), "guest", time.Now().UnixMilli()))
		} else if !changed("no-visits") {
			must(db.Exec(dialect("INSERT INTO visits (path, at) VALUES ($1, $2)"), r.URL.Path, time.Now().UnixMilli()))
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(answer(r))
	})
}

func add(r *http.Request) any {
	id, code := 0, rand.Text()
	must(0, db.QueryRow(dialect("INSERT INTO notes (title, code) VALUES ($1, $2) RETURNING id"), r.PathValue("title"), code).Scan(&id))
	if changed("audit") {
		tx := must(db.Begin())
		must(tx.Exec(dialect("UPDATE visits SET who = $1 WHERE who IS NULL"), rand.Text()))
		must(0, tx.Commit())
	}
	return notes("id = $1", id)[0]
}

// notes reads its columns by name.
func notes(condition string, value any) (list []object) {
	query := "SELECT n.id, n.title AS name, n.code, n.ref, n.created FROM notes n WHERE n." + condition + " AND NOT n.done ORDER BY n.id"
	switch {
	case changed("layout"):
		query = "select x.title as name, x.id, x.code, x.ref, x.created\n  from " + either(mysql, "`notes`", `"notes"`) + " as x -- the open ones\n where not x.done\n   and x." + condition + "\n order by x.id"
	case changed("refactor"):
		query = strings.Replace(query, "NOT n.done", "n.done = false", 1)
	case changed("reversed"):
		query += " DESC"
	case changed("alias"):
		query = strings.Replace(query, "AS name", "AS heading", 1)
	case changed("column"):
		query = strings.Replace(query, " FROM", ", n.stars FROM", 1)
	}
	rows := must(db.Query(dialect(query), value))
	defer rows.Close()
	for columns := must(rows.Columns()); rows.Next(); {
		cells := make([]any, len(columns))
		for i := range cells {
			cells[i] = new(string)
		}
		must(0, rows.Scan(cells...))
		note := object{}
		for i, name := range columns {
			note[name] = cells[i]
		}
		if changed("field") {
			note["seen"] = rand.Text()
		}
		list = append(list, note)
	}
	for i := 0; changed("loop") && len(list) > 1 && i < len(list); i++ {
		notes("id = $1", i+1)
	}
	return list
}

func pay(*http.Request) any {
	ask := func(response *http.Response, err error) (reply object) {
		must(0, json.Unmarshal(must(io.ReadAll(must(response, err).Body)), &reply))
		return reply
	}
	service, order := os.Getenv("PAYMENTS_URL"), rand.Text()
	if changed("rates") {
		ask(http.Get(service + "/rates?country=DE"))
	}
	body := fmt.Sprintf(`{"order_id":%q,"amount":%d,"at":%d}`, order, either(changed("price"), 450, 900), time.Now().UnixMicro())
	charge := ask(http.Post(service+"/charges", "application/json", strings.NewReader(body)))
	if changed("twice") {
		ask(http.Post(service+"/charges", "application/json", strings.NewReader(body)))
	}
	return object{"paid": charge["order_id"] == order}
}
