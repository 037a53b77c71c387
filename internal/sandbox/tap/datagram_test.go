//go:build linux && (amd64 || arm64)

package tap

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// answerDNS gives every name the address 192.0.2.53.
func answerDNS(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return append([]byte("re:"), query...)
	}
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: 60},
			Body:   &dnsmessage.AResource{A: [4]byte{192, 0, 2, 53}},
		}}
	}
	return must(m.Pack())
}

// compile builds a C program and returns its path.
func compile(t *testing.T, compiler, source string) string {
	t.Helper()
	words := strings.Fields(compiler)
	need(t, words[0])
	cmd := exec.Command(words[0], append(words[1:], "-o", "app", "app.c")...)
	cmd.Dir = sourceFiles(t, "app.c", source)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(cmd.Dir, "app")
}

func TestEveryResolverWorksWithNoNetwork(t *testing.T) {
	needIsolation(t)
	need(t, "node")
	const source = `#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
int main(void) {
	struct addrinfo *found, hints = {.ai_flags = AI_ADDRCONFIG};
	int failure = getaddrinfo("db.example", "5432", &hints, &found);
	puts(failure ? gai_strerror(failure) : inet_ntoa(((struct sockaddr_in *)found->ai_addr)->sin_addr));
}`
	glibc := compile(t, "gcc", source)
	const cares = `node -e 'const dns = require("dns"); %s; dns.resolve4("db.example", (e, found) => console.log(e ? e.code : found[0]))'`
	for name, command := range map[string]string{
		"Go":               "$SELF app lookup db.example",
		"glibc":            glibc,
		"glibc over TCP":   "RES_OPTIONS=use-vc " + glibc,
		"musl":             compile(t, "musl-gcc -static", source),
		"c-ares":           fmt.Sprintf(cares, ""),
		"c-ares over IPv6": fmt.Sprintf(cares, `dns.setServers(["2001:db8::53"])`),
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, config Config) {
				config.Command = command
				r := launch(t, config)
				r.expect("192.0.2.53")
				equal(t, r.seen.sorted(), nil)
			})
		})
	}
}

func TestRepliesComeFromTheServerThatWasAsked(t *testing.T) {
	needIsolation(t)
	launchPython(t, Config{Replay: true}, `
s = socket(AF_INET, SOCK_DGRAM); s.sendto(b"a", ("192.0.2.1", 53)); print(s.recvfrom(99))
s.sendmsg([b"b", b"c"], [], 0, ("192.0.2.2", 53)); print(s.recvmsg(4, 64))
s = socket(AF_INET6, SOCK_DGRAM); s.connect(("2001:db8::1", 53)); s.send(b"d"); print(s.recvfrom(99), s.getpeername()[0])
s = socket(AF_INET6, SOCK_DGRAM); s.setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, 1); s.sendto(b"e", ("2001:db8::2", 53)); print(s.recvfrom(99))
s = socket(AF_INET6, SOCK_DGRAM); s.sendto(b"f", ("::ffff:192.0.2.3", 53)); print(s.recvfrom(99))`).expect(
		"(b're:a', ('192.0.2.1', 53))",
		"(b're:b', [], 32, ('192.0.2.2', 53))",
		"(b're:d', ('2001:db8::1', 53, 0, 0)) 2001:db8::1",
		"(b're:e', ('2001:db8::2', 53, 0, 0))",
		"(b're:f', ('::ffff:192.0.2.3', 53, 0, 0))",
	)
}

func TestAskReachesTheServerThatTheAppMeant(t *testing.T) {
	needIsolation(t)
	udp, tcp := must(net.ListenPacket("udp", "127.0.0.53:53")), must(net.Listen("tcp", "127.0.0.53:53"))
	defer udp.Close()
	defer tcp.Close()
	go func() {
		buf := make([]byte, 99)
		if n, from, err := udp.ReadFrom(buf); err == nil {
			udp.WriteTo(append([]byte("udp:"), buf[:n]...), from)
		}
		if conn, err := tcp.Accept(); err == nil {
			writeFramed(conn, append([]byte("tcp:"), must(readFramed(conn))...))
			conn.Close()
		}
	}()
	forward := func(query []byte, ask func(context.Context, []byte) ([]byte, error)) []byte {
		return must(ask(context.Background(), query))
	}
	launchPython(t, Config{Network: &world{resolve: forward}}, `
s = socket(AF_INET, SOCK_DGRAM); s.sendto(b"q", ("127.0.0.53", 53)); print(s.recv(99))
s = create_connection(("127.0.0.53", 53)); s.send(b"\0\1q"); print(s.recv(99))`).expect("b'udp:q'", `b'\x00\x05tcp:q'`)
}

func TestDatagramsLeaveOnlyWhileRecording(t *testing.T) {
	batch := compile(t, "gcc", `#define _GNU_SOURCE
#include <arpa/inet.h>
#include <stdlib.h>
int main(int n, char **args) {
	struct sockaddr_in to = {AF_INET, htons(atoi(args[1])), {htonl(INADDR_LOOPBACK)}};
	struct iovec text = {"m", 1};
	struct mmsghdr batch[2] = {{{0, 0, &text, 1}}, {{&to, sizeof to, &text, 1}}};
	int s = socket(AF_INET, SOCK_DGRAM, 0), sent = 0;
	connect(s, (struct sockaddr *)&to, sizeof to);
	while (sent < 2 && (n = sendmmsg(s, batch + sent, 2 - sent, 0)) > 0) sent += n;
	return sent != 2 || batch[1].msg_len != 1;
}`)
	inBothModes(t, func(t *testing.T, config Config) {
		udp, local := must(net.ListenPacket("udp", "127.0.0.1:0")), must(net.ListenPacket("unixgram", filepath.Join(sourceFiles(t), "s")))
		launchPython(t, config, fmt.Sprintf(`
for family, to in (AF_INET, ("127.0.0.1", %d)), (AF_UNIX, %q):
    s = socket(family, SOCK_DGRAM)
    print(s.sendto(b"t", to), s.sendmsg([b"g"], [], 0, to), s.connect(to), s.send(b"c"))
print(os.system("%s %[1]d"))`, addressOf(udp.LocalAddr()).Port(), local.LocalAddr(), batch)).expect("1 1 None 1", "1 1 None 1", "0")
		want := map[bool]string{false: "tgcmm tgc", true: " "}[config.Replay]
		equal(t, drain(udp)+" "+drain(local), want)
	})
}

func drain(conn net.PacketConn) (all string) {
	defer conn.Close()
	for buf := make([]byte, 99); ; {
		conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
		n, _, err := conn.ReadFrom(buf)
		if err != nil {
			return all
		}
		all += string(buf[:n])
	}
}

func TestReplaysShareAUDPPort(t *testing.T) {
	taken := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer taken.Close()
	port := addressOf(taken.LocalAddr()).Port()
	launchPython(t, Config{Replay: true}, fmt.Sprintf(`
s = socket(AF_INET, SOCK_DGRAM); s.bind(("127.0.0.1", %d)); print(s.getsockname()[1])`, port)).expect(fmt.Sprint(port))
}
