package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

type postgres struct{ *pgxpool.Pool }

func openPostgres(ctx context.Context, url string) (postgres, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return postgres{}, err
	}
	db := postgres{pool}
	return db, db.migrate(ctx)
}

func (db postgres) addUser(ctx context.Context, u user) error {
	return db.exec(ctx, `INSERT INTO users VALUES ($1, $2, $3, $4)`, u.ID, u.Email, u.PasswordHash, u.CreatedAt)
}

func (db postgres) userByEmail(ctx context.Context, email string) (user, error) {
	return one[user](ctx, db, `SELECT * FROM users WHERE email = $1`, email)
}

func (db postgres) userBySession(ctx context.Context, token string) (user, error) {
	return one[user](ctx, db, `SELECT u.* FROM sessions s JOIN users u ON u.id = s.user_id WHERE s.token = $1 AND s.expires_at > $2`, token, now())
}

func (db postgres) addSession(ctx context.Context, token, userID string, expires time.Time) error {
	if err := db.exec(ctx, `DELETE FROM sessions WHERE expires_at < now()`); err != nil {
		log.Printf("sweeping sessions: %v", err)
	}
	return db.exec(ctx, `INSERT INTO sessions VALUES ($1, $2, $3)`, token, userID, expires)
}

func (db postgres) endSession(ctx context.Context, token string) error {
	return db.exec(ctx, `DELETE FROM sessions WHERE token = $1`, token)
}

func (db postgres) products(ctx context.Context, maxPrice int) ([]product, error) {
	return all[product](ctx, db, `SELECT * FROM products WHERE price <= $1 ORDER BY sku`, maxPrice)
}

func (db postgres) product(ctx context.Context, sku string) (product, error) {
	return one[product](ctx, db, `SELECT * FROM products WHERE sku = $1`, sku)
}

func (db postgres) putProduct(ctx context.Context, p product) error {
	return db.exec(ctx, `INSERT INTO products VALUES ($1, $2, $3, $4)
		ON CONFLICT (sku) DO UPDATE SET name = $2, price = $3, stock = $4`, p.SKU, p.Name, p.Price, p.Stock)
}

func (db postgres) addOrder(ctx context.Context, o *order) error {
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	var writes pgx.Batch
	for _, i := range o.Items {
		var price int
		err := tx.QueryRow(ctx, `UPDATE products SET stock = stock - $1 WHERE sku = $2 RETURNING price`, i.Quantity, i.SKU).Scan(&price)
		if err != nil {
			return explain(err)
		}
		o.Total += price * i.Quantity
		writes.Queue(`INSERT INTO stock_moves (sku, change, order_id) VALUES ($1, $2, $3)`, i.SKU, -i.Quantity, o.ID)
	}
	items, _ := json.Marshal(o.Items)
	writes.Queue(`INSERT INTO orders VALUES ($1, $2, $3, $4, $5, $6)`, o.ID, o.UserID, o.Status, string(items), o.Total, o.PlacedAt)
	if err := tx.SendBatch(ctx, &writes).Close(); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func (db postgres) orders(ctx context.Context, userID string) ([]order, error) {
	return all[order](ctx, db, `SELECT * FROM orders WHERE user_id = $1 ORDER BY placed_at`, userID)
}

func (db postgres) order(ctx context.Context, userID, id string) (order, error) {
	return one[order](ctx, db, `SELECT * FROM orders WHERE id = $1 AND user_id = $2`, id, userID)
}

func (db postgres) setStatus(ctx context.Context, id, status string) error {
	return db.exec(ctx, `UPDATE orders SET status = $1 WHERE id = $2`, status, id)
}

func (db postgres) ordersSince(ctx context.Context, since time.Time, status string) (count int, err error) {
	err = db.QueryRow(ctx, `SELECT count(*) FROM orders WHERE placed_at >= $1 AND status = $2`, since, status).Scan(&count)
	return count, err
}

func (db postgres) exec(ctx context.Context, sql string, args ...any) error {
	_, err := db.Exec(ctx, sql, args...)
	return explain(err)
}

func one[T any](ctx context.Context, db postgres, sql string, args ...any) (T, error) {
	rows, _ := db.Query(ctx, sql, args...) // the rows carry the error
	value, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[T])
	return value, explain(err)
}

func all[T any](ctx context.Context, db postgres, sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// explain turns the database errors that a client causes into problems.
func explain(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return errNotFound
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch failure.ConstraintName {
		case "users_email_key":
			return errEmailTaken
		case "products_stock_check":
			return errOutOfStock
		}
	}
	return err
}
