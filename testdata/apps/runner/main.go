// Runner serves GET /NAME by running the shell script NAME.sh, so that a scenario
// can put any client behind an HTTP request. With arguments it is such a client itself:
//
//	runner get URL      fetches with Go's HTTP client
//	runner lookup NAME  resolves with Go's resolver
//	runner say ADDR     reads a greeting, sends its input, and prints one more line
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
)

func main() {
	if len(os.Args) == 3 {
		clients := map[string]func(string) error{"get": get, "lookup": lookup, "say": say}
		if err := clients[os.Args[1]](os.Args[2]); err != nil {
			fmt.Println("failed")
			log.Print(err)
		}
		return
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(run)))
}

func run(w http.ResponseWriter, r *http.Request) {
	script := exec.Command("sh", path.Base(r.URL.Path)+".sh")
	script.Stderr = os.Stderr
	out, err := script.Output()
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
	}
	w.Write(out)
}

func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

func lookup(name string) error {
	addresses, err := net.LookupHost(name)
	if err == nil {
		fmt.Println(len(addresses), "addresses")
	}
	return err
}

func say(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	lines := bufio.NewReader(conn)
	greeting, _ := lines.ReadString('\n')
	io.Copy(conn, os.Stdin)
	answer, err := lines.ReadString('\n')
	fmt.Print(greeting, answer)
	return err
}
