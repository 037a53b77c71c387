package launch

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"provenflow/internal/host/env"
)

// localZone returns a value for TZ that gives another machine the time zone that an app has in e.
func localZone(e env.Env) string {
	if zone, set := e.Lookup("TZ"); set && !strings.HasSuffix(zone, "/etc/localtime") {
		return cmp.Or(zone, "UTC")
	}
	target, _ := os.Readlink("/etc/localtime")
	if _, zone, ok := strings.Cut(target, "zoneinfo/"); ok {
		return zone
	}
	// /etc/localtime is a copy, whose name Debian keeps in a file that may be out of date.
	_, seconds := time.Now().Zone()
	name, _ := os.ReadFile("/etc/timezone")
	if zone, err := time.LoadLocation(strings.TrimSpace(string(name))); err == nil {
		if _, named := time.Now().In(zone).Zone(); named == seconds {
			return zone.String()
		}
	}
	if seconds == 0 {
		return "UTC"
	}
	return fmt.Sprintf("Etc/GMT%+d", -seconds/3600)
}
