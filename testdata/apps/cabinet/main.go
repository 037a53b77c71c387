// Cabinet serves the files that it can reach: GET reads or lists ?name=, PUT writes it, POST appends to it and DELETE removes it.
// With ?later=DURATION it does so after its response.
//
// SKIP names a method that it only pretends to carry out, HOLD one that it never answers, and TAMPER is added to what it writes.
// It refuses to serve a file that holds $BANNED, and on SIGTERM it lists its requests in the file $JOURNAL.
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

var journal atomic.Value

func saveOnStopping(name string) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go func() {
		<-stop
		os.WriteFile(name, fmt.Append(nil, journal.Load()), 0o644)
		os.Exit(0)
	}()
}

func main() {
	journal.Store([]string{})
	if name := os.Getenv("JOURNAL"); name != "" {
		saveOnStopping(name)
	}
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		query := r.URL.Query()
		journal.Store(append(journal.Load().([]string), r.Method+os.Getenv("TAMPER")))
		work := func() error {
			return act(w, r.Method, os.ExpandEnv(query.Get("name")), string(body)+os.Getenv("TAMPER"))
		}
		if delay, err := time.ParseDuration(query.Get("later")); err == nil {
			time.AfterFunc(delay, func() { work() })
		} else if err := work(); err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusNotFound)
		}
		if os.Getenv("HOLD") == r.Method {
			fmt.Println("holding")
			select {}
		}
	})))
}

func act(w io.Writer, method, name, content string) error {
	switch method {
	case os.Getenv("SKIP"):
		return nil
	case http.MethodPut:
		staged, err := os.CreateTemp(filepath.Dir(name), ".upload-*")
		if err != nil {
			return err
		}
		_, err = staged.WriteString(content)
		return cmp.Or(err, staged.Chmod(0o644), staged.Close(), os.Rename(staged.Name(), name))
	case http.MethodPost:
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(file, content)
		return cmp.Or(err, file.Close())
	case http.MethodDelete:
		return os.Remove(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if names, err := file.Readdirnames(0); err == nil { // in the disk's order
		_, err = fmt.Fprintln(w, names)
		return err
	}
	text, err := io.ReadAll(file)
	if banned := os.Getenv("BANNED"); banned != "" && strings.Contains(string(text), banned) {
		return fmt.Errorf("%s names %s", name, banned)
	}
	w.Write(text)
	return err
}
