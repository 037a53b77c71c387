package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// memory is the store of a shop that has no database.
type memory struct {
	mu       sync.Mutex
	users    []user
	sessions map[string]session
	stock    map[string]product
	placed   []order
}

type session struct {
	userID  string
	expires time.Time
}

func newMemory() *memory {
	return &memory{sessions: map[string]session{}, stock: map[string]product{}}
}

func (m *memory) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

func (m *memory) addUser(_ context.Context, u user) error {
	defer m.lock()()
	if slices.ContainsFunc(m.users, func(other user) bool { return other.Email == u.Email }) {
		return errEmailTaken
	}
	m.users = append(m.users, u)
	return nil
}

func (m *memory) userByEmail(_ context.Context, email string) (user, error) {
	defer m.lock()()
	return first(m.users, func(u user) bool { return u.Email == email })
}

func (m *memory) userBySession(_ context.Context, token string) (user, error) {
	defer m.lock()()
	s := m.sessions[token]
	return first(m.users, func(u user) bool { return u.ID == s.userID && s.expires.After(now()) })
}

func (m *memory) addSession(_ context.Context, token, userID string, expires time.Time) error {
	defer m.lock()()
	m.sessions[token] = session{userID, expires}
	return nil
}

func (m *memory) endSession(_ context.Context, token string) error {
	defer m.lock()()
	delete(m.sessions, token)
	return nil
}

func (m *memory) products(_ context.Context, maxPrice int) ([]product, error) {
	defer m.lock()()
	var products []product
	for _, sku := range slices.Sorted(maps.Keys(m.stock)) {
		products = append(products, m.stock[sku])
	}
	return filter(products, func(p product) bool { return p.Price <= maxPrice }), nil
}

func (m *memory) product(_ context.Context, sku string) (product, error) {
	defer m.lock()()
	p, ok := m.stock[sku]
	if !ok {
		return p, errNotFound
	}
	return p, nil
}

func (m *memory) putProduct(_ context.Context, p product) error {
	defer m.lock()()
	m.stock[p.SKU] = p
	return nil
}

func (m *memory) addOrder(_ context.Context, o *order) error {
	defer m.lock()()
	stock := maps.Clone(m.stock)
	for _, i := range o.Items {
		p, ok := stock[i.SKU]
		if !ok {
			return errNotFound
		}
		if p.Stock -= i.Quantity; p.Stock < 0 {
			return errOutOfStock
		}
		stock[i.SKU] = p
		o.Total += p.Price * i.Quantity
	}
	m.stock, m.placed = stock, append(m.placed, *o)
	return nil
}

func (m *memory) orders(_ context.Context, userID string) ([]order, error) {
	defer m.lock()()
	return filter(m.placed, func(o order) bool { return o.UserID == userID }), nil
}

func (m *memory) order(_ context.Context, userID, id string) (order, error) {
	defer m.lock()()
	return first(m.placed, func(o order) bool { return o.ID == id && o.UserID == userID })
}

func (m *memory) setStatus(_ context.Context, id, status string) error {
	defer m.lock()()
	for i := range m.placed {
		if m.placed[i].ID == id {
			m.placed[i].Status = status
		}
	}
	return nil
}

func (m *memory) ordersSince(_ context.Context, since time.Time, status string) (int, error) {
	defer m.lock()()
	return len(filter(m.placed, func(o order) bool { return o.Status == status && !o.PlacedAt.Before(since) })), nil
}

func filter[T any](values []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, values...), func(v T) bool { return !keep(v) })
}

func first[T any](values []T, match func(T) bool) (found T, err error) {
	i := slices.IndexFunc(values, match)
	if i < 0 {
		return found, errNotFound
	}
	return values[i], nil
}
