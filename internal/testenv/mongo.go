package testenv

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Mongo starts an empty MongoDB that asks for a login and has TLS on offer. It is the primary
// of a replica set, so it has transactions, and it names a second member that is always down.
func Mongo(t testing.TB) *Server {
	t.Helper()
	program := Program(t, "mongod", "mongodb", CondaBin)
	s := newServer(t)
	s.URL = fmt.Sprintf("mongodb://%s:%s@%s/%s?authSource=admin", User, Password, s.Addr(), Database)
	var key string
	s.Cert, key = Certificate(t, s.Dir)
	run(t, "sh", "-c", `cd "$0" && umask 077 && cat "$1" "$2" >both.pem && echo sharedByMembers >keyfile`, s.Dir, s.Cert, key)
	s.start(t, s.Listening, program, "--dbpath", s.Dir, "--port", strconv.Itoa(s.Port), "--nounixsocket",
		"--replSet", "set", "--oplogSize", "16", "--keyFile", "keyfile", "--wiredTigerCacheSizeGB", "0.25",
		"--tlsMode", "allowTLS", "--tlsCertificateKeyFile", "both.pem", "--tlsCAFile", s.Cert, "--tlsAllowConnectionsWithoutCertificates",
		"--setParameter", "diagnosticDataCollectionEnabled=false")

	anonymous, primary := mongoAdmin(t, "mongodb://"+s.Addr()), bson.M{"_id": 0, "host": s.Addr()}
	anonymous("replSetInitiate", bson.M{"_id": "set", "members": bson.A{primary}}, nil)
	anonymous("createUser", User, bson.D{{Key: "pwd", Value: Password}, {Key: "roles", Value: bson.A{"root"}}})
	down := bson.M{"_id": 1, "host": fmt.Sprintf("127.0.0.1:%d", FreePort(t)), "votes": 0, "priority": 0}
	mongoAdmin(t, s.URL)("replSetReconfig", bson.M{"_id": "set", "version": 2, "members": bson.A{primary, down}}, bson.D{{Key: "force", Value: true}})
	return s
}

// mongoAdmin returns a function that runs a command, as soon as the server is in a state to take it.
func mongoAdmin(t testing.TB, url string) func(name string, value any, fields bson.D) {
	return func(name string, value any, fields bson.D) {
		t.Helper()
		client, err := mongo.Connect(options.Client().ApplyURI(url).SetDirect(true))
		check(t, err)
		defer client.Disconnect(t.Context())
		command := append(bson.D{{Key: name, Value: value}}, fields...)
		for deadline := time.Now().Add(startTimeout); ; time.Sleep(20 * time.Millisecond) {
			if err = client.Database("admin").RunCommand(t.Context(), command).Err(); err == nil || time.Now().After(deadline) {
				check(t, err)
				return
			}
		}
	}
}
