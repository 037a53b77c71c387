package mongo

import (
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxGuesses bounds the keys derived for one login, at about a millisecond each.
	maxGuesses  = 1000
	maxPassword = 1024
)

var (
	urlPassword = regexp.MustCompile(`mongodb(?:\+srv)?://[^:/@\s]*:([^/\s]+)@`)
	secretName  = regexp.MustCompile(`(?i)^[^=]*(pass|pwd|secret)[^=]*=`)
)

// passwords yields what may be the app's password, from the variables and arguments of
// this process, which the app inherits, and then of the processes that it started.
func passwords() iter.Seq[string] {
	return func(yield func(string) bool) {
		own := slices.Concat(os.Environ(), os.Args)
		for _, password := range likely(own) {
			if !yield(password) {
				return
			}
		}
		settings := append(descendantSettings(strconv.Itoa(os.Getpid())), own...)
		seen := map[string]bool{}
		for _, password := range append(likely(settings), values(settings)...) {
			if len(seen) == maxGuesses || len(password) <= maxPassword && !seen[password] && !yield(password) {
				return
			}
			seen[password] = true
		}
	}
}

// likely returns the passwords in connection strings, and the values of settings that are named like one.
func likely(settings []string) (found []string) {
	var named []string
	for _, setting := range settings {
		for _, match := range urlPassword.FindAllStringSubmatch(setting, -1) {
			// Drivers disagree on whether "+" is a space.
			asPath, _ := url.PathUnescape(match[1])
			asQuery, _ := url.QueryUnescape(match[1])
			found = append(found, asPath, asQuery)
		}
		if prefix := secretName.FindString(setting); prefix != "" {
			named = append(named, setting[len(prefix):])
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

// descendantSettings finds what a shell, make or npm added on the way to the app.
func descendantSettings(pid string) (settings []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			for _, file := range []string{"environ", "cmdline"} {
				text, _ := os.ReadFile(filepath.Join("/proc", child, file))
				settings = append(settings, strings.Split(string(text), "\x00")...)
			}
			settings = append(settings, descendantSettings(child)...)
		}
	}
	return settings
}
