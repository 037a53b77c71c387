package derive

import (
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math/big"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/scrypt"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
)

// passwordHashes are the formats that carry their own salt and cost. Each has a pattern, and checks a password against its groups.
var passwordHashes = []struct {
	pattern *regexp.Regexp
	fits    func(groups []string, password string) bool
}{
	{regexp.MustCompile(`(\$wp|bcrypt_sha256\$)?(\$2[aby]\$(?:0\d|1[0-5])\$[./\w]{53})`), func(g []string, password string) bool {
		switch g[1] {
		case "$wp":
			password = base64.StdEncoding.EncodeToString([]byte(mac("sha384", "wp-sha384", strings.TrimSpace(password))))
		case "bcrypt_sha256$":
			password = hex.EncodeToString([]byte(sum(sha256.New(), password)))
		}
		const longest = 72
		return bcrypt.CompareHashAndPassword([]byte(g[2]), []byte(password[:min(len(password), longest)])) == nil
	}},
	// Django's and Werkzeug's.
	{regexp.MustCompile(`pbkdf2[_:](sha1|sha256|sha512)[$:](\d{1,7})\$([^$\s]+)\$([[:alnum:]+/]{20,200})`), func(g []string, password string) bool {
		return fitsPBKDF2(g[1], g[2], g[3], decoded(g[4]), password)
	}},
	// Passlib's.
	{regexp.MustCompile(`\$pbkdf2-(sha1|sha256|sha512)\$(\d{1,7})\$([\w./+]+)\$([\w./+]{20,200})`), func(g []string, password string) bool {
		return fitsPBKDF2(g[1], g[2], fromBase64(g[3]), fromBase64(g[4]), password)
	}},
	{regexp.MustCompile(`\$argon2(id|i)\$v=19\$((?:[mtp]=\d{1,7},?){3})\$([\w+/]+)\$([\w+/]{20,200})`), func(g []string, password string) bool {
		costs, _ := url.ParseQuery(strings.ReplaceAll(g[2], ",", "&"))
		memory, passes, lanes, want := number(costs.Get("m")), number(costs.Get("t")), number(costs.Get("p")), fromBase64(g[4])
		derive := map[string]func(password, salt []byte, passes, memory uint32, lanes uint8, size uint32) []byte{"id": argon2.IDKey, "i": argon2.Key}[g[1]]
		return want != "" && passes > 0 && lanes > 0 && lanes < 256 && memory<<10 <= mostMemory && passes*memory<<10 <= 8*mostMemory &&
			string(derive([]byte(password), []byte(fromBase64(g[3])), uint32(passes), uint32(memory), uint8(lanes), uint32(len(want)))) == want
	}},
	// Werkzeug's, and then Django's.
	{regexp.MustCompile(`scrypt:(\d{1,7}):(\d\d?):(\d\d?)\$([^$\s]+)\$([[:xdigit:]]{32,200})`), func(g []string, password string) bool {
		return fitsScrypt(g[1], g[2], g[3], g[4], decoded(g[5]), password)
	}},
	{regexp.MustCompile(`scrypt\$(\d{1,7})\$([^$\s]+)\$(\d\d?)\$(\d\d?)\$([[:alnum:]+/]{20,200})`), func(g []string, password string) bool {
		return fitsScrypt(g[1], g[3], g[4], g[2], decoded(g[5]), password)
	}},
	// That of phpass, which WordPress and phpBB use.
	{regexp.MustCompile(`\$[PH]\$([5-9A-I])([./[:alnum:]]{8})([./[:alnum:]]{22})`), func(g []string, password string) bool {
		const digits = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digest := md5.Sum([]byte(g[2] + password))
		for range 1 << strings.Index(digits, g[1]) {
			digest = md5.Sum(append(digest[:], password...))
		}
		slices.Reverse(digest[:]) // it is written from the lowest bits up
		bits := new(big.Int).SetBytes(digest[:])
		for _, digit := range []byte(g[3]) {
			if digits[bits.Uint64()%64] != digit {
				return false
			}
			bits.Rsh(bits, 6)
		}
		return true
	}},
}

// mostMemory bounds what one hash may take.
const mostMemory = 512 << 20

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// fromBase64 also reads Passlib's, which has a dot for the plus.
func fromBase64(text string) string {
	data, _ := base64.RawStdEncoding.DecodeString(strings.ReplaceAll(text, ".", "+"))
	return string(data)
}

func fitsPBKDF2(hash, rounds, salt, want, password string) bool {
	got, err := pbkdf2.Key(hashes[learned.Relation(hash)], password, []byte(salt), number(rounds), len(want))
	return err == nil && string(got) == want
}

func fitsScrypt(n, r, p, salt, want, password string) bool {
	if want == "" || 128*number(n)*number(r) > mostMemory || number(r) == 0 || number(p) == 0 {
		return false
	}
	got, err := scrypt.Key([]byte(password), []byte(salt), number(n), number(r), number(p), len(want))
	return err == nil && string(got) == want
}

func passwordHashesIn(text string) (found []string) {
	for _, format := range passwordHashes {
		if strings.Contains(text, "$") {
			found = append(found, format.pattern.FindAllString(text, -1)...)
		}
	}
	return found
}

// isHashOf remembers its answers, which are slow on purpose.
func (t *Test) isHashOf(hash, password string) bool {
	pair := [2]string{hash, password}
	if fits, tried := t.passwords[pair]; tried {
		return fits
	}
	if t.passwords == nil {
		t.passwords = map[[2]string]bool{}
	}
	for _, format := range passwordHashes {
		groups := format.pattern.FindStringSubmatch(hash)
		t.passwords[pair] = t.passwords[pair] || groups != nil && format.fits(groups, password)
	}
	return t.passwords[pair]
}

// passwordFields lists a few that are named as passwords, with a new one before an old one.
func passwordFields(fields []field) []field {
	const most = 4
	names := sensitive.NewNames(nil)
	fields = slices.DeleteFunc(slices.Clone(fields), func(f field) bool {
		kind := names.Field(f.name())
		return f.opened || kind.Kind < sensitive.Password && kind.Shape == nil
	})
	isOld := func(f field) int { return len(oldPassword.FindString(f.name())) }
	slices.SortStableFunc(fields, func(a, b field) int { return isOld(a) - isOld(b) })
	return fields[:min(len(fields), most)]
}

var oldPassword = regexp.MustCompile(`(?i)old|current`)

func (t *Test) verifyPassword(c learned.Check, texts []string) Outcome {
	passwords := t.resolve(c, c.Of)
	if len(passwords) == 0 {
		return Absent
	}
	for _, hash := range passwordHashesIn(strings.Join(texts, " ")) {
		if slices.ContainsFunc(passwords, func(password string) bool { return t.isHashOf(hash, password) }) {
			return Holds
		}
	}
	return Broken
}
