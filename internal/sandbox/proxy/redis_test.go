package proxy

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"provenflow/internal/model/call"
	"provenflow/internal/testenv"
)

// resp encodes commands that are separated by semicolons.
func resp(commands string) string {
	var b strings.Builder
	for command := range strings.SplitSeq(commands, ";") {
		words := strings.Fields(command)
		fmt.Fprintf(&b, "*%d\r\n", len(words))
		for _, word := range words {
			fmt.Fprintf(&b, "$%d\r\n%s\r\n", len(word), word)
		}
	}
	return b.String()
}

func redisLogin(w *world, server *testenv.Server) net.Conn {
	conn := w.connect(server.Addr())
	exchange(w.t, conn, resp("AUTH "+testenv.Password), "+OK\r\n")
	return conn
}

// say sends commands, and wants replies whose lines are separated by commas.
func say(t *testing.T, conn net.Conn, commands, replies string) {
	t.Helper()
	exchange(t, conn, resp(commands), strings.ReplaceAll(replies+",", ",", "\r\n"))
}

func TestRedisMatchesMeaning(t *testing.T) {
	server := testenv.Redis(t)
	const sha, miss = "930269f31393d0be681588b6ab08dccee7d6bb67", "-ERR keploy: no recorded reply for this command" // of return(1)
	app := func(steps []string) func(*world) {
		return func(w *world) {
			conn := redisLogin(w, server)
			defer conn.Close()
			for step := range slices.Chunk(steps, 2) {
				say(w.t, conn, step[0], step[1])
			}
		}
	}
	for name, c := range map[string]struct {
		recorded, replayed []string
		miss               string
	}{
		"each GET has its own answer, and a new PING one too": {
			recorded: []string{"GET a; SET a 1; GET a", "$-1,+OK,$1,1"},
			replayed: []string{"get a; PING; SET a 1; CLIENT SETNAME n; GET a", "$-1,+PONG,+OK,+OK,$1,1"},
		},
		"fields in the order of a map": {
			recorded: []string{"HSET h a 1 b 2; MSET x 1 y 2; SADD s a b", ":2,+OK,:2"},
			replayed: []string{"HSET h b 2 a 1; MSET y 2 x 1; SADD s b a", ":2,+OK,:2"},
		},
		"values that swapped fields": {[]string{"HSET g a 1 b 2", ":2"}, []string{"HSET g a 2 b 1", ":2"}, "HSET"},
		"a list in another order":    {[]string{"RPUSH l a b", ":2"}, []string{"RPUSH l b a", ":2"}, "RPUSH"},
		"another database":           {[]string{"SELECT 2; GET a", "+OK,$-1"}, []string{"SELECT 3; GET a", "+OK,$-1"}, "GET"},
		"a transaction": {
			recorded: []string{"MULTI; INCR m; INCR m; EXEC; MULTI; GET; EXEC",
				"+OK,+QUEUED,+QUEUED,*2,:1,:2,+OK,-ERR wrong number of arguments for 'get' command,-EXECABORT Transaction discarded because of previous errors."},
		},
		"a transaction taken apart":  {[]string{"MULTI; INCR n; EXEC", "+OK,+QUEUED,*1,:1"}, []string{"INCR n", miss}, "INCR"},
		"a transaction out of order": {[]string{"MULTI; INCR o; DEL o; EXEC", "+OK,+QUEUED,+QUEUED,*2,:1,:1"}, []string{"MULTI; DEL o; INCR o; EXEC", "+OK,+QUEUED,+QUEUED," + miss}, "EXEC"},
		"a script that was not cached": {
			recorded: []string{"EVALSHA " + sha + " 0", "-NOSCRIPT No matching script. Please use EVAL.", "EVAL return(1) 0", ":1"},
			replayed: []string{"SCRIPT LOAD return(1); EVALSHA " + sha + " 0", "$40," + sha + ",:1"},
		},
		"a changed script":    {[]string{"EVAL return(2) 0", ":2"}, []string{"EVAL return(3) 0", miss}, "EVAL"},
		"a wait that ran out": {recorded: []string{"BLPOP none 0.01", "*-1"}},
		"a new wait":          {[]string{"PING", "+PONG"}, []string{"BLPOP none 0.01", miss}, "BLPOP"},
		"a pipeline larger than any buffer": {
			recorded: []string{strings.Repeat("ECHO "+strings.Repeat("x", 8000)+";", 2000) + "PING", strings.Repeat("$8000,"+strings.Repeat("x", 8000)+",", 2000) + "+PONG"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := record(t, nil, app(c.recorded))
			switch {
			case c.miss != "":
				wantList(t, "misses", r.replay(t, nil, app(c.replayed)).misses, fmt.Sprint("localhost:", server.Port, " ", c.miss))
			case c.replayed != nil:
				r.kept(t, app(c.replayed))
			default:
				r.kept(t, app(c.recorded))
			}
		})
	}
}

