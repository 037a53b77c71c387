package derive

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"net/url"
	"slices"
	"strings"
	"testing"

	"provenflow/internal/model/learned"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

const key, otherKey, token = "vN4tQ8zLx2Rb7KmW5cYd", "Jp3sD9fHq6Ue1TgZ8aXo", "c41f07d29be853a6f1d0b7e4295c83aa"

var (
	toHex    = func(raw string) string { return hex.EncodeToString([]byte(raw)) }
	toBase64 = func(raw string) string { return base64.StdEncoding.EncodeToString([]byte(raw)) }
	toURL    = func(raw string) string { return base64.RawURLEncoding.EncodeToString([]byte(raw)) }
)

func object(pairs ...string) tree.Node {
	var fields []tree.Node
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, tree.Str(pair[1]).As(pair[0]))
	}
	return tree.Obj(fields...)
}

// sent is a call with a body and headers, all of which the recording has masked.
func sent(body string, headers ...string) Message {
	header := object(headers...).As("header")
	masked := header.Map(func(int, tree.Node) tree.Node { return tree.Str(sensitive.Masked) })
	return Message{Name: "mock-2", Live: object("body", body).With(header), Recorded: object("body", "{}").With(masked)}
}

func signedJWT(key string) string {
	signed := toURL(`{"alg":"HS256"}`) + "." + toURL(`{"sub":"ann"}`)
	return signed + "." + toURL(mac("sha256", key, signed))
}

func testOf(m Message, settings ...string) *Test {
	return &Test{Machine: "here", Settings: NewSettings(settings, []learned.Check{{Key: "$PAY_KEY"}}), Messages: []Message{
		{Name: learned.Request, Live: object("body", "name=ann&user%5Bpassword%5D=Blue-Kettle-42")},
		{Name: "mock-1.reply", Live: object("body", `{"secret":"`+otherKey+`"}`)},
		m,
	}}
}

