package derive

import (
	"cmp"
	"crypto/md5"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

// Settings are the app's variables, flags and the entries of its config files.
type Settings struct {
	all   []setting
	named map[string]bool // by the set's checks
}

type setting struct {
	name, whole string
	values      []string // the whole, and each credential in it
	secret      bool     // by its name or its looks
}

// NewSettings reads NAME=value pairs, those from files first. checks are all of the set's.
func NewSettings(pairs []string, checks []learned.Check) *Settings {
	s, names := &Settings{named: map[string]bool{}}, sensitive.NewNames(nil)
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if value == "" || !plainName.MatchString(name) || sensitive.IsPathOrSwitch(value) {
			continue
		}
		one := setting{name: name, whole: value, secret: names.Setting(name).Kind > sensitive.Plain}
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			one.values, one.secret = []string{value, cmp.Or(password, address.User.Username())}, one.secret || address.User != nil
			one.values = append(one.values, strings.FieldsFunc(address.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) })...)
		} else {
			one.values = append(strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ':' }), value, strings.ReplaceAll(value, `\n`, "\n"))
			for _, part := range partsOf(field{text: value}) {
				one.values = append(one.values, part.text)
			}
		}
		one.values = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(one.values))), func(value string) bool { return value == "" })
		one.secret = one.secret || slices.ContainsFunc(one.values, sensitive.LooksLikeKey)
		s.all = append(s.all, one)
	}
	for _, c := range checks {
		for name := range strings.FieldsSeq(c.Key) {
			s.named[strings.TrimPrefix(name, "$")] = true
		}
	}
	return s
}

var (
	plainName = regexp.MustCompile(`^[\w.-]{1,100}$`)
	notLetter = regexp.MustCompile(`[^a-z0-9]+`)
)

// overrides reports whether a variable takes the place of a file's entry, as APP_MAIL__KEY may of mail.key.
func overrides(variable, entry string) bool {
	letters := func(name string) string { return notLetter.ReplaceAllString(strings.ToLower(name), "") }
	return variable == entry || strings.Contains(entry, ".") && variable == strings.ToUpper(variable) && strings.HasSuffix(letters(variable), letters(entry))
}

// valuesOf returns what the settings in a check's Key hold now.
func (s *Settings) valuesOf(key string) (values []string) {
	for name := range strings.FieldsSeq(key) {
		for _, one := range s.all {
			if overrides(one.name, strings.TrimPrefix(name, "$")) {
				values = append(values, one.values...)
			}
		}
	}
	return values
}

// inUse returns the value of the last setting that a check's Key names, which an app takes before the others.
func (s *Settings) inUse(key string) (value string, found bool) {
	for _, one := range slices.Backward(s.all) {
		if slices.ContainsFunc(strings.Fields(key), func(name string) bool { return overrides(one.name, name[1:]) }) {
			return one.whole, true
		}
	}
	return "", false
}

// keyOf names, as a check's Key, the secret settings with a value that fits. It is empty if there is none.
func (s *Settings) keyOf(fits func(value string) bool) string {
	var names []string
	for _, one := range s.all {
		if one.secret && slices.ContainsFunc(one.values, fits) {
			names = append(names, "$"+one.name)
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
}

// isSpare reports whether a value is that of a setting which no check names, as CI's dummy for a default is.
func (s *Settings) isSpare(value string) bool {
	held := false
	for _, one := range s.all {
		if slices.Contains(one.values, value) {
			if held = true; s.named[one.name] {
				return false
			}
		}
	}
	return held
}

// keysOf lists the bytes that a setting may stand for.
func keysOf(value string) []string {
	keys := []string{value}
	if raw := decoded(strings.TrimPrefix(strings.TrimPrefix(value, "whsec_"), "base64:")); len(raw) >= md5.Size {
		keys = append(keys, raw)
	}
	return keys
}
