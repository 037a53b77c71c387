package main

import (
	"cmp"
	"net/http"
	"strconv"
)

func (s *shop) listProducts(w http.ResponseWriter, r *http.Request) error {
	maxPrice, err := strconv.Atoi(cmp.Or(r.FormValue("max_price"), "1000000"))
	if err != nil {
		return invalid("max_price must be a number of cents")
	}
	products, err := s.store.products(r.Context(), maxPrice)
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "max-age=60")
	return reply(w, http.StatusOK, products)
}

func (s *shop) getProduct(w http.ResponseWriter, r *http.Request) error {
	p, err := s.store.product(r.Context(), r.PathValue("sku"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, p)
}

func (s *shop) putProduct(w http.ResponseWriter, r *http.Request, _ user) error {
	p := product{SKU: r.PathValue("sku")}
	if err := decode(r, &p); err != nil {
		return err
	}
	if p.Price <= 0 {
		return invalid("the price must be above zero")
	}
	if err := s.store.putProduct(r.Context(), p); err != nil {
		return err
	}
	return reply(w, http.StatusOK, p)
}

func (s *shop) quoteShipping(w http.ResponseWriter, r *http.Request) error {
	const handling = 150
	rate, err := s.payments.shippingRate(r.FormValue("country"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]any{"price": rate + handling, "currency": currency, "quoted_at": now()})
}
