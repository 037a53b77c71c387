// Posts is a small API on MongoDB's Go driver.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"golang.org/x/sync/errgroup"
)

type post struct {
	ID      bson.ObjectID `bson:"_id,omitempty" json:"id"`
	Key     uuid.UUID     `json:"key"`
	Rank    int           `json:"rank"`
	Likes   int64         `json:"likes"`
	Created time.Time     `json:"created"`
}

var (
	db      *mongo.Database
	posts   *mongo.Collection
	changes = make(chan string)
)

func main() {
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGO_URL")).SetTimeout(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	db = client.Database("app")
	posts = db.Collection("posts")
	ctx := context.Background()
	if _, err := posts.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.D{{Key: "rank", Value: 1}, {Key: "likes", Value: -1}}}); err != nil {
		log.Fatal(err)
	}
	stream, err := db.Collection("events").Watch(ctx, mongo.Pipeline{})
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for stream.Next(ctx) {
			changes <- stream.Current.Lookup("documentKey", "_id").ObjectID().Hex()
		}
	}()

	route("POST /posts", create)
	route("GET /posts/{id}", get)
	route("GET /posts", list)
	route("GET /first", first)
	route("GET /many", many)
	route("POST /likes", like)
	route("POST /views", view)
	route("POST /events", publish)
	route("POST /users", addUser)
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}

func route(pattern string, handle func(context.Context, *http.Request) (any, error)) {
	http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r.Context(), r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(result)
	})
}

func create(ctx context.Context, _ *http.Request) (any, error) {
	var batch []post
	for rank := range 5 {
		batch = append(batch, post{Key: uuid.New(), Rank: rank, Created: time.Now()})
	}
	return posts.InsertMany(ctx, batch)
}

func get(ctx context.Context, r *http.Request) (any, error) {
	id, err := bson.ObjectIDFromHex(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	var found post
	return &found, posts.FindOne(ctx, bson.M{"_id": id}).Decode(&found)
}

func byRank(ctx context.Context) (*mongo.Cursor, error) {
	order := bson.D{{Key: "rank", Value: 1}, {Key: "likes", Value: 1}}
	anyOrder := bson.M{"rank": bson.M{"$gte": 0, "$lt": 9}, "likes": bson.M{"$gte": 0}, "key": bson.M{"$exists": true}}
	return posts.Find(ctx, anyOrder, options.Find().SetSort(order).SetBatchSize(2))
}

func list(ctx context.Context, _ *http.Request) (any, error) {
	cursor, err := byRank(ctx)
	if err != nil {
		return nil, err
	}
	var all []post
	return &all, cursor.All(ctx, &all)
}

// first leaves its cursor unfinished, so that the driver kills it.
func first(ctx context.Context, _ *http.Request) (any, error) {
	cursor, err := byRank(ctx)
	if err != nil {
		return nil, err
	}
	return cursor.Next(ctx), cursor.Close(ctx)
}

// many spreads over the pool differently in each run.
func many(ctx context.Context, _ *http.Request) (any, error) {
	found := make([]post, 5)
	var all errgroup.Group
	for rank := range found {
		all.Go(func() error { return posts.FindOne(ctx, bson.M{"rank": rank}).Decode(&found[rank]) })
	}
	return found, all.Wait()
}

func like(outside context.Context, _ *http.Request) (any, error) {
	session, err := db.Client().StartSession()
	if err != nil {
		return nil, err
	}
	defer session.EndSession(outside)
	return session.WithTransaction(outside, func(ctx context.Context) (any, error) {
		result, err := posts.UpdateOne(ctx, bson.M{"rank": 1}, bson.M{"$inc": bson.M{"likes": 1}})
		posts.UpdateOne(ctx, bson.M{"rank": 2}, bson.M{"$set": bson.M{"liked": time.Now()}})
		return result, err
	})
}

func view(ctx context.Context, _ *http.Request) (any, error) {
	views := db.Collection("views", options.Collection().SetWriteConcern(writeconcern.Unacknowledged()))
	views.InsertOne(ctx, bson.M{"page": "home"})
	return "counted", nil
}

func publish(ctx context.Context, _ *http.Request) (any, error) {
	if _, err := db.Collection("events").InsertOne(ctx, bson.M{}); err != nil {
		return nil, err
	}
	select {
	case id := <-changes:
		return id, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func addUser(ctx context.Context, _ *http.Request) (any, error) {
	user := bson.D{{Key: "createUser", Value: "reader"}, {Key: "pwd", Value: "secret-of-reader"}, {Key: "roles", Value: bson.A{"read"}}}
	return "added", db.RunCommand(ctx, user).Err()
}
