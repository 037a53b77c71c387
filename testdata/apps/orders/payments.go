package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"

	"github.com/google/uuid"
)

// payments is the client of the service in payments/.
type payments struct{ url string }

func (p payments) charge(o order, card string) (string, error) {
	var charge struct{ ID string }
	err := p.call("POST", "/charges", map[string]any{"order_id": o.ID, "amount": o.Total, "currency": currency, "card": card}, &charge)
	return charge.ID, err
}

func (p payments) shippingRate(country string) (int, error) {
	var rate struct{ Cents int }
	err := p.call("GET", "/rates?speed=standard&country="+url.QueryEscape(country), nil, &rate)
	return rate.Cents, err
}

func (p payments) mail(to, template string) {
	p.tell("POST", "/mail", map[string]string{"to": to, "template": template})
}

func (p payments) releaseHold(orderID string) {
	p.tell("DELETE", "/holds/"+orderID, nil)
}

func (p payments) audit(event, subject string) {
	p.tell("POST", "/audit", map[string]any{"event": event, "subject": subject, "at": now()})
}

// tell makes a call whose failure must not fail the request.
func (p payments) tell(method, path string, body any) {
	if err := p.call(method, path, body, new(struct{})); err != nil {
		log.Print(err)
	}
}

func (p payments) call(method, path string, body, result any) error {
	var encoded bytes.Buffer
	if body != nil {
		json.NewEncoder(&encoded).Encode(body)
	}
	request, err := http.NewRequest(method, p.url+path, &encoded)
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", uuid.NewString())
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(response.Body).Decode(result)
	case http.StatusPaymentRequired:
		return errDeclined
	case http.StatusNotFound:
		return errNotFound
	}
	return fmt.Errorf("%s %s: %s", method, path, response.Status)
}
