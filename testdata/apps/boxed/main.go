// Boxed is an app for an image that holds nothing else.
//
//	boxed PORT  serves GET /fetch?url=URL, /about, /pid and /year
//	boxed URL   is a health check
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	if strings.HasPrefix(os.Args[1], "http") {
		if _, err := http.Get(os.Args[1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	http.HandleFunc("/fetch", fetch)
	http.HandleFunc("/about", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%s %q %s\n", os.Getenv("GREETING"), os.Args[2:], time.Now().Format("MST"))
	})
	http.HandleFunc("/pid", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, os.Getpid()) })
	http.HandleFunc("/year", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, time.Now().Year()) })
	log.Fatal(http.ListenAndServe(":"+os.Args[1], nil))
}

func fetch(w http.ResponseWriter, r *http.Request) {
	response, err := http.Get(r.FormValue("url"))
	if err != nil {
		log.Print(err)
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	io.Copy(w, response.Body)
}
