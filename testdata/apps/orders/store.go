package main

import (
	"context"
	"time"
)

type user struct {
	ID           string    `json:"id"`
	Email        string    `json:"email"`
	PasswordHash string    `json:"-"`
	CreatedAt    time.Time `json:"created_at"`
}

type product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Price int    `json:"price"` // in cents
	Stock int    `json:"stock"`
}

type order struct {
	ID       string    `json:"id"`
	UserID   string    `json:"user_id"`
	Status   string    `json:"status"` // open, paid or cancelled
	Items    []item    `json:"items"`
	Total    int       `json:"total"`
	PlacedAt time.Time `json:"placed_at"`
}

type item struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

type store interface {
	addUser(ctx context.Context, u user) error
	userByEmail(ctx context.Context, email string) (user, error)
	userBySession(ctx context.Context, token string) (user, error)
	addSession(ctx context.Context, token, userID string, expires time.Time) error
	endSession(ctx context.Context, token string) error

	products(ctx context.Context, maxPrice int) ([]product, error)
	product(ctx context.Context, sku string) (product, error)
	putProduct(ctx context.Context, p product) error

	// addOrder takes all the items from stock or none, and sets the order's total.
	addOrder(ctx context.Context, o *order) error
	orders(ctx context.Context, userID string) ([]order, error)
	order(ctx context.Context, userID, id string) (order, error)
	setStatus(ctx context.Context, id, status string) error
	ordersSince(ctx context.Context, since time.Time, status string) (int, error)
}
