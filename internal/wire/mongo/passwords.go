package mongo

import (
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/wire"
)

const (
	// maxGuesses bounds the keys derived for one login, at about a millisecond each.
	maxGuesses  = 1000
	maxPassword = 1024
)

var urlPassword = regexp.MustCompile(`mongodb(?:\+srv)?://[^:/@\s]*:([^/\s]+)@`)

// accepted marks, in the operation's cache, a password that has signed a login, so that it is searched for once.
type accepted string

func acceptedPasswords(cache *sync.Map) (known []string) {
	for key := range cache.Range {
		if password, ok := key.(accepted); ok {
			known = append(known, string(password))
		}
	}
	return known
}

// passwords yields what may be the app's password, the cheapest to find first: from the
// variables and the command that the user gave, and then from the app's processes.
func passwords(app wire.Launch) iter.Seq[string] {
	return func(yield func(string) bool) {
		settings := sync.OnceValue(func() []string { return slices.Concat(app.Inspect(askSettings), app.Settings) })
		seen := map[string]bool{}
		for _, source := range []func() []string{
			func() []string { return acceptedPasswords(app.Cache) },
			func() []string { return likely(app.Settings) },
			func() []string { return likely(settings()) },
			func() []string { return likely(app.Inspect(askMemory)) },
			func() []string { return values(settings()) },
		} {
			for _, password := range source() {
				if len(seen) == maxGuesses || len(password) <= maxPassword && !seen[password] && !yield(password) {
					return
				}
				seen[password] = true
			}
		}
	}
}

// likely returns the passwords in connection strings, and the values of settings that are named like one.
func likely(settings []string) (found []string) {
	var named []string
	names := sensitive.NewNames(nil)
	for _, setting := range settings {
		for _, match := range urlPassword.FindAllStringSubmatch(setting, -1) {
			// Drivers disagree on whether "+" is a space.
			asPath, _ := url.PathUnescape(match[1])
			asQuery, _ := url.QueryUnescape(match[1])
			found = append(found, asPath, asQuery)
		}
		if name, value, ok := strings.Cut(setting, "="); ok && names.Setting(name).Kind >= sensitive.Token {
			named = append(named, value)
		}
	}
	return append(found, named...)
}

// values returns what follows the "=" of each setting, and each bare argument.
func values(settings []string) (found []string) {
	for _, setting := range settings {
		found = append(found, setting[strings.IndexByte(setting, '=')+1:])
	}
	return found
}
