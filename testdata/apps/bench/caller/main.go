// Caller makes one call for each request, in the protocol that a URL's scheme names.
//
//	caller                   serves GET /item/N on $PORT, calling $DEPENDENCY
//	caller serve [CERT KEY]  is that dependency, for http, https and grpc
//	caller ask COUNT         waits for the app, and sends it COUNT requests
package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	_ "github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
)

func main() {
	dependency := must(url.Parse(os.Getenv("DEPENDENCY")))
	switch args := os.Args[1:]; {
	case len(args) == 0:
		call := connect(dependency)
		call("0")
		log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), items(call)))
	case args[0] == "ask":
		ask(must(strconv.Atoi(args[1])))
	case dependency.Scheme == "grpc":
		server := grpc.NewServer()
		pb.RegisterTestServiceServer(server, echo{})
		log.Fatal(server.Serve(must(net.Listen("tcp", dependency.Host))))
	case dependency.Scheme == "https":
		log.Fatal(http.ListenAndServeTLS(dependency.Host, args[1], args[2], items(strconv.Quote)))
	default:
		log.Fatal(http.ListenAndServe(dependency.Host, items(strconv.Quote)))
	}
}

func items(find func(n string) string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /item/{n}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"item":%q}`, find(r.PathValue("n")))
	})
	return mux
}

func connect(to *url.URL) (call func(n string) string) {
	ctx := context.Background()
	switch to.Scheme {
	case "grpc":
		client := pb.NewTestServiceClient(must(grpc.NewClient(to.Host, grpc.WithTransportCredentials(insecure.NewCredentials()))))
		return func(n string) string {
			return string(must(client.UnaryCall(ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: []byte("item " + n)}})).Payload.Body)
		}
	case "mysql":
		db := must(sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s", to.User, to.Host, to.Path)))
		query := must(db.Prepare("SELECT CONCAT('item ', ?)"))
		return func(n string) (name string) {
			err := query.QueryRow(n).Scan(&name)
			return must(name, err)
		}
	case "redis":
		client := redis.NewClient(must(redis.ParseURL(to.String())))
		return func(n string) string { return fmt.Sprint(must(client.Incr(ctx, "item:"+n).Result())) }
	case "mongodb":
		collection := must(mongo.Connect(options.Client().ApplyURI(to.String()).SetDirect(true))).Database("app").Collection("items")
		return func(n string) string {
			var found []bson.M
			err := must(collection.Find(ctx, bson.M{"_id": n})).All(ctx, &found)
			return fmt.Sprint(must(found, err))
		}
	case "memcached":
		client := memcache.New(to.Host)
		client.Timeout = time.Minute
		return func(n string) string { return must(n, client.Set(&memcache.Item{Key: "item:" + n, Value: []byte(n)})) }
	}
	return func(n string) string { return body(must(http.Get(to.String() + "/item/" + n))) }
}

func ask(count int) {
	deadline := time.Now().Add(time.Minute)
	for n := 1; n <= count; n++ {
		address := fmt.Sprintf("http://127.0.0.1:%s/item/%d", os.Getenv("PORT"), n)
		response, err := http.Get(address)
		for ; err != nil && n == 1 && time.Now().Before(deadline); response, err = http.Get(address) {
			time.Sleep(time.Millisecond)
		}
		body(must(response, err))
	}
}

func body(response *http.Response) string {
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatal(response.Status)
	}
	return string(must(io.ReadAll(response.Body)))
}

type echo struct {
	pb.UnimplementedTestServiceServer
}

func (echo) UnaryCall(_ context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Payload: r.Payload}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
