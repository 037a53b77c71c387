package dest

import (
	"fmt"
	"strings"
	"testing"
)

func TestRealEntries(t *testing.T) {
	for entry, destination := range map[string]string{
		"127.0.0.1:80": "localhost:80", "[::1]:80": "localhost:80", " DB.example.:05432 ": "db.example:5432",
		"[2001:DB8:0::1]:1": "[2001:db8::1]:1", "unix:/run/a.sock": "unix:/run/a.sock", "unix:./a.sock": "unix:./a.sock",
		"container:redis": "", "container:registry.example:5000/team/db": "",
	} {
		if err := (Real{entry}).Check(); err != nil {
			t.Error(err)
		}
		if (Real{entry}).Has(destination) != (destination != "") || (Real{entry}).Has("localhost:81") {
			t.Errorf("%q does not match just %q", entry, destination)
		}
	}
	for _, entry := range []string{"", "db", "5432", ":5432", "db:0", "db:70000", "db:http", "http://db:80", "::1:80", "*.example:443", "container:", "container:redis:7", "unix:a"} {
		if err := (Real{"db:1", entry}).Check(); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", entry)) {
			t.Errorf("%q: %v", entry, err)
		}
	}
}
