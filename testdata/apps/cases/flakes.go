package main

import (
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"time"
)

func serveFlakes() {
	serve("GET /coin", func(*http.Request) any { return object{"heads": rand.IntN(2) == 0} })
	serve("GET /dice", func(*http.Request) any { return object{"roll": 1 + rand.IntN(6)} })
	serve("GET /ticket", func(*http.Request) any { return object{"number": rand.IntN(900_000_000)} })
	serve("GET /shuffled", func(*http.Request) any { return object{"letters": shuffled()} })
	serve("POST /send-shuffled", func(*http.Request) any { return post("/audit", object{"letters": shuffled()}) })
	serve("POST /send-dice", func(*http.Request) any { return post("/audit", object{"roll": 1 + rand.IntN(6)}) })
	serve("GET /race", func(*http.Request) any {
		finished := make(chan string, 2)
		for _, runner := range []string{"hare", "tortoise"} {
			go func() {
				time.Sleep(rand.N(10 * time.Millisecond))
				finished <- runner
			}()
		}
		return object{"winner": <-finished}
	})
	// A flake that a test can count on: wrong the twelfth time that any run of the app is asked.
	serve("GET /twelfth", func(*http.Request) any {
		marks, _ := os.ReadFile(os.ExpandEnv("$LASTING/asked"))
		must(0, os.WriteFile(os.ExpandEnv("$LASTING/asked"), append(marks, '.'), 0o644))
		return object{"fine": len(marks) != 11}
	})
}

func shuffled() []string {
	letters := strings.Split("abcdefghijklmnop", "")
	rand.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
	return letters
}
