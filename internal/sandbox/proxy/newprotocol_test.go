package proxy

import (
	"bufio"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"provenflow/internal/match/secret"
	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
	"provenflow/internal/wire/protocols"
)

// toy is a whole protocol. The app sends the line "FETCH name", and the server answers with a line.
var toy = &wire.Protocol{
	Protocol: call.Protocol{
		Name: "Toy",
		Key:  func(tree.Node) string { return "FETCH" },
		WalkReply: func(w call.Walker, request, reply tree.Node) tree.Node {
			return w.Value(request.Get("fetch").Text, reply)
		},
	},
	Opens: func(first []byte) bool { return strings.HasPrefix(string(first), "FETCH ") },
	Record: func(r *wire.Recording) error {
		requests := wire.NewPipeline[tree.Node](r)
		requests.Relay(func(app *bufio.Reader) error {
			return eachLine(app, func(line string) { requests.Sent(toyRequest(line)) })
		}, func(server *bufio.Reader) error {
			return eachLine(server, func(line string) {
				if request, ok := requests.Next(); ok {
					r.Call(r.App.Arrived(), request, tree.Str(line))
				} else {
					r.Lost("the server sent a reply to no request")
				}
			})
		})
		return nil
	},
	Replay: func(r *wire.Replaying) error {
		return eachLine(r.App.In, func(line string) {
			reply, ok := r.Answer(toyRequest(line))
			if !ok {
				reply = tree.Str("ERROR no recorded answer") // the app must not take a miss for a value
			}
			fmt.Fprintln(r.App, reply.Text)
		})
	},
}

func toyRequest(line string) tree.Node {
	return tree.Obj(tree.Str(strings.TrimPrefix(line, "FETCH ")).As("fetch"))
}

func eachLine(in *bufio.Reader, use func(string)) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		use(lines.Text())
	}
	return lines.Err()
}

func TestANewProtocolNeedsOnlyItsLineInTheTable(t *testing.T) {
	defer func(table []*wire.Protocol) { protocols.Table = table }(protocols.Table)
	protocols.Table = append(slices.Clip(protocols.Table), toy)

	values := map[string]string{"FETCH city": "Bergen2", "FETCH password": "hunter2"}
	server := listen(t, func(conn net.Conn) {
		eachLine(bufio.NewReader(conn), func(line string) { fmt.Fprintln(conn, values[line]) })
	})
	app := func(password string) func(*world) {
		return func(w *world) {
			conn := w.connect(server)
			defer conn.Close()
			exchange(t, conn, "FETCH city\n", "Bergen2\n")
			exchange(t, conn, "FETCH password\n", password+"\n")
		}
	}
	r := record(t, nil, app("hunter2"))
	wantList(t, "calls", r.labels(call.Owned), r.calls[0].Destination+" FETCH", r.calls[0].Destination+" FETCH")

	finder := secret.NewFinder(protocols.All, nil)
	for _, c := range r.calls {
		finder.InCall(*c)
		*c = finder.Call(*c)
	}
	hidden, _ := finder.Found()
	if len(hidden) != 1 || strings.Contains(r.text(), "hunter2") {
		t.Fatalf("hid %v in\n%s", hidden, r.text())
	}
	r.kept(t, app(hidden[0].StandIn))
}
