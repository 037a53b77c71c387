package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"
	"github.com/xdg-go/stringprep"

	"provenflow/internal/model/tree"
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
		negotiation, err := readMessage(server.In)
		if err == nil {
			_, err = app.Write(negotiation.bytes())
		}
		if err != nil {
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
		err = logIn(server, password.text())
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

// logIn is the client's side of SCRAM. The server's verdict is left unread, for the app.
func logIn(server *wire.Stream, password string) error {
	exchange := func(body []byte) (reply string, ok bool) {
		server.Write(message{kind: 'p', body: body}.bytes())
		if nextKind(server) != 'R' {
			return "", false
		}
		m, _ := readMessage(server.In)
		return string(m.body[min(4, len(m.body)):]), true
	}
	if prepared, err := stringprep.SASLprep.Prepare(password); err == nil { // the server, too, takes any other as it is
		password = prepared
	}
	client, _ := scram.SHA256.NewClientUnprepped("", password, "") // the start-up message has named the user
	login := client.WithMinIterations(1).NewConversation()
	first, _ := login.Step("")
	challenge, ok := exchange(append(binary.BigEndian.AppendUint32(appendText(nil, "SCRAM-SHA-256"), uint32(len(first))), first...))
	if !ok {
		return nil
	}
	if parts := strings.Split(challenge, ","); len(parts) > 2 && tree.Num(strings.TrimPrefix(parts[2], "i=")).Int() > maxIterations {
		return errSCRAM
	}
	final, err := login.Step(challenge)
	if err != nil {
		return errSCRAM // the library's errors quote traffic
	}
	if verifier, ok := exchange([]byte(final)); ok {
		if _, err := login.Step(verifier); err != nil {
			return errSCRAM
		}
	}
	return nil
}
