package derive

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"provenflow/internal/model/learned"
)

var hashes = map[learned.Relation]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New}

// hashOfSize names the hash whose digests are so many bytes long.
var hashOfSize = map[int]learned.Relation{md5.Size: "md5", sha1.Size: "sha1", sha256.Size: "sha256", sha512.Size384: "sha384", sha512.Size: "sha512"}

func sum(h hash.Hash, input string) string {
	io.WriteString(h, input)
	return string(h.Sum(nil))
}

func mac(name learned.Relation, key, input string) string {
	return sum(hmac.New(hashes[name], []byte(key)), input)
}

// digestsIn returns the bytes of each token that is as long as a digest, by the token.
func digestsIn(text string) map[string]string {
	digests := map[string]string{}
	for _, token := range tokensOf(text) {
		if raw := decoded(token); hashOfSize[len(raw)] != "" {
			digests[token] = raw
		}
	}
	return digests
}

// inputsIn lists what of a field may have been hashed.
func inputsIn(f field) []string {
	inputs := []string{f.text}
	if !f.opened {
		for _, token := range tokensOf(f.text) {
			inputs = append(inputs, keysOf(token)...)
		}
	}
	return inputs
}

// mostWork bounds the bytes that are hashed for one test in search of inputs and keys. Each hash counts leastWork more.
const mostWork, leastWork = 16 << 20, 300

func (t *Test) affords(input string) bool {
	t.work += len(input) + leastWork
	return t.work < mostWork
}

// digestsOfFields returns the field that each digest is of.
func (t *Test) digestsOfFields(name learned.Relation) map[string]field {
	sources := map[string]field{}
	for _, m := range t.Messages {
		for _, f := range t.fieldsIn(m) {
			for _, input := range inputsIn(f) {
				if !t.affords(input) {
					return sources
				}
				if digest := sum(hashes[name](), input); sources[digest].in == "" {
					sources[digest] = f
				}
			}
		}
	}
	return sources
}

// prefixes are what the usual schemes for webhooks sign before the body.
var prefixes = []string{"", "{time}.", "v0:{time}:", "{id}.{time}.", "{time}:", "{time}\n", "{time}"}

var stamp = regexp.MustCompile(`\b\d{10}(?:\d{3})?\b|^\d{4}-\d\d-\d\dT\S+$`)

// filled lists what a prefix may read, with the values in a message's headers.
func filled(prefix string, fields []field) []string {
	texts := []string{prefix}
	fill := func(placeholder string, values func(field) []string) {
		if !strings.Contains(prefix, placeholder) {
			return
		}
		var more []string
		for _, f := range fields {
			for i := 0; i < len(texts) && strings.HasPrefix(f.at, "header."); i++ {
				for _, value := range values(f) {
					more = append(more, strings.Replace(texts[i], placeholder, value, 1))
				}
			}
		}
		texts = more
	}
	fill("{time}", func(f field) []string { return stamp.FindAllString(f.text, 2) })
	fill("{id}", func(f field) []string {
		if strings.HasSuffix(strings.ToLower(f.at), "id") {
			return []string{f.text}
		}
		return nil
	})
	return texts
}

// findHMAC looks for the key and the input of a digest. The input is in the same message: its body, or the rest of a signed cookie or link.
func (t *Test) findHMAC(m Message, at field, digest string, givenKeys []field) (learned.Check, bool) {
	name, fields := hashOfSize[len(digest)], t.fieldsIn(m)
	const mostSources = 20
	sources := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.at == at.at || f.at == "body" || f.opened })
	sources = slices.Concat(slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.at != "body" }), []field{at}, sources[:min(len(sources), mostSources)])
	for _, source := range sources {
		for _, prefix := range prefixes {
			if prefix != "" && source.at != "body" {
				break
			}
			inputs := signedInputs(prefix, source, at.at, fields)
			fits := func(key string) bool {
				return slices.ContainsFunc(inputs, func(input string) bool { return t.affords(input) && signs(name, key, input, digest) })
			}
			c := at.check(learned.HMAC + name)
			if c.Of, c.Prefix, c.Key = source.String(), prefix, t.Settings.keyOf(fits); c.Key != "" {
				return c, true
			}
			if given := slices.IndexFunc(givenKeys, func(f field) bool { return fits(f.text) }); given >= 0 {
				c.Key = givenKeys[given].String()
				return c, true
			}
		}
	}
	return learned.Check{}, false
}

func signs(name learned.Relation, key, input, digest string) bool {
	return slices.ContainsFunc(keysOf(key), func(key string) bool { return mac(name, key, input) == digest })
}

// These bound the search of a field for a value with its own signature.
const longestSigned, mostRuns = 4 << 10, 8

// signedRun is a value and what may be its signature, as in a cookie.
var signedRun = regexp.MustCompile(`[\w+/=-]+[.:]?`)

// signedValues lists what stands before each separator. A random value may itself have two dashes.
func signedValues(text string) (values []string) {
	for _, run := range signedRun.FindAllString(text, 2*mostRuns) {
		if value := strings.TrimRight(run, ".:"); value != run {
			values = append(values, value)
		}
		for end := 1; end < len(run) && len(values) < 2*mostRuns; end++ {
			if strings.HasPrefix(run[end:], "--") {
				values = append(values, run[:end])
			}
		}
	}
	return values
}

// signedInputs lists what a signature at a path may cover of a source.
func signedInputs(prefix string, source field, path string, fields []field) (inputs []string) {
	if source.at != path {
		for _, start := range filled(prefix, fields) {
			inputs = append(inputs, start+source.text)
		}
		return inputs
	}
	text, err := url.PathUnescape(source.text)
	if err != nil || prefix != "" || len(text) > longestSigned {
		return nil
	}
	for _, value := range signedValues(text) {
		inputs = append(inputs, value, value[strings.IndexByte(strings.TrimRight(value, "="), '=')+1:]) // without a cookie's name
	}
	return inputs
}

// verifyDigest checks a digest or an HMAC among texts.
func (t *Test) verifyDigest(c learned.Check, m Message, texts []string) Outcome {
	hash, keyed := strings.CutPrefix(string(c.Is), learned.HMAC)
	name, keys, sources := learned.Relation(hash), t.resolve(c, c.Key), t.resolve(c, c.Of)
	digests := slices.Collect(maps.Values(digestsIn(strings.Join(texts, " "))))
	switch {
	case len(sources) == 0 || len(digests) == 0 && c.In == "":
		return Absent
	case keyed && len(keys) == 0:
		return Unknown
	}
	for _, text := range sources {
		source := field{at: strings.TrimPrefix(c.Of, m.Name+"."), text: text}
		if !keyed && slices.ContainsFunc(inputsIn(source), func(input string) bool { return slices.Contains(digests, sum(hashes[name](), input)) }) {
			return Holds
		}
		for _, input := range signedInputs(c.Prefix, source, c.At, t.fieldsIn(m)) {
			for _, key := range keys {
				if slices.ContainsFunc(digests, func(digest string) bool { return signs(name, key, input, digest) }) {
					return Holds
				}
			}
		}
	}
	return Broken
}
