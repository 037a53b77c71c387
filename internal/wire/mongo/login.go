package mongo

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"strings"
	"sync"

	"github.com/xdg-go/stringprep"

	"provenflow/internal/model/tree"
	"provenflow/internal/wire"
)

// Every driver checks the server's SCRAM signature, which only the password can make. None is
// stored, so a replay looks among what the app was started with for the one that fits its proof.

const (
	scramSHA1   = "SCRAM-SHA-1"
	scramSHA256 = "SCRAM-SHA-256"
	iterations  = 4096 // the fewest that drivers accept
)

var (
	errMechanism = errors.New("only a SCRAM or PLAIN login can be replayed: use one, or list this destination in mock.real")
	errPassword  = errors.New("the MongoDB password is not in the app's environment or command, and a replayed login needs it: export it in any variable")

	scramHashes = map[string]func() hash.Hash{scramSHA1: sha1.New, scramSHA256: sha256.New}
	// One salt for the whole process lets both sides derive each key once.
	salts = map[string][]byte{scramSHA1: randomBytes(16), scramSHA256: randomBytes(28)}
)

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

type credential struct{ mechanism, user, password string }

// scram is the server's side of RFC 5802, on one connection.
type scram struct {
	app wire.Launch
	credential
	transcript string
}

func payloadOf(command tree.Node) string {
	var payload encoder
	content := command.Get("payload").Get("$binary")
	return content.Get("bytes").Text + string(payload.unhex(content.Get("hex").Text))
}

var nameEscapes = strings.NewReplacer("=2C", ",", "=3D", "=")

// noteLogin takes the user's name from the first command of a login, and passes over any other.
func noteLogin(app *wire.Stream, command tree.Node) {
	switch mechanism := command.Get("mechanism").Text; {
	case mechanism == "PLAIN":
		if parts := strings.Split(payloadOf(command), "\x00"); len(parts) == 3 {
			app.LoggedIn(parts[1], "")
		}
	case scramHashes[mechanism] != nil:
		_, user, _ := readClientFirst(payloadOf(command))
		app.LoggedIn(user, "")
	}
}

func readClientFirst(message string) (bare, user, nonce string) {
	_, bare, _ = strings.Cut(message, ",n=")
	user, nonce, _ = strings.Cut(bare, ",r=")
	return bare, nameEscapes.Replace(user), nonce
}

func (s *scram) login(command tree.Node) (tree.Node, error) {
	text := payloadOf(command)
	switch mechanism := command.Get("mechanism").Text; {
	case mechanism == "PLAIN":
		return saslReply("", true), nil
	case scramHashes[mechanism] != nil:
		return saslReply(s.challenge(mechanism, text), false), nil
	case mechanism != "" || s.mechanism == "":
		return tree.Node{}, errMechanism
	case text == "": // an empty last round, which older drivers expect
		return saslReply("", true), nil
	}
	signature, err := s.sign(text)
	return saslReply(signature, false), err
}

func saslReply(payload string, done bool) tree.Node {
	return tree.Obj(tree.Int(1).As("conversationId"), tree.Boolean(done).As("done"), blob(0, []byte(payload)).As("payload"), succeeded)
}

func (s *scram) challenge(mechanism, clientFirst string) string {
	bare, user, nonce := readClientFirst(clientFirst)
	s.mechanism, s.user = mechanism, user
	serverFirst := fmt.Sprintf("r=%s%s,s=%s,i=%d", nonce, rand.Text(), base64.StdEncoding.EncodeToString(salts[mechanism]), iterations)
	s.transcript = "n=" + bare + "," + serverFirst
	return serverFirst
}

func (s *scram) sign(clientFinal string) (serverFinal string, err error) {
	withoutProof, proof, _ := strings.Cut(clientFinal, ",p=")
	transcript := s.transcript + "," + withoutProof
	for s.password = range passwords(s.app) {
		if key := s.key(s.app.Cache); s.proof(key, transcript) == proof {
			s.app.Cache.Store(accepted(s.password), true)
			return "v=" + base64.StdEncoding.EncodeToString(s.mac(s.mac(key, "Server Key"), transcript)), nil
		}
	}
	return "", errPassword
}

// key derives the salted password, once for each cache. It never leaves memory.
func (c credential) key(cache *sync.Map) []byte {
	if key, ok := cache.Load(c); ok {
		return key.([]byte)
	}
	secret, _ := stringprep.SASLprep.Prepare(c.password)
	if c.mechanism == scramSHA1 {
		secret = fmt.Sprintf("%x", md5.Sum([]byte(c.user+":mongo:"+c.password)))
	}
	newHash := scramHashes[c.mechanism]
	key, _ := pbkdf2.Key(newHash, secret, salts[c.mechanism], iterations, newHash().Size())
	cache.Store(c, key)
	return key
}

func (c credential) proof(key []byte, transcript string) string {
	clientKey, stored := c.mac(key, "Client Key"), scramHashes[c.mechanism]()
	stored.Write(clientKey)
	subtle.XORBytes(clientKey, clientKey, c.mac(stored.Sum(nil), transcript))
	return base64.StdEncoding.EncodeToString(clientKey)
}

func (c credential) mac(key []byte, text string) []byte {
	mac := hmac.New(scramHashes[c.mechanism], key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
