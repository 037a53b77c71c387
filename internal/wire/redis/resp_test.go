package redis

import (
	"bufio"
	"errors"
	"strings"
	"testing"

	"provenflow/internal/model/tree"
)

var samples = []string{
	"+OK\r\n", "-ERR no\r\n", ":-7\r\n", "$0\r\n\r\n", "$4\r\n\r\n\x00\xff\r\n", "*-1\r\n", "*0\r\n", "_\r\n", "#t\r\n", "#f\r\n",
	",1.50\r\n", "(123456789012345678901234567890\r\n", "!3\r\nERR\r\n", "=7\r\ntxt:a b\r\n", "~1\r\n:1\r\n",
	"%1\r\n+a\r\n*1\r\n_\r\n", ">2\r\n$7\r\nmessage\r\n$1\r\na\r\n", "|1\r\n+ttl\r\n:3\r\n$1\r\nv\r\n",
	"*4\r\n$4\r\nHSET\r\n$1\r\nh\r\n$1\r\na\r\n$1\r\n1\r\n", "*1\r\n$7\r\nEVALSHA\r\n", "*2\r\n$5\r\nBLPOP\r\n$3\r\nNaN\r\n",
}

func parse(text string) (tree.Node, error) {
	return readValue(bufio.NewReader(strings.NewReader(text)))
}

func TestEveryTypeComesBackAsItWas(t *testing.T) {
	for _, text := range samples {
		value, err := parse(text)
		if again := string(appendValue(nil, value, true)); err != nil || again != text {
			t.Errorf("%q became %q (%v)", text, again, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]error{
		"$999999999999\r\n": errSize, "*999999999999\r\n": errSize, strings.Repeat("*1\r\n", 200): errSize,
		"$-2\r\n": errSyntax, "$1\r\nabc\r\n": errSyntax, "?1\r\n": errSyntax, "+OK\n": errSyntax,
	} {
		if _, err := parse(text); !errors.Is(err, want) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func FuzzRESP(f *testing.F) {
	for _, text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s session
		value, err := parse(text)
		readCommands(bufio.NewReader(strings.NewReader(text)), func(c command) {
			c.blocks()
			s.affected(c)
			key(s.request(c))
			label(c.plumbing(false))
			s.advance(c, c.scrub(value))
		})
		if err != nil {
			return
		}
		s.unasked(value)
		if again, err := parse(string(appendValue(nil, value, true))); err != nil || !again.Equal(value) {
			t.Errorf("%v became %v (%v)", value, again, err)
		}
	})
}

func TestAccesses(t *testing.T) {
	for line, want := range map[string]string{
		"GET a": "reads a", "GETEX a EX 5": "writes a", "PING": "",
		"SET a 1": "writes a", "GETDEL a": "writes a", "GETSET a 1": "writes a", "PSETEX a 5 1": "writes a",
		"HSET a x 1 y 2": "writes a", "MSET a 1": "writes a", "MSET a 1 b 2": "writes a, writes b", "DEL a b": "writes a, writes b",
		"LMOVE a b LEFT RIGHT": "writes a, writes b", "RENAME a b": "writes a, writes b", "RENAME a": "writes a",
	} {
		var got []string
		for _, a := range accesses(newCommand(strings.Fields(line)).request()) {
			got = append(got, map[bool]string{false: "reads ", true: "writes "}[a.Writes]+a.Subject)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s %s, want %s", line, got, want)
		}
	}
}
