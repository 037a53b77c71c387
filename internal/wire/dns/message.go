package dns

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"provenflow/internal/model/tree"
)

// plainDatagram is the longest answer that a client takes unless it says otherwise.
const plainDatagram = 512

type query struct {
	header     dnsmessage.Header
	question   dnsmessage.Question
	name, kind string
	room       int // for the response
}

func parseQuery(message []byte) (query, bool) {
	var m dnsmessage.Message
	if m.Unpack(message) != nil || len(m.Questions) != 1 || m.Response || m.OpCode != 0 {
		return query{}, false
	}
	asked := m.Questions[0]
	q := query{m.Header, asked, plainName(asked.Name.String()), typeName(asked.Type), plainDatagram}
	for _, extra := range m.Additionals {
		if extra.Header.Type == dnsmessage.TypeOPT {
			q.room = max(q.room, int(extra.Header.Class))
		}
	}
	return q, true
}

func typeName(t dnsmessage.Type) string { return strings.TrimPrefix(t.String(), "Type") }

var otherFamily = map[string]string{"A": "AAAA", "AAAA": "A"}

func isAddress(kind string) bool { return otherFamily[kind] != "" }

func addressType(ip netip.Addr) string {
	if ip.Is4() {
		return "A"
	}
	return "AAAA"
}

func addressReply(ip netip.Addr) tree.Node {
	return tree.Obj(tree.Arr(tree.Obj(tree.Str(addressType(ip)).As("type"), tree.Str(ip.String()).As("data"))).As("records"))
}

func failed(code dnsmessage.RCode) tree.Node { return tree.Obj(tree.Int(int64(code)).As("rcode")) }

func found(reply tree.Node) bool { return len(reply.Get("records").Kids) > 0 }

// parseReply keeps a response's answers. whole is false if it was cut short or is unreadable.
func parseReply(response []byte) (reply tree.Node, whole bool) {
	var p dnsmessage.Parser
	header, err := p.Start(response)
	if err != nil {
		return reply, false
	}
	question, _ := p.Question()
	p.SkipAllQuestions()
	answers, err := p.AllAnswers()
	if header.RCode != dnsmessage.RCodeSuccess {
		return failed(header.RCode), true
	}
	var records []tree.Node
	for _, answer := range answers {
		owner := tree.Str(answer.Header.Name.String())
		if strings.EqualFold(owner.Text, question.Name.String()) {
			owner = tree.Node{} // so that the record answers for any spelling of the name
		}
		records = append(records, tree.Obj(owner.As("name"), tree.Str(typeName(answer.Header.Type)).As("type"),
			tree.Int(int64(answer.Header.TTL)).As("ttl"), recordData(answer.Body).As("data")))
	}
	return tree.Obj(tree.Arr(records...).OmitEmpty().As("records")), err == nil && !header.Truncated
}

// recordData writes a record much as a zone file does.
func recordData(body dnsmessage.ResourceBody) tree.Node {
	words := func(parts ...any) tree.Node { return tree.Str(strings.TrimSpace(fmt.Sprintln(parts...))) }
	switch b := body.(type) {
	case *dnsmessage.AResource:
		return words(netip.AddrFrom4(b.A))
	case *dnsmessage.AAAAResource:
		return words(netip.AddrFrom16(b.AAAA))
	case *dnsmessage.CNAMEResource:
		return words(b.CNAME)
	case *dnsmessage.NSResource:
		return words(b.NS)
	case *dnsmessage.PTRResource:
		return words(b.PTR)
	case *dnsmessage.MXResource:
		return words(b.Pref, b.MX)
	case *dnsmessage.SRVResource:
		return words(b.Priority, b.Weight, b.Port, b.Target)
	case *dnsmessage.SOAResource:
		return words(b.NS, b.MBox, b.Serial, b.Refresh, b.Retry, b.Expire, b.MinTTL)
	case *dnsmessage.TXTResource:
		return tree.Strings(b.TXT)
	case *dnsmessage.UnknownResource:
		return words(hex.EncodeToString(b.Data))
	}
	return tree.Node{}
}

// recordBody undoes recordData. It returns nil for a record that it cannot make.
func recordBody(kind string, data tree.Node) dnsmessage.ResourceBody {
	words := append(strings.Fields(data.Text), make([]string, 7)...)
	name := func(i int) dnsmessage.Name {
		n, _ := dnsmessage.NewName(words[i])
		return n
	}
	long := func(i int) uint32 { return uint32(tree.Num(words[i]).Int()) }
	short := func(i int) uint16 { return uint16(long(i)) }
	ip, _ := netip.ParseAddr(data.Text)
	switch {
	case kind == "A" && ip.Is4():
		return &dnsmessage.AResource{A: ip.As4()}
	case kind == "AAAA" && ip.Is6():
		return &dnsmessage.AAAAResource{AAAA: ip.As16()}
	case kind == "CNAME":
		return &dnsmessage.CNAMEResource{CNAME: name(0)}
	case kind == "NS":
		return &dnsmessage.NSResource{NS: name(0)}
	case kind == "PTR":
		return &dnsmessage.PTRResource{PTR: name(0)}
	case kind == "MX":
		return &dnsmessage.MXResource{Pref: short(0), MX: name(1)}
	case kind == "SRV":
		return &dnsmessage.SRVResource{Priority: short(0), Weight: short(1), Port: short(2), Target: name(3)}
	case kind == "SOA":
		return &dnsmessage.SOAResource{NS: name(0), MBox: name(1), Serial: long(2), Refresh: long(3), Retry: long(4), Expire: long(5), MinTTL: long(6)}
	case kind == "TXT":
		text := &dnsmessage.TXTResource{}
		for _, part := range data.Kids {
			text.TXT = append(text.TXT, part.Text)
		}
		return text
	}
	number, badType := strconv.ParseUint(kind, 10, 16)
	raw, badData := hex.DecodeString(data.Text)
	if badType != nil || badData != nil {
		return nil
	}
	return &dnsmessage.UnknownResource{Type: dnsmessage.Type(number), Data: raw}
}

func (q query) respond(reply tree.Node) (response []byte, truncated bool) {
	m := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: q.header.ID, Response: true, RecursionDesired: q.header.RecursionDesired, RecursionAvailable: true,
			RCode: dnsmessage.RCode(reply.Get("rcode").Int() & 15),
		},
		Questions: []dnsmessage.Question{q.question},
	}
	for _, record := range reply.Get("records").Kids {
		header := dnsmessage.ResourceHeader{Name: q.question.Name, Class: dnsmessage.ClassINET, TTL: uint32(record.Get("ttl").Int())}
		if owner := record.Get("name"); owner.Exists() {
			header.Name, _ = dnsmessage.NewName(owner.Text)
		}
		if body := recordBody(record.Get("type").Text, record.Get("data")); body != nil {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: body})
		}
	}
	response, err := m.Pack()
	if err != nil {
		m.RCode, m.Answers = dnsmessage.RCodeServerFailure, nil
		response, _ = m.Pack()
	}
	for len(response) > q.room && len(m.Answers) > 0 {
		m.Truncated, m.Answers = true, m.Answers[:len(m.Answers)*q.room/len(response)]
		response, _ = m.Pack()
	}
	return response, m.Truncated
}
