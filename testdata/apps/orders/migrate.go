package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

var migrations = []string{
	`CREATE TABLE users (id uuid PRIMARY KEY, email text UNIQUE NOT NULL, password_hash text NOT NULL, created_at timestamptz NOT NULL);
	 CREATE TABLE sessions (token text PRIMARY KEY, user_id uuid NOT NULL REFERENCES users, expires_at timestamptz NOT NULL)`,
	`CREATE TABLE products (sku text PRIMARY KEY, name text NOT NULL, price int NOT NULL, stock int NOT NULL CHECK (stock >= 0))`,
	`CREATE TABLE orders (id uuid PRIMARY KEY, user_id uuid NOT NULL REFERENCES users, status text NOT NULL, items jsonb NOT NULL, total int NOT NULL, placed_at timestamptz NOT NULL);
	 CREATE TABLE stock_moves (id bigserial PRIMARY KEY, sku text NOT NULL, change int NOT NULL, order_id uuid NOT NULL)`,
}

// migrate applies the migrations that the database lacks, reading its version again after each.
func (db postgres) migrate(ctx context.Context) error {
	if _, err := db.Exec(ctx, `CREATE TABLE IF NOT EXISTS migrations (version int PRIMARY KEY, applied_at timestamptz NOT NULL)`); err != nil {
		return err
	}
	for {
		var version int
		err := db.QueryRow(ctx, `SELECT count(*) FROM migrations`).Scan(&version)
		if err != nil || version >= len(migrations) {
			return err
		}
		err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, migrations[version]); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, `INSERT INTO migrations VALUES ($1, $2)`, version+1, now())
			return err
		})
		if err != nil {
			return fmt.Errorf("migration %d: %w", version+1, err)
		}
	}
}
