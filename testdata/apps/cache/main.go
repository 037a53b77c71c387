// Cache keeps notes in Redis (go-redis, RESP3) and counters in memcached (gomemcache).
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

var ctx = context.Background()

func route(pattern string, handle func(id string) (any, error)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r.PathValue("id"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(result)
	})
}

func main() {
	if url := os.Getenv("REDIS_URL"); url != "" {
		options, err := redis.ParseURL(url)
		if err != nil {
			log.Fatal(err)
		}
		notes(redis.NewClient(options))
	}
	counters(memcache.New(os.Getenv("MEMCACHED_ADDR")))
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func notes(db *redis.Client) {
	route("POST /notes", func(string) (any, error) {
		id := uuid.NewString()
		_, err := db.TxPipelined(ctx, func(tx redis.Pipeliner) error {
			tx.HSet(ctx, "note:"+id, map[string]any{"id": id, "at": time.Now().UTC().Format(time.RFC3339Nano), "a": 1, "b": 2, "c": 3})
			return tx.Incr(ctx, "notes").Err()
		})
		return map[string]string{"id": id}, err
	})
	route("GET /notes/{id}", func(id string) (any, error) { return db.HGetAll(ctx, "note:"+id).Result() })
	route("POST /visits", func(string) (any, error) {
		db.Expire(ctx, "visits", time.Hour)
		return redis.NewScript(`return redis.call("INCR", KEYS[1])`).Run(ctx, db, []string{"visits"}).Result()
	})
	route("GET /many", func(string) (any, error) {
		return inParallel(func(key string) (any, error) { return db.IncrBy(ctx, key, int64(key[0])).Result() })
	})

	news := db.Subscribe(ctx, "news")
	if _, err := news.Receive(ctx); err != nil {
		log.Fatal(err)
	}
	heard := news.Channel()
	go func() {
		for {
			if job, err := db.BRPop(ctx, time.Second, "jobs").Result(); err == nil {
				db.Publish(ctx, "news", "done "+job[1])
			}
		}
	}()
	route("POST /jobs", func(string) (any, error) {
		if err := db.LPush(ctx, "jobs", uuid.NewString()).Err(); err != nil {
			return nil, err
		}
		return map[string]string{"news": (<-heard).Payload}, nil
	})
}

func counters(cache *memcache.Client) {
	cache.Timeout = 10 * time.Second
	route("POST /counters", func(string) (any, error) {
		return inParallel(func(key string) (any, error) {
			cache.Add(&memcache.Item{Key: key, Value: []byte("0")})
			return cache.Increment(key, uint64(key[0]))
		})
	})
	route("PUT /fresh", func(string) (any, error) {
		return "stored", cache.Set(&memcache.Item{Key: uuid.NewString(), Value: []byte("1")})
	})
}

// inParallel makes pools open and close connections in no fixed order.
func inParallel(each func(key string) (any, error)) ([]any, error) {
	keys := strings.Split("abcdefgh", "")
	results := make([]any, len(keys))
	var group errgroup.Group
	for i, key := range keys {
		group.Go(func() (err error) {
			results[i], err = each(key)
			return err
		})
	}
	return results, group.Wait()
}