// Each case makes its call from a key, rightly or wrongly. It must hold with CI's key too.
func TestRelations(t *testing.T) {
	either := func(right bool, a, b string) string { return map[bool]string{true: a, false: b}[right] }
	for _, c := range []struct {
		want learned.Check
		call func(key string, right bool) Message
	}{
		{learned.Check{At: "body.digest", Is: "sha256", Of: "mock-2.body.link"}, func(_ string, right bool) Message {
			return sent(`{"link":"/reset/` + token + `","digest":"` + toHex(sum(sha256.New(), either(right, token, "x"))) + `"}`)
		}},
		{learned.Check{At: "header.Signature", Is: "hmac-sha1", Of: "mock-2.body", Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent("paid", "Signature", "sha1="+toHex(mac("sha1", key, either(right, "paid", "{}"))))
		}},
		{learned.Check{At: "header.Signature", Is: "hmac-sha256", Of: "mock-2.body", Key: "$APP_SECRET", Prefix: "{time}."}, func(key string, right bool) Message {
			return sent("paid", "Signature", "t=1800000000,v1="+toHex(mac("sha256", key, either(right, "1800000000.", "")+"paid")))
		}},
		{learned.Check{At: "header.Signature", Is: "hmac-sha256", Of: "mock-2.body", Key: "mock-1.reply.body.secret"}, func(key string, right bool) Message {
			return sent("paid", "Signature", toBase64(mac("sha256", either(right, otherKey, key), "paid")))
		}},
		{learned.Check{At: "body", Is: "hmac-sha256", Of: "mock-2.body", Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent("sid=s%3A" + token + "." + url.QueryEscape(strings.TrimRight(toBase64(mac("sha256", either(right, key, "cat"), token)), "=")) + "; Path=/")
		}},
		{learned.Check{At: "body", Is: "hmac-sha256", Of: "mock-2.body", Key: "$APP_SECRET"}, func(key string, right bool) Message {
			const id = "QvPQ44cZqm1SMO--pMIgqdUvb4OfhaCm"
			return sent("sid=s%3A" + id + "." + toURL(mac("sha256", key, either(right, id, token))))
		}},
		{learned.Check{At: "body", Is: "hmac-sha1", Of: "mock-2.body", Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent("sid=" + token + "--" + toHex(mac("sha1", key, either(right, token, "x"))))
		}},
		{learned.Check{At: "body.token", Is: learned.SignedJWT, Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent(`{"token":"` + signedJWT(either(right, key, "another")) + `"}`)
		}},
		{learned.Check{At: "body.token", Is: learned.Unverified}, func(_ string, right bool) Message {
			return sent(`{"token":"` + signedJWT(either(right, "in the code", "undefined")) + `"}`)
		}},
		{learned.Check{At: "header.Authorization", Is: learned.Setting, Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent("", "Authorization", "Bearer "+either(right, key, "pay-1"))
		}},
		{learned.Check{At: "header.Authorization.password", Is: learned.Setting, Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent("", "Authorization", "Basic "+toBase64(":"+either(right, key, "pay-1")))
		}},
		{learned.Check{At: "header.Authorization.Credential", Is: learned.Setting, Key: "$APP_SECRET"}, func(key string, right bool) Message {
			return sent("", "Authorization", "AWS4-HMAC-SHA256 Credential="+either(right, key, "pay-1")+"/20270105/eu/s3/aws4_request")
		}},
		{learned.Check{At: "header.Authorization.oauth_token", Is: learned.Copy, Of: "mock-1.reply.body.secret"}, func(key string, right bool) Message {
			return sent("", "Authorization", `OAuth oauth_nonce="`+key+`", oauth_token="`+either(right, otherKey, token)+`"`)
		}},
		{learned.Check{At: "header.X-Api-Key", Is: learned.Constant, Digest: learned.ShortDigest("header.X-Api-Key", "opensesame")}, func(key string, right bool) Message {
			return sent("", "X-Api-Key", either(right, "opensesame", "pay-1"))
		}},
	} {
		c.want.In = "mock-2"
		if got, _ := testOf(c.call(key, true), "APP_SECRET="+key).Propose(); !slices.Equal(got, []learned.Check{c.want}) {
			t.Errorf("proposed %+v, want %+v", got, c.want)
		}
		for _, right := range []bool{true, false} {
			if got := testOf(c.call("ci-dummy", right), "APP_SECRET=ci-dummy", "PAY_KEY=pay-1").Verify(c.want); (got == Broken) == right || got == Absent {
				t.Errorf("%+v: outcome %d when right is %v", c.want, got, right)
			}
		}
	}
}

