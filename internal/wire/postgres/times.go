package postgres

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Dates count days, and timestamps microseconds, from the start of 2000.
const (
	epoch         = 946_684_800
	secondsPerDay = 86400
)

var dateCodec = withInfinity(4, codec{
	func(v []byte) (string, bool) {
		return formatMoment(time.Unix(epoch+signed(v)*secondsPerDay, 0), "-01-02", ""), true
	},
	func(b []byte, text string) ([]byte, bool) {
		micros, days, ok := parseMoment(text)
		return appendSigned(b, days, 4), ok && micros == 0
	},
})

func timestampCodec(zone string) codec {
	return withInfinity(8, codec{
		func(v []byte) (string, bool) {
			micros := signed(v)
			return formatMoment(time.Unix(epoch+micros/1e6, micros%1e6*1000), "-01-02 15:04:05.999999", zone), true
		},
		func(b []byte, text string) ([]byte, bool) {
			micros, days, ok := parseMoment(text)
			return appendSigned(b, days*secondsPerDay*1e6+micros, 8), ok
		},
	})
}

// withInfinity adds the two values that lie beyond every date.
func withInfinity(size int, finite codec) codec {
	highest := int64(math.MaxInt64) >> (64 - 8*size)
	return codec{
		func(v []byte) (string, bool) {
			switch signed(v) {
			case highest:
				return "infinity", true
			case ^highest:
				return "-infinity", true
			}
			return finite.toText(v)
		},
		func(b []byte, text string) ([]byte, bool) {
			switch text {
			case "infinity":
				return appendSigned(b, highest, size), true
			case "-infinity":
				return appendSigned(b, ^highest, size), true
			}
			return finite.toBinary(b, text)
		},
	}
}

func formatMoment(t time.Time, afterYear, zone string) string {
	year := t.UTC().Year()
	if year < 1 {
		year, zone = 1-year, zone+" BC"
	}
	digits := strconv.Itoa(year)
	return "000"[:max(0, 4-len(digits))] + digits + t.UTC().Format(afterYear) + zone
}

// parseMoment reads an ISO date with an optional time and zone, as the days to
// that date and the microseconds from its midnight in UTC.
func parseMoment(text string) (micros, days int64, ok bool) {
	text, beforeChrist := strings.CutSuffix(text, " BC")
	date, clock := text, "00:00:00"
	if i := strings.IndexAny(text, " T"); i >= 0 {
		date, clock = text[:i], text[i+1:]
	}
	parts, ok := numbers(date, "-")
	micros, east, clockOK := parseClock(clock)
	if beforeChrist {
		parts[0] = 1 - parts[0]
	}
	midnight := time.Date(parts[0], time.Month(parts[1]), parts[2], 0, 0, 0, 0, time.UTC)
	return micros - east*1e6, (midnight.Unix() - epoch) / secondsPerDay, ok && clockOK && midnight.Day() == parts[2]
}

// parseClock reads a time of day and its zone, if any, in seconds east of UTC.
func parseClock(text string) (micros, east int64, ok bool) {
	text, zone := strings.TrimSuffix(text, "Z"), "+0"
	if i := strings.IndexAny(text, "+-"); i >= 0 {
		text, zone = text[:i], text[i:]
	}
	text, fraction, _ := strings.Cut(text, ".")
	clock, clockOK := numbers(text, ":")
	offset, zoneOK := numbers(zone[1:], ":")
	nanos, err := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	seconds := func(hms [3]int) int64 { return int64(hms[0]*3600 + hms[1]*60 + hms[2]) }
	east = seconds(offset)
	if zone[0] == '-' {
		east = -east
	}
	return seconds(clock)*1e6 + int64(nanos+500)/1000, east, clockOK && zoneOK && err == nil
}

// numbers reads up to three numbers.
func numbers(text, separator string) (parts [3]int, ok bool) {
	for i, more := 0, true; more; i++ {
		var digits string
		digits, text, more = strings.Cut(text, separator)
		n, err := strconv.Atoi(digits)
		if err != nil || i == len(parts) {
			return parts, false
		}
		parts[i] = n
	}
	return parts, true
}

var timeCodec = codec{
	func(v []byte) (string, bool) {
		micros := signed(v)
		text := fmt.Sprintf("%02d", micros/3600e6) + time.UnixMicro(micros).UTC().Format(":04:05.999999")
		return text, micros >= 0 && micros <= secondsPerDay*1e6
	},
	func(b []byte, text string) ([]byte, bool) {
		micros, _, ok := parseClock(text)
		return appendSigned(b, micros, 8), ok
	},
}

// zonedTimeCodec is for timetz, whose zone counts seconds west of UTC.
var zonedTimeCodec = codec{
	func(v []byte) (string, bool) {
		text, ok := timeCodec.toText(v[:8])
		zone := time.Unix(0, 0).In(time.FixedZone("", -int(signed(v[8:])))).Format("-07:00:00")
		return text + strings.TrimSuffix(strings.TrimSuffix(zone, ":00"), ":00"), ok
	},
	func(b []byte, text string) ([]byte, bool) {
		micros, east, ok := parseClock(text)
		return appendSigned(appendSigned(b, micros, 8), -east, 4), ok
	},
}
