// Traffic sends 35 requests to an empty shop, as a browser would, and fails on an unexpected status.
// Its argument is the shop's port. If TRANSCRIPT names a folder, each response is written to a file there.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: traffic PORT")
	}
	jar, _ := cookiejar.New(nil)
	c := &client{Client: http.Client{Jar: jar, Timeout: time.Minute}, addr: "localhost:" + os.Args[1]}
	c.awaitShop()
	c.signUp()
	c.stockUp()
	c.buy()
	c.send(200, "GET", "/reports/today", "")
	c.send(204, "POST", "/logout", "")
	c.send(401, "GET", "/orders", "")
	fmt.Println(c.sent, "requests sent")
}

func (c *client) signUp() {
	const account = `{"email": "Buyer@example.com", "password": "correct horse"}`
	c.send(200, "GET", "/health", "")
	c.send(201, "POST", "/users", account)
	c.send(409, "POST", "/users", account)
	c.send(422, "POST", "/users", `{"email": "nobody", "password": "short"}`)
	c.send(401, "POST", "/login", `{"email": "buyer@example.com", "password": "wrong horse"}`)
	c.send(200, "POST", "/login", account)
	c.send(200, "GET", "/me", "")
}

func (c *client) stockUp() {
	c.send(200, "PUT", "/products/kettle", `{"name": "Kettle", "price": 3900, "stock": 5}`)
	c.send(200, "PUT", "/products/mug", `{"name": "Mug \"Crème\"", "price": 850, "stock": 40}`)
	c.send(200, "PUT", "/products/tea", `{"name": "Sencha 煎茶", "price": 1275, "stock": 12}`)
	c.send(422, "PUT", "/products/air", `{"name": "Air", "price": 0}`)
	c.send(200, "GET", "/products", "")
	c.send(200, "GET", "/products?max_price=1500", "")
	c.send(404, "GET", "/products/spoon", "")
	c.send(200, "GET", "/shipping?country=DE", "")
	c.send(200, "GET", "/shipping?country=JP", "")
	c.send(404, "GET", "/shipping?country=XX", "")
}

func (c *client) buy() {
	first := "/orders/" + c.send(201, "POST", "/orders", `{"items": [{"sku": "kettle", "quantity": 1}, {"sku": "mug", "quantity": 2}]}`)
	second := "/orders/" + c.send(201, "POST", "/orders", `{"items": [{"sku": "tea", "quantity": 3}]}`)
	c.send(409, "POST", "/orders", `{"items": [{"sku": "mug", "quantity": 1}, {"sku": "kettle", "quantity": 99}]}`)
	c.send(422, "POST", "/orders", `{"items": []}`)
	c.send(400, "POST", "/orders", `{"items": `)
	c.send(200, "GET", "/products/mug", "")
	c.send(200, "GET", first, "")
	c.send(404, "GET", "/orders/00000000-0000-4000-8000-000000000000", "")
	c.send(402, "POST", first+"/pay", `{"card": "declined"}`)
	c.send(200, "POST", first+"/pay", `{"card": "visa"}`)
	c.send(409, "POST", first+"/pay", `{"card": "visa"}`)
	c.send(200, "GET", first+"/receipt", "")
	c.send(204, "DELETE", second, "")
	c.send(409, "DELETE", first, "")
	c.send(200, "GET", "/orders", "")
}

type client struct {
	http.Client
	addr string
	sent int
}

func (c *client) awaitShop() {
	for deadline := time.Now().Add(c.Timeout); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", c.addr)
		if err == nil {
			conn.Close()
			return
		}
		if time.Now().After(deadline) {
			log.Fatal(err)
		}
	}
}

// send returns the id in the response, if it has one.
func (c *client) send(wantStatus int, method, path, body string) string {
	request, err := http.NewRequest(method, "http://"+c.addr+path, strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	c.transcribe(response, answer)
	if err != nil || response.StatusCode != wantStatus {
		log.Fatalf("%s %s: %s, want %d (%v)\n%s", method, path, response.Status, wantStatus, err, answer)
	}
	c.sent++
	var created struct{ ID string }
	json.Unmarshal(answer, &created)
	return created.ID
}

func (c *client) transcribe(response *http.Response, body []byte) {
	dir := os.Getenv("TRANSCRIPT")
	if dir == "" {
		return
	}
	var text bytes.Buffer
	fmt.Fprintln(&text, response.Request.Method, response.Request.URL.RequestURI(), response.StatusCode)
	response.Header.Write(&text)
	fmt.Fprintf(&text, "\n%s", body)
	if err := os.WriteFile(fmt.Sprintf("%s/%03d", dir, c.sent+1), text.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}