func TestWhatCIMayChange(t *testing.T) {
	constant := learned.Check{In: "mock-2", At: "header.Key", Is: learned.Constant, Digest: "0000"}
	setting, elsewhere := learned.Check{In: "mock-2", At: "header.Key", Is: learned.Setting, Key: "$mail.key"}, constant
	elsewhere.On = "there"
	for _, c := range []struct {
		name    string
		check   learned.Check
		setting []string
		want    Outcome
	}{
		{"a variable over a file's entry", setting, []string{"mail.key=old", "APP_MAIL__KEY=dummy"}, Holds},
		{"another variable", setting, []string{"mail.key=old", "MAPS_KEY=dummy"}, Broken},
		{"no setting", setting, nil, Unknown},
		{"a variable over a default", constant, []string{"MAIL_KEY=dummy"}, Holds},
		{"another check's variable", constant, []string{"PAY_KEY=dummy"}, Broken},
		{"a key from an unknown place", elsewhere, nil, Unknown},
	} {
		if got := testOf(sent("", "Key", "dummy"), c.setting...).Verify(c.check); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

// PHP, phpass, Django, Werkzeug, Passlib and Python's hashlib made these.
var madeHashes = []string{
	"$P$B7igTb3VmGIFnsm3CZNYeY8dEdmAlU0",
	"$2y$04$bECcrRbSo6Eq/BdV7T8G/e53uMZfaGr622NdSK6Ex3l.ysh83FanO",
	"$wp$2y$04$C1ADpaqHezRAYwQTpHMuyegK/DxCbAoboiHORBCch54s74lyGtEk.",
	"bcrypt_sha256$$2y$04$SfAx9zfLpU0OmcrpBuyCcej39NMMJXEZe4t1rx0HJlAlw8JqCBBb6",
	"$argon2id$v=19$m=64,t=1,p=1$a21SNkVEaWFOYWFRQVhIVQ$v53N2mEa9auORMxIBf0S4C59QLWHrUmczfzZansSAVs",
	"$argon2i$v=19$m=64,t=1,p=1$Q2JITlBoVERXNUdkR1FKbg$+3fmgsLN6UIMe19bhpGPkG5+8pa7G9oe/pIDB4JHhBk",
	"pbkdf2_sha256$100$w7Rk2Xp9Lq4T$gqHoTuxHI5qXv+VdQK838xpcJW4Yp9q+7456vyfs4Xo=",
	"pbkdf2_sha1$100$w7Rk2Xp9Lq4T$19dPMyXLYucrUX1zLGTFA8hPm08=",
	"pbkdf2:sha256:100$6AoA7BfTmEXddeSb$60f66a2b281422e7880055481b9ed199b5c9637282c5a65fbaa5bacebc3dd430",
	"$pbkdf2-sha256$100$NybkPMe4l/Jey7n3fs/53w$ZPn18i0ZPO6JRhzcFyx752OFHBhw7eChSDAZ8X2eIAY",
	"scrypt:1024:8:1$prCBs0Ks3t86kVMN$4e371e85b70541082daa39d0e82222b83fa9f66b62299fdbdd36f7e0c338fa14d408833fd49ee6a4f3f7e6aebe30ece3640a21290fd39c96a227351eaef22ba9",
	"scrypt$16$w7Rk2Xp9Lq4T$8$1$cz7LUOVbOfK8JqE8VVelUqvgqg+tcuIJyqfRRZ+PG9E0Oxbo5IZwlXI9KyTtrHPPU57iXtk0SitJIJBnbINFIw==",
}

func TestPasswordHashes(t *testing.T) {
	want := learned.Check{In: "mock-2", At: "body", Is: learned.Password, Of: "request.body.user[password]"}
	for _, hash := range madeHashes {
		test := testOf(sent("INSERT INTO users VALUES ('ann', '" + hash + "')"))
		if got, _ := test.Propose(); !slices.Equal(got, []learned.Check{want}) || test.Verify(want) != Holds {
			t.Errorf("%s: proposed %+v", hash, got)
		}
		if test.isHashOf(hash, "ann") {
			t.Errorf("%s fits another password", hash)
		}
	}
}

func TestJWTsWithKeyPairs(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(nil, 1024)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), nil)
	edKey := ed25519.NewKeyFromSeed([]byte(token))
	signed := func(algorithm string) (text string, digest []byte) {
		text = toURL(`{"alg":"`+algorithm+`"}`) + "." + toURL(`{"sub":"ann"}`)
		return text, []byte(sum(sha256.New(), text))
	}
	rs, digest := signed("RS256")
	signature, _ := rsa.SignPKCS1v15(nil, rsaKey, crypto.SHA256, digest)
	es, digest := signed("ES256")
	r, s, _ := ecdsa.Sign(rand.Reader, ecKey, digest)
	ed, _ := signed("EdDSA")
	tokens := []string{rs + "." + toURL(string(signature)), es + "." + toURL(string(r.FillBytes(make([]byte, 32)))+string(s.FillBytes(make([]byte, 32)))), ed + "." + toURL(string(ed25519.Sign(edKey, []byte(ed))))}
	for i, key := range []crypto.Signer{rsaKey, ecKey, edKey} {
		private, _ := x509.MarshalPKCS8PrivateKey(key)
		public, _ := x509.MarshalPKIXPublicKey(key.Public())
		for j, token := range tokens {
			for _, der := range [][]byte{private, public} {
				if got := parseJWT(token).signedWith(string(pem.EncodeToMemory(&pem.Block{Type: "KEY", Bytes: der}))); got != (i == j) {
					t.Errorf("token %d with key %d: %v", j, i, got)
				}
			}
		}
	}
}

