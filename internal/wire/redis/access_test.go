package redis

import (
	"bufio"
	"net"
	"slices"
	"strings"
	"testing"

	"provenflow/internal/model/tree"
	"provenflow/internal/testenv"
)

func TestUsagesAgreeWithTheServer(t *testing.T) {
	conn, err := net.Dial("tcp", testenv.Redis(t).Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	in := bufio.NewReader(conn)
	ask := func(words ...string) tree.Node {
		conn.Write(appendValue(nil, tree.Strings(words), false))
		reply, err := readValue(in)
		if err != nil || isError(reply) {
			t.Fatal(words, reply, err)
		}
		return reply
	}
	ask("AUTH", testenv.Password)
	for name, u := range usages {
		info := ask("COMMAND", "INFO", strings.ReplaceAll(name, " ", "|")).Kids[0]
		if len(info.Kids) == 0 && u.writes {
			continue // newer than this server
		}
		flags := slices.Collect(info.Kids[2].Texts())
		if scripted := strings.HasSuffix(name, "_RO"); !scripted && slices.Contains(flags, "readonly") != u.reads || slices.Contains(flags, "write") != u.writes {
			t.Errorf("%s is %+v, but its flags are %v", name, u, flags)
		}
		if last := int(info.Kids[4].Int()); u.reads && u.keys != 0 && !strings.Contains(name, " ") && last != u.keys {
			t.Errorf("the last key of %s is %d, not %d", name, last, u.keys)
		}
	}
}
