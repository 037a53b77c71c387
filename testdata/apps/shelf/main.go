// Shelf keeps books in MySQL or MariaDB, at $DSN, through a pool that never reuses a connection for long.
package main

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

var db *sql.DB

var schema = []string{
	`DROP TABLE IF EXISTS books, loans, kinds`,
	`CREATE TABLE books (id BINARY(16) PRIMARY KEY, title VARCHAR(80) UNIQUE, copies INT, added DATETIME(6))`,
	`CREATE TABLE loans (n INT AUTO_INCREMENT PRIMARY KEY, reader TEXT)`,
	`CREATE TABLE kinds (a TINYINT, b BIGINT UNSIGNED, c MEDIUMINT, d FLOAT, e DOUBLE, f DECIMAL(30,4), g DATE, h TIME(3),
		i DATETIME, j YEAR, k BIT(9), l JSON, m BLOB, n ENUM('x'), o TEXT)`,
	`INSERT INTO kinds VALUES (-128, 18446744073709551615, -8388608, 0.1, -1e300, 12345678901234567890.5, '1999-12-31', '-838:59:58.5',
		'2001-01-01', 2155, 257, '{"a": [1]}', x'00ff27', 'x', ' é')`,
	`INSERT INTO kinds () VALUES ()`,
	`DROP PROCEDURE IF EXISTS report`,
	`CREATE PROCEDURE report(n INT) BEGIN SELECT n; SELECT title FROM books ORDER BY title; END`,
}

func main() {
	var err error
	if db, err = sql.Open("mysql", os.Getenv("DSN")); err != nil {
		log.Fatal(err)
	}
	db.SetMaxIdleConns(1 + rand.IntN(3))
	db.SetConnMaxLifetime(time.Duration(5+rand.IntN(40)) * time.Millisecond)
	for _, statement := range schema {
		if _, err := db.Exec(statement); err != nil {
			log.Fatal(err)
		}
	}
	for pattern, handle := range map[string]func(*http.Request) (any, error){
		"POST /books/{title}": add, "GET /books/{id}": get, "POST /loans": lend, "GET /many": many,
		"GET /large": large, "POST /import": load, "GET /slow": slow, "POST /accounts": account,
		"GET /kinds":  func(*http.Request) (any, error) { return rows("SELECT * FROM kinds WHERE ? ORDER BY a", true) },
		"GET /report": func(*http.Request) (any, error) { return rows("CALL report(?)", 7) },
		"GET /broken": func(*http.Request) (any, error) { return rows("SELECT missing FROM books WHERE copies = ?", 1) },
	} {
		http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			for range rand.IntN(3) {
				db.Ping()
				db.Exec("SELECT 1")
			}
			body, err := handle(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			json.NewEncoder(w).Encode(body)
		})
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

// rows writes out every result of a query, with the Go type of each value.
func rows(query string, args ...any) (lines []string, err error) {
	found, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	for more := true; more; more = found.NextResultSet() {
		columns, _ := found.ColumnTypes()
		for found.Next() {
			values := make([]any, len(columns))
			for i := range values {
				values[i] = new(any)
			}
			found.Scan(values...)
			for i, value := range values {
				value := *value.(*any)
				if raw, ok := value.([]byte); ok {
					value = strconv.Quote(string(raw))
				}
				lines = append(lines, fmt.Sprintf("%s %s %T %[3]v", columns[i].Name(), columns[i].DatabaseTypeName(), value))
			}
		}
	}
	return lines, found.Err()
}

type book struct {
	ID    uuid.UUID `json:"id"`
	Title string    `json:"title"`
	Added time.Time `json:"added"`
}

func add(r *http.Request) (any, error) {
	b := book{uuid.New(), r.PathValue("title"), time.Now().UTC().Truncate(time.Microsecond)}
	_, err := db.Exec("INSERT INTO books VALUES (?, ?, ?, ?)", b.ID[:], b.Title, 3, b.Added)
	return b, err
}

func get(r *http.Request) (any, error) {
	var b book
	id, _ := uuid.Parse(r.PathValue("id"))
	err := db.QueryRow("SELECT id, title, added FROM books WHERE id = ?", id[:]).Scan(&b.ID, &b.Title, &b.Added)
	return b, err
}

func lend(*http.Request) (any, error) {
	tx, err := db.Begin()
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	savepoint := fmt.Sprint("sp", rand.Int())
	tx.Exec("SAVEPOINT " + savepoint)
	tx.Exec("DELETE FROM loans")
	tx.Exec("ROLLBACK TO SAVEPOINT " + savepoint)
	tx.Exec("UPDATE books SET copies = copies - ?", 1)
	loan, err := tx.Exec("INSERT INTO loans (reader) VALUES (?)", uuid.NewString())
	if err != nil {
		return nil, err
	}
	tx.Commit()
	return loan.LastInsertId()
}

func many(*http.Request) (any, error) {
	squares := make([]int, 12)
	var queries errgroup.Group
	for i := range squares {
		queries.Go(func() error { return db.QueryRow("SELECT ? * ?", i, i).Scan(&squares[i]) })
	}
	return squares, queries.Wait()
}

// large sends and gets back more than one frame holds.
func large(*http.Request) (any, error) {
	var echo []byte
	err := db.QueryRow("SELECT CONCAT(?, ?)", strings.Repeat("a", 1<<24), "z").Scan(&echo)
	return fmt.Sprintf("%d %x", len(echo), sha256.Sum256(echo)), err
}

func load(*http.Request) (any, error) {
	mysql.RegisterReaderHandler("readers", func() io.Reader { return strings.NewReader("first\nsecond\n") })
	loaded, err := db.Exec("LOAD DATA LOCAL INFILE 'Reader::readers' INTO TABLE loans (reader)")
	if err != nil {
		return nil, err
	}
	return loaded.RowsAffected()
}

func slow(*http.Request) (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	return db.ExecContext(ctx, "DO SLEEP(30)")
}

func account(*http.Request) (any, error) {
	db.Exec("DROP USER IF EXISTS reader")
	db.Exec("CREATE USER reader IDENTIFIED WRONGLY BY 'readers-secret'")
	db.Exec("CREATE USER reader IDENTIFIED BY 'readers-secret'")
	_, err := db.Exec("GRANT ALL ON *.* TO reader")
	return "created", err
}
