// The customer of the tutorial sends the shop three requests, and prints the responses.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
)

func main() {
	const shop = "http://localhost:8080"
	show(http.Get(shop + "/menu"))
	show(http.Post(shop+"/orders", "application/json", strings.NewReader(`{"cups":2}`)))
	show(http.Get(shop + "/lucky"))
}

func show(response *http.Response, err error) {
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	fmt.Println(response.Request.Method, response.Request.URL.Path, strings.TrimSpace(string(body)))
}
