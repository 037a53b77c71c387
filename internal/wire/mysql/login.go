package mysql

import (
	"errors"

	"provenflow/internal/model/tree"
)

const protocolVersion = 10

// capabilities holds MySQL's flags in its lower half, and MariaDB's own in the upper.
type capabilities uint64

const (
	capMySQL            capabilities = 1 << 0
	capFoundRows        capabilities = 1 << 1
	capDatabase         capabilities = 1 << 3
	capZlib             capabilities = 1 << 5
	capProtocol41       capabilities = 1 << 9
	capTLS              capabilities = 1 << 11
	capMultiStatements  capabilities = 1 << 16
	capPlugin           capabilities = 1 << 19
	capLongAuth         capabilities = 1 << 21
	capSessionTrack     capabilities = 1 << 23
	capDeprecateEOF     capabilities = 1 << 24
	capOptionalMetadata capabilities = 1 << 25
	capZstd             capabilities = 1 << 26
	capAttributes       capabilities = 1 << 27
	capExtendedMetadata capabilities = 1 << 35
	capCachedMetadata   capabilities = 1 << 36
)

func (c capabilities) has(anyOf capabilities) bool { return c&anyOf != 0 }

var connectRequest = tree.Obj(text("command", "connect"))

// decodeGreeting leaves out the connection's id and its scramble.
func decodeGreeting(p []byte) (tree.Node, error) {
	f := fields{rest: p}
	if f.skip(errHeader) {
		return tree.Obj(decodeError(&f)), f.err
	}
	f.take(1)
	version := f.terminated()
	f.take(4 + 8 + 1)
	caps, charset, status := f.uint(2), f.uint(1), f.uint(2)
	caps |= f.uint(2) << 16
	scramble := f.uint(1)
	f.take(6)
	if own := f.uint(4); !capabilities(caps).has(capMySQL) {
		caps |= own << 32
	}
	f.take(max(21, scramble) - 8)
	return tree.Obj(text("version", version), number("capabilities", caps), number("charset", charset),
		number("status", status), text("plugin", f.terminated())), f.err
}

// encodeGreeting offers no compression, which every driver can do without.
func encodeGreeting(greeting tree.Node, id uint32) packet {
	const scramble = "replay-accepts-login"
	caps := unsigned(greeting, "capabilities") &^ uint64(capZlib|capZstd)
	return packet{protocolVersion}.terminated(greeting.Get("version").Text).uint(uint64(id), 4).terminated(scramble[:8]).
		uint(caps, 2).uint(unsigned(greeting, "charset"), 1).uint(unsigned(greeting, "status"), 2).uint(caps>>16, 2).
		uint(uint64(len(scramble)+1), 1).uint(0, 6).uint(caps>>32, 4).terminated(scramble[8:]).terminated(greeting.Get("plugin").Text)
}

// asksForTLS recognises the short login that comes before a TLS hello.
func asksForTLS(p []byte) bool {
	f := fields{rest: p}
	return len(p) == 32 && capabilities(f.uint(4)).has(capTLS)
}

// login is what the app said of itself, without its password.
type login struct {
	caps     capabilities
	user     string
	database string
	fastAuth bool // it waits for caching_sha2_password's verdict before the OK
}

func decodeLogin(p []byte, greeting tree.Node) (login, error) {
	f := fields{rest: p}
	asked := f.uint(4)
	f.take(4 + 1 + 19)
	if own := f.uint(4); !capabilities(asked).has(capMySQL) {
		asked |= own << 32
	}
	l := login{caps: capabilities(asked & unsigned(greeting, "capabilities"))}
	if !l.caps.has(capProtocol41) || l.caps.has(capOptionalMetadata) {
		return l, errors.New("the MySQL client asks for optional metadata or a protocol older than 4.1")
	}
	l.user = f.terminated()
	var proof []byte
	if l.caps.has(capLongAuth) {
		proof = f.take(f.length())
	} else {
		proof = f.take(f.uint(1))
	}
	if l.caps.has(capDatabase) {
		l.database = f.terminated()
	}
	l.fastAuth = l.caps.has(capPlugin) && f.terminated() == "caching_sha2_password" && len(proof) > 1
	return l, f.err
}

// request holds the options that change what statements do.
func (l login) request() tree.Node {
	return tree.Obj(text("command", "login"), text("database", l.database),
		tree.Boolean(l.caps.has(capFoundRows)).As("found_rows"), tree.Boolean(l.caps.has(capMultiStatements)).As("multi_statements"))
}
