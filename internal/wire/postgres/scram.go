package postgres

import (
	"bytes"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/stringprep"

	"provenflow/internal/wire"
)

// maxIterations keeps a server from holding a login for minutes. The default is 4,096.
const maxIterations = 10_000_000

var (
	errNoPassword = errors.New("the app gave no password for a PostgreSQL login over TLS: channel_binding=require and require_auth=scram-sha-256 cannot be recorded, so use channel_binding=prefer")
	errSCRAM      = errors.New("the PostgreSQL server did not follow SCRAM, or could not prove that it knows the password")
)

// loginUnbound logs in for the app if the server offers channel binding. That
// ties a login to one TLS connection, and here there are two. Hiding the offer
// is no way out, since the server notices. So the app is asked for its password,
// inside its own TLS, and the password lives only in this function.
func loginUnbound(app, server *wire.Stream) error {
	for nextKind(server) == 'v' {
		if err := forward(server, app); err != nil {
			return err
		}
	}
	if nextKind(server) != 'R' {
		return nil
	}
	offer, err := readMessage(server.In)
	if err != nil {
		return err
	}
	if !bytes.Contains(offer.body, []byte("SCRAM-SHA-256-PLUS\x00")) {
		_, err = app.Write(offer.bytes())
		return err
	}
	app.Write(message{kind: 'R', body: binary.BigEndian.AppendUint32(nil, pgproto3.AuthTypeCleartextPassword)}.bytes())
	password, err := readMessage(app.In)
	if err != nil || password.kind != 'p' {
		err = errNoPassword
	} else {
		err = scram(server, password.text())
	}
	if err != nil {
		app.Close()
		server.Close()
	}
	return err
}

// nextKind waits for a message, and is 0 if none comes.
func nextKind(s *wire.Stream) byte {
	if next, err := s.In.Peek(1); err == nil {
		return next[0]
	}
	return 0
}

func forward(from, to *wire.Stream) error {
	m, err := readMessage(from.In)
	if err == nil {
		_, err = to.Write(m.bytes())
	}
	return err
}

// scram is the client's side of RFC 5802. The server's verdict is left unread, for the app.
func scram(server *wire.Stream, password string) error {
	exchange := func(body []byte) (reply string, ok bool) {
		server.Write(message{kind: 'p', body: body}.bytes())
		if nextKind(server) != 'R' {
			return "", false
		}
		m, _ := readMessage(server.In)
		return string(m.body[min(4, len(m.body)):]), true
	}
	nonce := rand.Text()
	first := "n=,r=" + nonce
	challenge, ok := exchange(append(binary.BigEndian.AppendUint32(appendText(nil, "SCRAM-SHA-256"), uint32(len(first)+3)), "n,,"+first...))
	if !ok {
		return nil
	}
	parts := strings.Split(challenge, ",")
	if len(parts) < 3 || !strings.HasPrefix(parts[0], "r="+nonce) {
		return errSCRAM
	}
	salt, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(parts[1], "s="))
	iterations, _ := strconv.Atoi(strings.TrimPrefix(parts[2], "i="))
	if err != nil || iterations < 1 || iterations > maxIterations {
		return errSCRAM
	}
	if prepared, err := stringprep.SASLprep.Prepare(password); err == nil { // the server, too, takes any other as it is
		password = prepared
	}
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	if err != nil {
		return errSCRAM
	}
	final := "c=biws," + parts[0]
	transcript := first + "," + challenge + "," + final
	proof := sign(salted, "Client Key")
	stored := sha256.Sum256(proof)
	subtle.XORBytes(proof, proof, sign(stored[:], transcript))
	verifier, ok := exchange([]byte(final + ",p=" + base64.StdEncoding.EncodeToString(proof)))
	if ok && verifier != "v="+base64.StdEncoding.EncodeToString(sign(sign(salted, "Server Key"), transcript)) {
		return errSCRAM
	}
	return nil
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
