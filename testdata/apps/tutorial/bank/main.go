// The bank of the tutorial accepts every charge.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
)

func main() {
	listener, err := net.Listen("tcp", "localhost:8081")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("The bank is open.")
	http.HandleFunc("POST /charges", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"paid":true}`) })
	log.Fatal(http.Serve(listener, nil))
}
