package main

import (
	"fmt"
	"html"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

func (s *shop) placeOrder(w http.ResponseWriter, r *http.Request, u user) error {
	var cart struct{ Items []item }
	if err := decode(r, &cart); err != nil {
		return err
	}
	if len(cart.Items) == 0 || slices.ContainsFunc(cart.Items, func(i item) bool { return i.Quantity < 1 }) {
		return invalid("order at least one of each item")
	}
	o := order{ID: uuid.NewString(), UserID: u.ID, Status: "open", Items: cart.Items, PlacedAt: now()}
	if err := s.store.addOrder(r.Context(), &o); err != nil {
		return err
	}
	w.Header().Set("Location", "/orders/"+o.ID)
	err := reply(w, http.StatusCreated, o)
	go s.payments.audit("order.placed", o.ID)
	return err
}

func (s *shop) listOrders(w http.ResponseWriter, r *http.Request, u user) error {
	orders, err := s.store.orders(r.Context(), u.ID)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, orders)
}

func (s *shop) withOrder(next func(http.ResponseWriter, *http.Request, order) error) handler {
	return s.signedIn(func(w http.ResponseWriter, r *http.Request, u user) error {
		if uuid.Validate(r.PathValue("id")) != nil {
			return errNotFound
		}
		o, err := s.store.order(r.Context(), u.ID, r.PathValue("id"))
		if err != nil {
			return err
		}
		return next(w, r, o)
	})
}

func getOrder(w http.ResponseWriter, _ *http.Request, o order) error {
	return reply(w, http.StatusOK, o)
}

func receipt(w http.ResponseWriter, _ *http.Request, o order) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, "<h1>Receipt for order %s</h1>\n", o.ID)
	for _, i := range o.Items {
		fmt.Fprintf(w, "<p>%d × %s</p>\n", i.Quantity, html.EscapeString(i.SKU))
	}
	fmt.Fprintf(w, "<p>Total $%d.%02d, printed %s</p>\n", o.Total/100, o.Total%100, now().Format(time.RFC3339))
	return nil
}

func (s *shop) payOrder(w http.ResponseWriter, r *http.Request, o order) error {
	var payment struct{ Card string }
	if err := decode(r, &payment); err != nil {
		return err
	}
	if o.Status != "open" {
		return errWrongState
	}
	chargeID, err := s.payments.charge(o, payment.Card)
	if err != nil {
		return err
	}
	if err := s.store.setStatus(r.Context(), o.ID, "paid"); err != nil {
		return err
	}
	err = reply(w, http.StatusOK, map[string]any{"order_id": o.ID, "charge_id": chargeID, "confirmation": uuid.NewString(), "paid_at": now()})
	go s.payments.audit("order.paid", o.ID)
	return err
}

func (s *shop) cancelOrder(w http.ResponseWriter, r *http.Request, o order) error {
	if o.Status != "open" {
		return errWrongState
	}
	if err := s.store.setStatus(r.Context(), o.ID, "cancelled"); err != nil {
		return err
	}
	s.payments.releaseHold(o.ID)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// reportToday runs its three queries at once, on different connections.
func (s *shop) reportToday(w http.ResponseWriter, r *http.Request, _ user) error {
	midnight := now().Truncate(24 * time.Hour)
	var counts [3]int
	var queries errgroup.Group
	for i, status := range []string{"open", "paid", "cancelled"} {
		queries.Go(func() (err error) {
			counts[i], err = s.store.ordersSince(r.Context(), midnight, status)
			return err
		})
	}
	if err := queries.Wait(); err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]any{"day": midnight.Format(time.DateOnly), "open": counts[0], "paid": counts[1], "cancelled": counts[2]})
}
