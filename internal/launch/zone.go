package launch

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"
)

// LocalZone returns a value for TZ that gives another machine this one's time zone.
func LocalZone() string {
	if zone, set := os.LookupEnv("TZ"); set && !strings.HasSuffix(zone, "/etc/localtime") {
		return cmp.Or(zone, "UTC")
	}
	target, _ := os.Readlink("/etc/localtime")
	if _, zone, ok := strings.Cut(target, "zoneinfo/"); ok {
		return zone
	}
	_, seconds := time.Now().Zone()
	if seconds == 0 {
		return "UTC"
	}
	return fmt.Sprintf("Etc/GMT%+d", -seconds/3600)
}