func TestResigning(t *testing.T) {
	request := func(token string) tree.Node { return tree.Obj(object("Authorization", "Bearer "+token).As("header")) }
	never := func(string) bool { return false }
	checks := Resignable(request(signedJWT(key)), NewSettings([]string{"JWT_SECRET=" + key}, nil), never)
	if len(checks) != 1 || Resignable(request(signedJWT("forged")), NewSettings([]string{"JWT_SECRET=" + key}, nil), never) != nil {
		t.Fatalf("want a check for the valid token alone, got %v", checks)
	}
	standIn := signedJWT("stand-in")
	if recorded, live := Resign(checks[0], request(standIn), NewSettings([]string{"JWT_SECRET=file", "JWT_SECRET=ci"}, nil)); recorded != standIn || live != signedJWT("ci") {
		t.Errorf("got %q for %q", live, recorded)
	}
}

func TestRefusesStandIn(t *testing.T) {
	const generated = "generated"
	message := func(name, field, real, stored string) Message {
		if header, ok := strings.CutPrefix(field, "header."); ok {
			return Message{Name: name, Live: tree.Obj(object(header, real).As("header")), Recorded: tree.Obj(object(header, stored).As("header"))}
		}
		return Message{Name: name, Live: object(field, real), Recorded: object(field, stored)}
	}
	right, wrong := message("request", "password", "Blue-Kettle-42", "x"), message("request", "password", "Wrong-Guess-17", "x")
	bearer := message("request", "header.Authorization", "Bearer "+signedJWT(key), "Bearer x")
	for _, c := range []struct {
		name          string
		messages      []Message
		refused, want bool
	}{
		{"the right password", []Message{right, message("mock-1.reply", "hash", madeHashes[1], "x")}, false, true},
		{"a wrong password", []Message{wrong, message("mock-1.reply", "hash", madeHashes[1], "x")}, true, false},
		{"a hash that the recording made", []Message{right, message("mock-1.reply", "hash", madeHashes[1], generated)}, true, false},
		{"a hash in another format", []Message{wrong, message("mock-1.reply", "hash", token, "x")}, true, true},
		{"a signed token", []Message{bearer}, true, true},
		{"one that is accepted", []Message{bearer}, false, false},
		{"one that another service refuses", []Message{bearer, message("mock-1", "token", signedJWT(key), "x")}, true, false},
		{"one that the app issued", []Message{message("request", "header.Authorization", "Bearer "+signedJWT(key), generated)}, true, false},
		{"an opaque token", []Message{message("request", "header.Authorization", "Bearer "+token, "Bearer x")}, true, false},
		{"an old cookie beside a new one", []Message{message("request", "header.Cookie", "a=1; sid=user7."+token, generated+"; x")}, true, true},
	} {
		test := Test{Messages: c.messages}
		if got := test.RefusesStandIn(c.refused, func(stored string) bool { return strings.Contains(stored, generated) }); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

// What is proposed must hold in the round that proposed it, whatever the app sends.
func FuzzProposals(f *testing.F) {
	f.Add(`{"token":"`+signedJWT(key)+`"}`, `OAuth a="b", signature="`+token+`"`)
	f.Add(madeHashes[4], "Basic "+toBase64("ann:"+key))
	f.Add("eyJ9.eyJ9.AAAAAAAAAAAAAAAA", toHex(mac("md5", key, "x")))
	f.Fuzz(func(t *testing.T, body, credential string) {
		test := testOf(sent(body, "Authorization", credential), "APP_SECRET="+key)
		checks, _ := test.Propose()
		for _, c := range checks {
			if err := c.Validate(); err != nil || test.Verify(c) == Broken {
				t.Errorf("%+v does not hold: %v", c, err)
			}
		}
	})
}
