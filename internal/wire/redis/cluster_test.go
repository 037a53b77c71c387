package redis

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// In these replies, + stands for a bulk string and its length.
func TestClusterNodes(t *testing.T) {
	const shard = "+slots\n*2\n:0\n:9\n+nodes\n*1\n"
	const node = "+id\n+f0\n+port\n:7000\n+ip\n+10.0.0.1\n+endpoint\n+db.test\n"
	for _, c := range []struct{ command, reply, want string }{
		{"CLUSTER SLOTS", "*1\n*4\n:0\n:9\n*3\n+127.0.0.1\n:7000\n+f0\n*3\n$-1\n:7001\n+f1\n", "localhost:7000 seed.test:7001"},
		{"CLUSTER NODES", "$42\nf0 ::1:7000@17000 master\x00f1 :7001@1 slave\x00\n", "localhost:7000 seed.test:7001"},
		{"CLUSTER SHARDS", "*1\n*4\n" + shard + "*8\n" + node, "db.test:7000"},
		{"CLUSTER SHARDS", "*1\n%2\n" + shard + "%4\n" + node, "db.test:7000"},
		{"CLUSTER SLOTS", "-ERR no cluster\n", ""},
	} {
		bulk := regexp.MustCompile(`\+.*`).ReplaceAllStringFunc(c.reply, func(s string) string { return fmt.Sprintf("$%d\n%s", len(s)-1, s[1:]) })
		reply, err := parse(strings.NewReplacer("\n", "\r\n", "\x00", "\n").Replace(bulk))
		if got := strings.Join(clusterNodes(command{name: c.command}, reply, "seed.test:6379"), " "); err != nil || got != c.want {
			t.Errorf("%s lists %q (%v), want %q", reply, got, err, c.want)
		}
	}
}
