package dns

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// shelf is both the sink and the book of look-ups.
type shelf struct {
	call.Book
	replies map[string]tree.Node
	misses  []string
}

func (s *shelf) Add(c call.Call) {
	if _, ok := s.replies[c.Key]; !ok {
		s.replies[c.Key] = c.Reply
	}
}

func (s *shelf) Plumbing(c call.Call) (tree.Node, bool) {
	reply, ok := s.replies[c.Key]
	return reply, ok
}

func (s *shelf) Answer(c call.Call) (tree.Node, bool) {
	s.misses = append(s.misses, c.Key)
	return tree.Node{}, false
}

func question(name string, kind dnsmessage.Type) []byte {
	m := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}}}
	message, _ := m.Pack()
	return message
}

// zone is a server with these names' IPv4 addresses.
func zone(addresses map[string]string) Ask {
	return func(_ context.Context, message []byte) ([]byte, error) {
		q, _ := parseQuery(message)
		reply := failed(dnsmessage.RCodeNameError)
		if ip, ok := addresses[q.name]; ok {
			reply = addressReply(netip.MustParseAddr(ip))
		}
		response, _ := q.respond(reply)
		return response, nil
	}
}

// search tries the names in turn, as a resolver does, and returns the first address with its name.
func search(r *Resolver, ask Ask, names ...string) string {
	for _, name := range names {
		if reply, _ := parseReply(r.Resolve(context.Background(), question(name, dnsmessage.TypeA), ask)); found(reply) {
			records := reply.Get("records").Kids
			ip := netip.MustParseAddr(records[len(records)-1].Get("data").Text)
			return fmt.Sprint(ip, " ", r.Names(ip)[0])
		}
	}
	return "not found"
}

func TestAnotherMachineGetsTheSameNames(t *testing.T) {
	s := &shelf{replies: map[string]tree.Node{}}
	office := Recorder(s, parseMachine("search lab.example corp.example\r\n", "192.0.2.9 files.example Files # the NAS\n"))
	search(office, zone(nil), "late.example")
	servers := zone(map[string]string{"db.corp.example": "192.0.2.1", "api.example": "192.0.2.2", "late.example": "192.0.2.3"})
	search(office, servers, "db.lab.example", "db.corp.example")
	search(office, servers, "API.example")
	search(office, servers, "late.example")
	search(office, servers, "gone.example", "gone.example.lab.example", "gone.example.corp.example")
	office.Names(netip.MustParseAddr("192.0.2.9"))
	office.Flush()

	ci := Replayer(s, parseMachine("search ci.example\n", ""), func(name string) bool { return name == "live.example" })
	onlyLive := func(ctx context.Context, message []byte) ([]byte, error) {
		if q, _ := parseQuery(message); !strings.HasPrefix(q.name, "live.example") {
			t.Errorf("asked a real server for %s", q.name)
		}
		return zone(map[string]string{"live.example": "192.0.2.7"})(ctx, message)
	}
	for asked, want := range map[string]string{
		"db.ci.example db":                     "192.0.2.1 db.corp.example",
		"db":                                   "192.0.2.1 db.corp.example",
		"api.example.ci.example api.example":   "192.0.2.2 api.example",
		"late.example":                         "192.0.2.3 late.example",
		"gone.example gone.example.ci.example": "not found",
		"files.ci.example files":               "192.0.2.9 files.example",
		"new.ci.example new":                   "198.18.0.1 new",
		"live.example.ci.example live.example": "192.0.2.7 live.example",
	} {
		if got := search(ci, onlyLive, strings.Fields(asked)...); got != want {
			t.Errorf("%s: got %s, want %s", asked, got, want)
		}
	}
	ci.Resolve(context.Background(), question("api.example", dnsmessage.TypeAAAA), onlyLive)
	ci.Resolve(context.Background(), question("_db._tcp.example", dnsmessage.TypeSRV), onlyLive)
	if !slices.Equal(s.misses, []string{"SRV _db._tcp.example"}) {
		t.Errorf("misses: %q", s.misses)
	}
}

func TestRecordsComeBackAsTheyWere(t *testing.T) {
	target := dnsmessage.MustNewName("b.example.")
	for _, body := range []dnsmessage.ResourceBody{
		&dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}}, &dnsmessage.AAAAResource{AAAA: [16]byte{10: 255, 255, 1}},
		&dnsmessage.CNAMEResource{CNAME: target}, &dnsmessage.NSResource{NS: target}, &dnsmessage.PTRResource{PTR: target},
		&dnsmessage.MXResource{Pref: 1, MX: target}, &dnsmessage.SRVResource{Priority: 1, Weight: 2, Port: 3, Target: target},
		&dnsmessage.SOAResource{NS: target, MBox: target, Serial: 4e9, Refresh: 2, Retry: 3, Expire: 4, MinTTL: 5},
		&dnsmessage.TXTResource{TXT: []string{"a b", ""}}, &dnsmessage.UnknownResource{Type: 257, Data: []byte{0, 1}},
	} {
		q, _ := parseQuery(question("a.example", dnsmessage.TypeALL))
		m := dnsmessage.Message{
			Header:    dnsmessage.Header{Response: true, RecursionAvailable: true},
			Questions: []dnsmessage.Question{q.question},
			Answers:   []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: target, Class: dnsmessage.ClassINET, TTL: 9}, Body: body}},
		}
		want, _ := m.Pack()
		reply, _ := parseReply(want)
		if got, _ := q.respond(reply); !slices.Equal(got, want) {
			t.Errorf("%#v came back as %x from %v", body, got, reply)
		}
	}
}

func TestLongAnswerIsTruncatedOnce(t *testing.T) {
	records := slices.Repeat(addressReply(netip.MustParseAddr("192.0.2.1")).Get("records").Kids, 100)
	s := &shelf{replies: map[string]tree.Node{"A many.example": tree.Obj(tree.Arr(records...).As("records"))}}
	r := Replayer(s, Machine{}, func(string) bool { return false })
	first := r.Resolve(context.Background(), question("many.example", dnsmessage.TypeA), nil)
	if _, whole := parseReply(first); whole || len(first) > plainDatagram {
		t.Errorf("%d bytes, whole: %v", len(first), whole)
	}
	if reply, whole := parseReply(r.Resolve(context.Background(), question("many.example", dnsmessage.TypeA), nil)); !whole || len(reply.Get("records").Kids) != 100 {
		t.Errorf("the second answer is %v", reply)
	}
}

func FuzzMessages(f *testing.F) {
	asked := question("a.example", dnsmessage.TypeA)
	answered, _ := zone(map[string]string{"a.example": "192.0.2.1"})(context.Background(), asked)
	f.Add(asked, answered)
	f.Fuzz(func(t *testing.T, message, response []byte) {
		s := &shelf{replies: map[string]tree.Node{}}
		ask := func(context.Context, []byte) ([]byte, error) { return response, nil }
		recorder := Recorder(s, Machine{Search: []string{"example"}})
		if got := recorder.Resolve(context.Background(), message, ask); len(response) > 0 && !slices.Equal(got, response) {
			t.Errorf("recording changed the response to %x", got)
		}
		recorder.Flush()
		Replayer(s, Machine{}, func(string) bool { return false }).Resolve(context.Background(), message, nil)
	})
}