func TestRedisMessagesAndWorkers(t *testing.T) {
	server := testenv.Redis(t)
	app := func(w *world) {
		listener, worker, sender := redisLogin(w, server), redisLogin(w, server), redisLogin(w, server)
		defer listener.Close()
		defer worker.Close()
		defer sender.Close()
		say(t, listener, "SUBSCRIBE a b; PSUBSCRIBE c*", "*3,$9,subscribe,$1,a,:1,*3,$9,subscribe,$1,b,:2,*3,$10,psubscribe,$2,c*,:3")
		say(t, sender, "PUBLISH b 1; PUBLISH cc 2", ":1,:1")
		exchange(t, listener, "", "*3\r\n$7\r\nmessage\r\n$1\r\nb\r\n$1\r\n1\r\n*4\r\n$8\r\npmessage\r\n$2\r\nc*\r\n$2\r\ncc\r\n$1\r\n2\r\n")
		say(t, listener, "PING; UNSUBSCRIBE a b; PUNSUBSCRIBE; GET k", "*2,$4,pong,$0,,*3,$11,unsubscribe,$1,a,:2,*3,$11,unsubscribe,$1,b,:1,*3,$12,punsubscribe,$2,c*,:0,$-1")

		exchange(t, worker, resp("BLPOP jobs 0; BLPOP jobs 0; BLPOP jobs 0"), "")
		say(t, sender, "RPUSH jobs 1 2", ":2")
		exchange(t, worker, "", "*2\r\n$4\r\njobs\r\n$1\r\n1\r\n*2\r\n$4\r\njobs\r\n$1\r\n2\r\n")
	}
	record(t, nil, app).kept(t, app)
}

func TestRedisStoresNoPassword(t *testing.T) {
	server := testenv.Redis(t)
	r := record(t, nil, func(w *world) {
		conn := redisLogin(w, server)
		defer conn.Close()
		say(t, conn, "ACL SETUSER u on >hunter2 +@all; AUTH u hunter2; CONFIG SET masterauth hunter2", "+OK,+OK,+OK")
		exchange(t, conn, resp("HELLO 3 AUTH u hunter2"), "%7")
	})
	if text := r.text(); strings.Contains(text, "hunter2") || strings.Contains(text, testenv.Password) || !strings.Contains(text, "HELLO") {
		t.Error(text)
	}
}

func TestRedisPassesWhatItCannotRead(t *testing.T) {
	server := testenv.Redis(t)
	for _, step := range [][2]string{{"PING\r\n", "+PONG\r\n"}, {resp("MONITOR"), "+OK\r\n"}} {
		r := record(t, nil, func(w *world) {
			conn := redisLogin(w, server)
			defer conn.Close()
			exchange(t, conn, step[0], step[1])
			exchange(t, conn, resp("PING"), "+")
		})
		if len(r.labels(call.Lost)) == 0 {
			t.Errorf("%q: no loss", step[0])
		}
	}
}

// Counting the channels anew for each confirmation would outlast the connection's deadline.
func TestRedisConfirmsManyChannels(t *testing.T) {
	server := testenv.Redis(t)
	var channels, confirmations strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&channels, " %05d", i)
		fmt.Fprintf(&confirmations, "*3\r\n$9\r\nsubscribe\r\n$5\r\n%05d\r\n:%d\r\n", i, i+1)
	}
	app := func(w *world) {
		conn := redisLogin(w, server)
		defer conn.Close()
		exchange(t, conn, resp("SUBSCRIBE"+channels.String()), confirmations.String())
		say(t, conn, "PSUBSCRIBE a*; SSUBSCRIBE b; SUBSCRIBE 00001; UNSUBSCRIBE 00000 c",
			"*3,$10,psubscribe,$2,a*,:80001,*3,$10,ssubscribe,$1,b,:1,*3,$9,subscribe,$5,00001,:80001,"+
				"*3,$11,unsubscribe,$5,00000,:80000,*3,$11,unsubscribe,$1,c,:80000")
	}
	record(t, nil, app).kept(t, app)
}
