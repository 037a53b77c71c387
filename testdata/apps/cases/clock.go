package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

func serveClock() {
	serve("POST /token", func(*http.Request) any {
		return object{"token": sign(time.Now().Add(2 * time.Second).UnixMilli())}
	})
	http.HandleFunc("GET /private", func(w http.ResponseWriter, r *http.Request) {
		claim, _, _ := strings.Cut(bearer(r), ".")
		expires, _ := strconv.ParseInt(claim, 10, 64)
		if bearer(r) != sign(expires) || time.Now().UnixMilli() > expires {
			http.Error(w, "expired", http.StatusUnauthorized)
			return
		}
		reply(w, "welcome")
	})
	serve("GET /today", func(*http.Request) any {
		today := time.Now()
		return object{"date": today.Format(time.DateOnly), "weekday": today.Weekday().String()}
	})
	serve("GET /year", func(*http.Request) any { return object{"year": time.Now().Year()} })
	serve("GET /nap", func(*http.Request) any {
		started := time.Now()
		<-time.After(50 * time.Millisecond)
		return object{"slept": time.Since(started) >= 50*time.Millisecond}
	})

	var mu sync.Mutex
	var fetched time.Time
	var cached object
	serve("GET /cached", func(*http.Request) any {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(fetched) > 500*time.Millisecond {
			cached, fetched = get("/counter"), time.Now()
		}
		return cached
	})
}

func sign(expires int64) string {
	mac := hmac.New(sha256.New, []byte("signing key"))
	fmt.Fprint(mac, expires)
	return fmt.Sprintf("%d.%x", expires, mac.Sum(nil))
}
