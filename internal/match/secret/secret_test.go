package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"provenflow/internal/model/call"
	"provenflow/internal/model/protobuf"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

// starring hides with stars, so that a table can say what goes.
func starring(fields ...string) *Finder {
	return NewCensor(protocols.All, &sensitive.Fields{Secret: fields}, nil).finder
}

// marked gives a text with «secrets» as it is sent, and as it should be kept.
func marked(text string) (sent, kept string) {
	for i, part := range strings.Split(strings.ReplaceAll(text, "»", "«"), "«") {
		if sent += part; i%2 == 1 {
			part = strings.Repeat("*", len(part))
		}
		kept += part
	}
	return sent, kept
}

func TestRequests(t *testing.T) {
	for _, c := range []struct{ header, text string }{
		{"", `{"user": "admin", "password": "«admin»", "token_type": "Bearer", "password_required": true, "nextPageToken": "CiAKGjBpNDd2Nmp2"}`},
		{"", `{"password": «1234», "qty": 1234, "max_token": 4096, "secret": null}`},
		{"", `{"pwd": "«swordfish»", "again": "swordfish tacos", "swordfish": 1, "same": "«swordfish»"}`},
		{"", `{"payload": "{\"apiKey\":\"«abc123»\"}", "token": ["«one11»", "«two22»"]}`},
		{"", `{"signature": "Best regards", "key": "user_profile_settings", "ssn": "«078-05-1120»"}`},
		{"", `user%5Bpassword%5D=«hunter2»&page_token=Zq8vT3kLm9Xw&key=«Zq8vT3kLm9Xw2Rb5»`},
		{"", `<login><user>ann</user><ns:Password>«hunter2»</ns:Password></login>`},
		{"", "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\n«hunter2»\r\n--b--"},
		{"", `see postgres://ann:«hunter2»@db/app and task-0123456789abcdefghij`},
		{"", `use sk_` + `live_«4eC39HqLyjWDarjtT1zdp7dc» or eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.«dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk»`},
		{"", `{"pem": "-----BEGIN PRIVATE` + ` KEY-----\n«MC4CAQAwBQYDK2VwBCIEIJ1h»\n«sZ3v/Vpg==»\n-----END PRIVATE KEY-----"}`},
		{"", `{"password": "$2a$10$«N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWy»"}`},
		{"", `postgres://ann:«hun/ter2»@db/app http://localhost:8080/v1/u1@example.test`},
		{"", `app:«hunter2»@tcp(db:3306)/app`},
		{"", `/services/T0001/B0001/«Zq8vT3kLm9Xw2Rb59fK2xQ7L» /api/webhooks/1234567890/«9fK2xQ7Lm4Zp8Rt1Vb6NZq8vT3kLm9Xw» /services/Team/Billing/outstandinginvoicesbymonth`},
		{"", `/bot123456789:«AAq8vT3kLm9Xw2Rb59fK2xQ7Lm4Zp8Rt1Vb»/sendMessage`},
		{"", `<wsse:Password Type="a#Text">«hunter2»</wsse:Password><pw><![CDATA[«hunter3»]]></pw><p class="password">Enter</p>`},
		{"", "{\"password\":\n  \"«hunter2»\"}"},
		{"", "db:\n  password: «hunter2»\n  secret: is what we keep\n  token:\n    lifetime: 3600\n"},
		{"", `[{"Name": "/prod/db/password", "Type": "SecureString", "Value": "«hunter2»"}, {"name": "token"}, {"name": "city", "value": "Bergen2"}]`},
		{"", `{"AccountKey": "«Zq8vT3kLm9Xw2Rb5»", "clientKey": "acme-inc", "tokens": ["«9fK2xQ7Lm4Zp8Rt1»", "teapot"]}`},
		{"", `{"sellToken": "0x6B175474E89094C44Da98b954EedeAC495271d0F"}`},
		{"", `{"token": {"value": "«abc123»", "type": "refresh", "user_id": "Zq8vT3kLm9Xw2Rb5", "n": [1, true]}, "value": "hello1", "live": "Zq8vT3kLm9Xw2Rb6"}`},
		{"", `{"apiKeys": {"live": "«Zq8vT3kLm9Xw2Rb5»", "eu": [{"a": "«9fK2xQ7Lm4Zp8Rt1»", "id": "7fQ2mZx9LpW4cT8v"}], "plan": "premium2"}}`},
		{"", `{"password": {"old": «1234», "new": "«hunter2»", "format": "strong"}, "secrets": [{"name": "db_password", "value": "«hunter3»"}]}`},
		{"", `{"ssn": {"area": "«078»", "type": "new"}, "token": {kind: 1, password: '«hunter2»'}}`},
		{"", `{"password": "«admin»", "session": {"role": "admin"}, "key": "admin"}`},
		{"", `token[value]=«abc123»&token[scope]=read12`},
		{"", `[{"key": "«Zq8vT3kLm9Xw2Rb5»"}, {"key": "uploads/9fK2xQ7Lm4Zp8Rt1"}, {"key": "9fK2xQ7Lm4Zp8Rt1.png"}, {"key": "password", "value": "«hunter2»"}]`},
		{"", `{"keys": [{"kty": "RSA", "n": "Zq8vT3kLm9Xw2Rb5"}]}`},
		{"", `{"passwordRepeat": "«one11»", "password2": "«two22»", "new_password_confirm_2": "«three3»", "secretValue": "«four4»", "API_KEY_PROD": "«five5»"}`},
		{"", `{"password_hint": "my cat", "tokenValue": "12.50", "token0": "0x6B175474E89094C44Da98b954EedeAC495271d0F", "passValue": "yes1"}`},
		{"", `/callback?code=«4/0AX4XfWh9fK2xQ7Lm4Zp8Rt1»&code_verifier=«dBjftJeZ4CVP-mB92K27uhbUJU1p1r»&client_assertion=«abc123»`},
		{"", `[{"code": "«3f9a1c7e5b2d8046a1c9»"}, {"code": "ERR_INVALID_ARGUMENT_2"}, {"code": "SAVE20"}]`},
		{"", `user=ann&password=«hun;ter#2'x»&next=1`},
		{"", `Server=db;Password=«hunter2»;Database=shop;Pwd=«hunter3»;`},
		{"", `https://«3f9a1c7e5b2d8046a1c9»@o1.ingest.example/42 ssh://deployment-user@host`},
		{"", `pbkdf2_sha256$600000$«Zq8vT3kLm9Xw2Rb5»$«9fK2xQ7Lm4Zp8Rt1Vb6N» scrypt:32768:8:1$«7fQ2mZx9LpW4cT8v»$«3f9a1c7e5b2d8046a1c9»`},
		{"", "1: {\n  1: {\"password\"}\n  2: {\"«hunter2»\"}\n}\n1: {\n  1: {\"pwd\"}\n  2: {\n    3: {\"«hunter3»\"}\n  }\n}\n2: {\"hello1\"}\n"},
		{"", `3: {"{\"password\":\"«hunter2»\"}"}`},
		{"", `<a><password><value>«hunter2»</value><hint>cat12</hint></password><value>hello1</value><pwd value="«hunter3»"/><b>Zq8vT3kLm9Xw2Rb5</b></a>`},
		{"", `<Credentials><UserId>7fQ2mZx9LpW4cT8v</UserId><br/><Live><A>«Zq8vT3kLm9Xw2Rb5»</A></Live></Credentials><A>9fK2xQ7Lm4Zp8Rt1</A>`},
		{"", `<property name="apiKey" value="«abc123»"/><entry key='password'>«hunter2»</entry><input value="«abc124»" name="_token"><p name="city">Bergen2</p>`},
		{"", `<member><name>password</name> <value><string>«hunter2»</string></value></member><name>token</name><city>Bergen2</city><value>hello1</value>`},
		{"", "password:\n  new: «hunter2» # soon\n\n  old: '«hunter3»'\n  hint: cat12\nnew: hello1\ndb: {user: ann12, password: «hunter4»}\npwd: «hun,ter5»"},
		{"", "secrets:\r\n  eu:\r\n    live: \"«Zq8vT3kLm9Xw2Rb5»\"\r\ntokens:\r\n- «9fK2xQ7Lm4Zp8Rt1»\r\nids:\r\n- 7fQ2mZx9LpW4cT8v\r\n"},
		{"", "api_key: >-\n  «abc123»\nenv:\n  - name: DB_PASSWORD\n    value: «hunter2»\n  - name: CITY\n    value: Bergen2\n  - password: «hunter3»\n    value: hello1\n"},
		{"", "db:\n  password: ${DB_PASSWORD}\ntype Login {\n  password: String!\n}\n"},
		{"", `{"variables": {"p": "«hunter2»", "e": "ann12"}, "query": "mutation($p: String!) {\n login(\n email: $e\n password: $p\n) }"}`},
		{"", `{"query": "mutation($password: String!) {\n login(\n password: $password\n) }", "variables": {"password": "«hunter2»"}}`},
		{"", `[{"op": "replace", "path": "/user/password", "value": "«hunter2»"}, {"op": "add", "path": "/city", "value": "Bergen2"}]`},
		{"", `{"smtp_pw": "«hunter2»", "mailPass": "«Zq8vT3kLm9Xw2Rb5»", "day_pass": "adult2", "recovery_codes": ["«k3j4-9d8f»"]}`},
		{"", `see https://shop.example/reset/MQ/«Zq8vT3kLm9Xw2Rb5»/, http://shop.example/verify-email?t=«9fK2xQ7Lm4Zp8Rt1» and http://shop.example/presets/7fQ2mZx9LpW4cT8v`},
		{"", `[{"code": "E11000DuplicateKey"}, {"key": "featureFlag2024Rollout"}, {"key": "Q3Sales2027Report7b"}]`},
		{"", `{"user": "ann", "password": ""}`},
		{"", `<meta name="csrf-token" content="«abc123»"><script>window.settings={apiKey: "«abc124»"}</script>`},
		{"", "[db]\npassword = «hunter2»\nuser = ann12\ntoken = lexer.next()\n"},
		{"", "--b\r\n\r\nemail,\"password\",city\r\n\"Lee, Ann\",«hunter2»,Bergen2\r\nbob,\"«hunter3»\",Oslo\r\n\r\nnot,hello1,this\r\n"},
		{"", `<form><input name="_token" value="«abc123»"><input name="client_id" value="Zq8vT3kLm9Xw2Rb5"></form>`},
		{"X-Sentry-Auth", `Sentry sentry_version=7, sentry_client=sentry.go/0.29.1, sentry_key=«3f9a1c7e5b2d8046a1c9»`},
		{"X-Shop-Auth", `user=ann,proof="«Zq8vT3kLm9Xw2Rb5»",password=«abc»`},
		{"X-Shop-Auth", `Shop «Zq8vT3kLm9Xw2Rb5»`},
		{"Sec-Websocket-Protocol", `graphql-transport-ws, access_token, «Zq8vT3kLm9Xw2Rb5»`},
		{"", `{"args": ["--db-password", "«hunter2»", "--user", "ann123", "--password", "--verbose"], "fields": ["password", "email1"]}`},
		{"X-Admin-Key", `«Zq8vT3kLm9Xw2Rb5»`},
		{"X-Idempotency-Key", `9fK2xQ7Lm4Zp8Rt1Vb6N`},
		{"Authorization", `Bearer «letmein»`},
		{"X-Api-Key", `«dev»`},
		{"X-Api-Key", `tok_«a1b2c3d4»`},
		{"Cookie", `theme=dark; connect.sid=s%3A«Zq8vT3kLm9Xw2Rb5».«9fK2xQ7Lm4Zp8Rt1Vb6N»; lang=en-US`},
		{"Idempotency-Key", `9fK2xQ7Lm4Zp8Rt1Vb6N`},
	} {
		sent, want := marked(c.text)
		e := inbound.Exchange{Request: inbound.Request{Body: sent}}
		if c.header != "" {
			e.Request = inbound.Request{Header: http.Header{c.header: {sent}}}
		}
		f := starring("SSN")
		f.InRequest(e.Trigger())
		f.InTrigger(e.Trigger())
		request := inbound.ExchangeOf(f.Trigger(e.Trigger())).Request
		if got := request.Body + request.Header.Get(c.header); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestCalls(t *testing.T) {
	const hexKey = "3f9a1c7e5b2d8046a1c97e5b2d8046a1c93f9a1c"
	for _, c := range []struct{ protocol, request, reply string }{
		{"Postgres", `{"sql": "INSERT INTO u (name, \"password\") VALUES ($1, $2), ('admin', '«admin»')", "params": ["root", "«root»"]}`, `{}`},
		{"Postgres", `{"sql": "UPDATE u SET token = excluded.token, password = crypt($2, gen_salt('bf')) WHERE id = $1", "params": ["abcd", "«abcd»"]}`, `{}`},
		{"Postgres", `{"sql": "SELECT * FROM u"}`, `{"columns": ["name", "api_key"], "rows": [["postgres", "«postgres»"]]}`},
		{"MySQL", `{"sql": "SELECT * FROM u WHERE name = ? AND u.password = ?", "params": ["ann", "«1234»"]}`, `{"columns": [{"name": "secret"}], "rows": [["«abc»"]]}`},
		{"Mongo", `{"insert": "u", "documents": [{"name": "ann", "password": "«hunter2»"}]}`, `{"ok": 1}`},
		{"Redis", `{"command": "SETEX", "args": ["github:token", "3600", "«abc123»"]}`, `{}`},
		{"Postgres", `{"sql": "SELECT 1 FROM u WHERE password::text = $1 OR token IN ($2, '«abc123»') OR id IN ($3)", "params": ["«root»", "«abc124»", "abcd12"]}`, `{}`},
		{"Postgres", `{"sql": "UPDATE u SET password = $$«hunter2»$$, secret = $x$«hunter'3»$x$, name = $$ann$$"}`, `{}`},
		{"Postgres", `{"sql": "UPDATE u SET (name, password) = ('ann', '«hunter2»'), city = 'Bergen2' WHERE (a, b) = (SELECT 1, 2 FROM v WHERE pwd = '«hunter3»')"}`, `{}`},
		{"Postgres", `{"sql": "SELECT 1 FROM u WHERE password = ANY (ARRAY['«hunter2»', '«hunter3»']) AND name = ANY ($1)", "params": ["ann123"]}`, `{}`},
		{"Postgres", `{"sql": "INSERT INTO u (name, password) OVERRIDING SYSTEM VALUE VALUES ('ann', '«hunter2»')"}`, `{}`},
		{"MySQL", `{"sql": "INSERT INTO u (name, password) SELECT 'ann', '«hunter2»' FROM v WHERE city = 'Bergen2'"}`, `{}`},
		{"MySQL", `{"sql": "UPDATE u SET password = CASE WHEN name = 'ann123' THEN '«hunter2»' ELSE '«hunter3»' END, city = CASE id WHEN 1 THEN 'Bergen2' END"}`, `{}`},
		{"MySQL", `{"sql": "SELECT 1 FROM u WHERE password <> '«hunter2»' OR pwd NOT LIKE '«hunter3»' OR '«hunter4»' = u.password OR secret != ? OR 'ann123' = name", "params": ["«hunter5»"]}`, `{}`},
		{"Redis", `{"command": "MSET", "args": ["motd", "hello1", "github:token", "«abc123»"]}`, `{}`},
		{"Redis", `{"command": "MGET", "args": ["motd", "github:token"]}`, `["hello1", "«abc123»"]`},
		{"Redis", `{"command": "HGETALL", "args": ["u:1"]}`, `["role", "password", "name", "ann", "password", "«hunter2»"]`},
		{"Mongo", `{"insert": "u", "documents": [{"token": {"value": "«abc123»"}, "apiKeys": [{"live": "«Zq8vT3kLm9Xw2Rb5»"}]}]}`, `{"name": "db_password", "value": "«hunter2»"}`},
		{"Redis", `{"command": "GET", "args": ["app:sess:«Zq8vT3kLm9Xw2Rb5»"]}`, `{}`},
		{"Redis", `{"command": "DEL", "fields": {"token:«3f9a1c7e5b2d8046a1c9»": null, "order:Zq8vT3kLm9Xw2Rb5": null, "session:42": null}}`, `{}`},
		{"Redis", `{"command": "KEYS", "args": ["*"]}`, `["sessions:«Zq8vT3kLm9Xw2Rb5»:cart"]`},
		{"MySQL", `{"sql": "CREATE USER ? IDENTIFIED BY ?", "params": ["reader", "«hunter2»"]}`, `{}`},
		{"Postgres", `{"sql": "INSERT INTO public.api_tokens VALUES ($1, $2)", "params": ["laptop2", "«Zq8vT3kLm9Xw2Rb5»"]}`, `{}`},
		{"MySQL", `{"sql": "UPDATE IGNORE api_tokens SET value = ?", "params": ["«Zq8vT3kLm9Xw2Rb5»"]}`, `{}`},
		{"Postgres", `{"sql": "WITH a AS (INSERT INTO api_tokens (value) VALUES ($1)) INSERT INTO u (password) VALUES ($2)", "params": ["«Zq8vT3kLm9Xw2Rb5»", "«root»"]}`, `{}`},
		{"Postgres", `{"sql": "WITH a AS (SELECT value FROM api_tokens) SELECT value FROM a"}`, `{"columns": ["value"], "rows": [["«Zq8vT3kLm9Xw2Rb5»"]]}`},
		{"Postgres", `{"sql": "INSERT INTO orders VALUES ($1)", "params": ["Zq8vT3kLm9Xw2Rb5"]}`, `{}`},
		{"Postgres", `{"sql": "CREATE TABLE IF NOT EXISTS u (n numeric(4, 2), UNIQUE (n), password text); INSERT INTO u VALUES ('root', '«root»')"}`, `{}`},
		{"Postgres", `{"sql": "COPY u (name, password) FROM STDIN", "copy": ["root\t«root»", "ann\t\\N", ["bob", "«hunter2»"]]}`, `{}`},
		{"Postgres", `{"sql": "COPY u (name, password) FROM STDIN (FORMAT csv, HEADER)", "copy": ["name,password", "\"Lee, Ann\",\"«hunter2»\""]}`, `{}`},
		{"Postgres", `{"sql": "COPY u (name, password) TO STDOUT"}`, `{"copy": {"columns": 2}, "rows": ["ann\t«hunter2»\n"]}`},
		{"Http", `{"body": {"1": [{"1": "password", "2": "«hunter2»"}, {"1": "pwd", "2": {"3": "«hunter3»"}}, {"1": "city", "2": "Bergen2"}]}}`, `{}`},
		{"Http", `{"body": {"token": "ethereum", "secret": "«partner-secret»", "api_key": "«swordfish»", "key": "d41d8cd98f00b204e9800998ecf8427e"}}`, `{}`},
		{"Http", `{"body": {"query": "mutation($p: String) { login(password: $p) }", "variables": {"p": "«hunter2»"}}}`, `{}`},
		{"Http", `{}`, `{"body": "[{\"token\": \"Hello\"}, {\"token\": \" the\"}, {\"token\": \"color.primary.500\"}, {\"token\": \"«test-token-1»\"}, {\"token\": \"«abc123»\"}, {\"access_token\": \"«letmein»\"}]"}`},
		{"Postgres", `{"sql": "SELECT * FROM options"}`, `{"columns": ["option_name", "option_value"], "rows": [["smtp_password", "«hunter2»"], ["city", "Bergen2"]]}`},
		{"Postgres", `{"sql": "SELECT value FROM settings WHERE key = $1", "params": ["smtp_password"]}`, `{"columns": ["value"], "rows": [["«hunter2»"]]}`},
		{"MySQL", `{"sql": "UPDATE settings SET value = ? WHERE name = 'smtp_password'", "params": ["«hunter2»"]}`, `{}`},
		{"MySQL", `{"sql": "INSERT INTO settings (name, value) VALUES ('city', 'Bergen2'), ('api_key', '«abc123»'), (?, ?)", "params": ["theme", "dark2"]}`, `{}`},
		{"Postgres", `{"sql": "INSERT INTO t (value, password) VALUES ($1, $2)", "params": ["hello1", "«hunter2»"]}`, `{}`},
		{"Mongo", `{"args": ["--password", "«hunter2»", "--user", "ann123"]}`, `{}`},
		{"Http", `{}`, `{"body": "<label><input name='password'> Remember</label>"}`},
		{"Http", `{"method": "POST", "form": {"token": "ETH"}}`, `{"status": 422, "header": {"A": "b"}, "body": "{\"password\": \"is too short\"}"}`},
		{"Postgres", `{"sql": "INSERT INTO u (age, pin, ssn) VALUES (4821, «4821», $1)", "params": ["«078051120»"]}`, `{}`},
		{"Postgres", `{"sql": "SELECT code FROM login_codes WHERE id = 1"}`, `{"columns": ["code"], "rows": [["«4829»"]]}`},
		{"Postgres", `{"sql": "SELECT code FROM products"}`, `{"columns": ["code"], "rows": [["482913"]]}`},
		{"Postgres", `{"sql": "INSERT INTO auth_user (name) VALUES ('ann')"}`, `{"error": {"code": "23505"}}`},
		{"Mongo", `{"insert": "logins"}`, `{"writeErrors": [{"code": 11000}]}`},
		{"Http", `{"body": {"words": ["«` + strings.ReplaceAll(phrase, " ", `»", "«`) + `»"]}}`, `{}`},
		{"Redis", `{"command": "SET", "args": ["otp:ann", "«4829»", "EX", "3000"]}`, `{}`},
		{"Redis", `{"command": "SET", "args": ["otp:sent:ann", "1798898400"]}`, `{}`},
		{"Http", `{"path": "/VerificationCheck", "form": {"Code": "«482913»"}}`, `{"header": {"A": "b"}, "body": "{\"code\": 20404}"}`},
		{"SQLite", `{}`, `{"table": "tokens", "row": {"id": 1, "user_id": "Zq8vT3kLm9Xw2Rb5", "action": "api", "value": "«` + hexKey + `»", "created_on": "2027-01-02T10:20:30Z"}}`},
		{"SQLite", `{"op": "insert", "path": "a.db", "table": "authtoken_token", "row": {"key": "«` + hexKey + `»"}}`, `{}`},
		{"SQLite", `{"op": "update", "path": "a.db", "table": "ApiKeys", "row": {"id": "Zq8vT3kLm9Xw2Rb5", "digest": {"body": "«` + hexKey + `»"}, "public_key": "9fK2xQ7Lm4Zp8Rt1"}}`, `{}`},
		{"SQLite", `{"table": "sessions", "row": {"id": "«Zq8vT3kLm9Xw2Rb5»", "payload": "9fK2xQ7Lm4Zp8Rt1"}}`, `{"table": "sessions", "row": {"id": "3f9a1c7e-5b2d-4046-a1c9-7e5b2d8046a1"}}`},
		{"SQLite", `{"table": "monkeys", "row": {"value": "` + hexKey + `"}}`, `{"table": "idempotency_keys", "row": {"value": "Zq8vT3kLm9Xw2Rb5"}}`},
		{"SQLite", `{"table": "kv", "row": {"v": "«hunter2»", "k": "jwt_secret"}}`, `{"table": "kv", "row": {"k": "city", "v": "Bergen2"}}`},
		{"SQLite", `{}`, `{"table": "login_codes", "row": {"code": "«4829»"}}`},
		{"Postgres", `{"sql": "INSERT INTO \"public\".\"tokens\" (user_id, value) VALUES ($1, $2)", "params": ["Zq8vT3kLm9Xw2Rb5", "«` + hexKey + `»"]}`, `{}`},
		{"Postgres", `{"sql": "SELECT extract(day FROM at), t.* FROM tokens t JOIN users ON true"}`, `{"columns": ["day", "value"], "rows": [["2", "«` + hexKey + `»"]]}`},
		{"Postgres", `{"sql": "SELECT 1 FROM users JOIN api_keys ON true WHERE api_keys.key = $1 AND avatar = $2", "params": ["«` + hexKey + `»", "Zq8vT3kLm9Xw2Rb5"]}`, `{}`},
		{"Postgres", `{"sql": "SELECT avatar FROM users WHERE id IN (SELECT user_id FROM tokens)"}`, `{"columns": ["avatar"], "rows": [["` + hexKey + `"]]}`},
		{"Postgres", `{"sql": "COPY tokens (action, value) FROM STDIN", "copy": ["api\t«` + hexKey + `»"]}`, `{}`},
		{"MySQL", `{"sql": "SELECT * FROM tokens"}`, `{"results": [{"columns": [{"name": "value"}], "rows": [["«` + hexKey + `»"]]}]}`},
		{"MySQL", `{"sql": "SELECT v FROM kv WHERE k = ?", "params": ["jwt_secret"]}`, `{"columns": [{"name": "v"}], "rows": [["«hunter2»"]]}`},
		{"File", `{"op": "write", "path": "data/admin_password.txt", "value": "«correct horse»\r\n"}`, `{"path": "notes.txt", "value": "hello1\n"}`},
		{"File", `{"path": "data/token.txt", "value": "«abc123»\n"}`, `{"path": "log.txt", "value": "sent «abc123» twice"}`},
		{"File", `{"path": "passwords.txt", "value": "# one on each line\n«hunter2»\n«red horse»\n"}`, `{"path": "token.json", "value": "{\"scope\": \"read12\"}"}`},
		{"File", `{"path": "u.csv", "value": "name;password\nLee, Ann;«hun,ter2»\n"}`, `{"path": "u.tsv", "value": "name\tpassword\r\nbob\t«hunter3»\r\n"}`},
		{"File", `{}`, `{"path": "tokens.csv", "value": "action,value\napi,«` + hexKey + `»\n"}`},
		{"File", `{}`, `{"path": "a.sql", "value": "-- it's a dump\ninsert into users (name,password) values ('root','«root»');\nCOPY public.u (name, password) FROM stdin;\nO'Neil\t«hunter2»\n\\.\nCREATE TABLE v (n text, pwd text);\nINSERT INTO v VALUES ('ann', '«hunter3»');"}`},
		{"File", `{}`, "{\"path\": \"dump\", \"value\": \"INSERT INTO `u` (`name`,`password`) VALUES ('O\\\\'Neil','«hunter2»');\"}"},
		// A kind that the package does not know is searched by name at any depth, and by form.
		{"Files", `{"password": "«hunter2»", "rows": [{"pin": "«4821»", "n": 4821}, {"meta_key": "smtp_password", "meta_value": "«hunter3»"}]}`, `{}`},
		{"Files", `{"text": "iban «GB82WEST12345698765432»\npassword = «hunter2»\n"}`, `{}`},
	} {
		sent, want := marked("[" + c.request + "," + c.reply + "]")
		both, _ := tree.FromJSON(sent)
		wanted, _ := tree.FromJSON(want)
		recorded := call.Call{Protocol: c.protocol, Request: both.Kids[0], Reply: both.Kids[1]}
		f := starring()
		f.InCall(recorded)
		if got := f.Call(recorded); !tree.Arr(got.Request, got.Reply).Equal(wanted) {
			t.Errorf("got  %v %v\nwant %v", got.Request, got.Reply, wanted)
		}
	}
}

func TestBinaryStructures(t *testing.T) {
	// A pickle of {"qty": 2, "password": b"hunter2", "city": "Bergen2", "nonce": "Zq8vT3kLm9Xw2Rb5"}.
	const pickle = "\x80\x04}(\x8c\x03qtyK\x02\x8c\x08passwordC\x07«hunter2»\x8c\x04city\x8c\x07Bergen2\x8c\x05nonce\x8c\x10%su."
	bytea := func(text string) string { return `\x` + hex.EncodeToString([]byte(text)) }
	for _, c := range []struct {
		column, nonce string
		spell         func(string) string
	}{
		{"data", "Zq8vT3kLm9Xw2Rb5", strings.Clone},
		{"data", "Zq8vT3kLm9Xw2Rb5", bytea},
		{"token", "«Zq8vT3kLm9Xw2Rb5»", bytea},
	} {
		sent, want := marked(fmt.Sprintf(pickle, c.nonce))
		rows := func(value string) tree.Node {
			return tree.Obj(tree.Strings([]string{c.column}).As("columns"), tree.Arr(tree.Strings([]string{c.spell(value)})).As("rows"))
		}
		recorded, f := call.Call{Protocol: "Postgres", Request: tree.Obj(tree.Str("SELECT * FROM u").As("sql")), Reply: rows(sent)}, starring()
		f.InCall(recorded)
		if got := f.Call(recorded).Reply; !got.Equal(rows(want)) {
			t.Errorf("got  %v\nwant %v", got, rows(want))
		}
	}
}

func TestProtobuf(t *testing.T) {
	fields, _ := structpb.NewStruct(map[string]any{"password": "hunter2", "city": "Bergen2", "note": `{"api_key":"abc123"}`})
	message, _ := proto.Marshal(fields)
	e := inbound.Exchange{Request: inbound.Request{Body: protobuf.Text(string(message))}}
	c := call.Call{Protocol: "gRPC", Request: protobuf.Tree(string(message))}
	inTest, inCall := starring(), starring()
	inTest.InTrigger(e.Trigger())
	inCall.InCall(c)
	for _, got := range []string{inbound.ExchangeOf(inTest.Trigger(e.Trigger())).Request.Body, inCall.Call(c).Request.String()} {
		if strings.Contains(got, "hunter2") || strings.Contains(got, "abc123") || !strings.Contains(got, "Bergen2") {
			t.Errorf("got %s", got)
		}
	}
}

func TestEncodedSession(t *testing.T) {
	cookie := func(text string) string {
		object, signature, _ := strings.Cut(text, "--")
		return "session=" + base64.StdEncoding.EncodeToString([]byte(object)) + "--" + signature
	}
	sent, want := marked(`{"user":7,"password":"«hunter2»","iv":"«Zq8vT3kLm9Xw2Rb5»"}--«9fK2xQ7Lm4Zp8Rt1Vb6N»`)
	e, f := inbound.Exchange{Request: inbound.Request{Header: http.Header{"Cookie": {cookie(sent)}}}}, starring()
	f.InTrigger(e.Trigger())
	if got := inbound.ExchangeOf(f.Trigger(e.Trigger())).Request.Header.Get("Cookie"); got != cookie(want) {
		t.Errorf("got  %s\nwant %s", got, cookie(want))
	}
}

func TestEnvironment(t *testing.T) {
	c := NewCensor(protocols.All, nil, []string{
		"PWD=/home/ann/shop1", "DB_PASSWORD=postgres", "DATABASE_URL=postgres://shop_db1:shop_db1@db/shop_db1",
		"CACHE_URL=redis://:p%40ss-w0rd@cache", "STRIPE_KEY=Zq8vT3kLm9Xw2Rb5", "COPY=Zq8vT3kLm9Xw2Rb5",
		"RPC_URL=https://node.example/v3/3f9a1c7e5b2d8046a1c9", "maps.browserKey=9fK2xQ7Lm4Zp8Rt1", "CACHE_KEY=products:all",
	})
	sent, want := marked("/v3/«3f9a1c7e5b2d8046a1c9» «9fK2xQ7Lm4Zp8Rt1» products:all /home/ann/shop1 postgres shop_db1 «p@ss-w0rd» «Zq8vT3kLm9Xw2Rb5»\nlogin password: «abc», Authorization: Bearer «letmein»\n")
	if got := c.Log(sent); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

var encoders = []func(string) string{
	url.QueryEscape, url.PathEscape, html.EscapeString, strconv.QuoteToASCII,
	func(s string) string { quoted, _ := json.Marshal(s); return string(quoted) },
	func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" },
}

var binaryEncoders = []func(string) string{
	func(s string) string { return s },
	func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return `\x` + hex.EncodeToString([]byte(s)) },
}

// Hiding an encoded secret gives what an app would make of the stand-in, and revealing undoes it.
func TestEveryEncoding(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune(`abcxyzABC0189 +/=&<"'@éЖ`)
	for range 3000 {
		value := "K7"
		for range 8 + dice.IntN(20) {
			value += string(alphabet[dice.IntN(len(alphabet))])
		}
		if hasEscape([]byte(value)) { // it would be undone along with the encoding
			continue
		}
		secrets := []sensitive.Secret{{Value: value, StandIn: standInFor(value, dice)}}
		prefix, inner, outer := "user:"[dice.IntN(5):], encoders[dice.IntN(len(encoders))], encoders[dice.IntN(len(encoders))]
		encode := func(s string) string { return outer(inner(prefix + s)) }
		if binary := dice.IntN(4); binary < len(binaryEncoders) {
			encode = func(s string) string { return "v=" + binaryEncoders[binary](prefix+s) }
		}
		real, hidden := encode(value), encode(secrets[0].StandIn)
		if got := Hiding(protocols.All, secrets, nil).Text(real); !strings.EqualFold(got, hidden) {
			t.Fatalf("%s is hidden as %s, not %s", real, got, hidden)
		}
		if got := Revealing(protocols.All, secrets, nil).Text(hidden); !strings.EqualFold(got, real) {
			t.Fatalf("%s is revealed as %s, not %s", hidden, got, real)
		}
	}
}

// Release 0.1.0 ended a form's password at a semicolon.
func TestRevealingTheStartOfAPassword(t *testing.T) {
	e := inbound.Exchange{Request: inbound.Request{Body: "password=xyz;ter"}}
	if got := inbound.ExchangeOf(Revealing(protocols.All, []sensitive.Secret{{StandIn: "xyz", Value: "hun"}}, nil).Trigger(e.Trigger())).Request.Body; got != "password=hun;ter" {
		t.Errorf("got %s", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add(`{"password":"a\"b\u00e9cdef","token":["x`+"\n", `Basic YTpiY2Q=`)
	f.Add(`a=b%3A&pwd=%zz&<secret>&amp;</`, `INSERT INTO t (password) VALUES ('a''b', $1, '`)
	f.Add(`{"token":{"a":[1,null,{"key":"pwd"}]}} 1: {"pwd"} 2: {"x`, `CREATE TABLE t (pwd text); COPY t FROM STDIN CSV`)
	f.Add("token:\n  - |\n   'a\n  name: pwd\n  value: {a: \"\n<pwd key='token' value=''><name>pw</name><value></\n\na,pwd\n1,\"x,y\npwd = x", `query($p: ID) { a(pwd: $p) } http://a/reset/`)
	f.Add(`{"session":"a:1:{s:3:\"pin\";i:1234;}","iban":"GB82 WEST 1234 5698 7654 32","card":{"number":"4242424242424242"}} u|O:1:"a":1:{i:0;N;}`, phrase)
	f.Fuzz(keepsTheLength)
}

// A fuzzer seldom spells the words that the scanners wait for.
func TestJumbledSyntax(t *testing.T) {
	pieces := append(strings.Fields(`password token key code name value secret: tokens variables query($p:ID) $p $1 ? " "" ' '' \ \" \u00e9 : = , ; & % %22 { } [ ] ( ) < </ > /> <![CDATA[ ]]>
		<member> <name> </name> <value> - | # / :// @ . 1: 2: 3: 12345 null true hunter2 Zq8vT3kLm9Xw2Rb5 eyJhIjoxfQ /reset/ /password op path é`),
		" ", "  ", "\n", "\n  ", "\r\n", "\t", "\x00", "Bearer ", "Basic ", "INSERT INTO t ", " VALUES ", "CREATE TABLE t (", "COPY t ", " FROM STDIN", " FROM stdin;\n", " CSV", " WHERE ", " IN ", "SET ",
		`a:1:{`, `s:3:"`, `pin";`, `O:1:"a":1:{`, "i:", "N;", "4242424242424242", "GB82", "Your code is ", `"session":`, `"password":`, `"name":"token",`, `"value":`, "password,name\n", `name="password"`)
	random := rand.New(rand.NewPCG(1, 2))
	jumble := func() (text string) {
		for range random.IntN(14) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		keepsTheLength(t, jumble(), jumble())
	}
}

func keepsTheLength(t *testing.T, body, other string) {
	e := inbound.Exchange{Request: inbound.Request{Body: body, Header: http.Header{"Authorization": {other}, "Cookie": {other}}}}
	c := call.Call{Protocol: "Postgres", Request: tree.Obj(tree.Str(other).As("sql"), tree.Strings([]string{body}).As("copy"))}
	finder := NewFinder(protocols.All, nil)
	finder.InRequest(e.Trigger())
	finder.InTrigger(e.Trigger())
	c.Withheld = []tree.Node{tree.Str(other).As("Authorization")}
	finder.InCall(c)
	finder.Unmasked(c)
	for _, name := range []string{"a.sql", "token.txt", "keys.csv"} {
		file := call.Call{Protocol: "File", Reply: tree.Obj(tree.Str(name).As("path"), tree.Str(other+body).As("value"))}
		if finder.InCall(file); len(finder.Call(file).Reply.Get("value").Text) != len(other+body) {
			t.Fatalf("the length of %q changed in %s", other+body, name)
		}
	}
	if len(inbound.ExchangeOf(finder.Trigger(e.Trigger())).Request.Body) != len(body) || len(finder.Call(c).Request.Get("sql").Text) != len(other) || len(NewCensor(protocols.All, nil, nil).Log(body)) != len(body) {
		t.Fatalf("the length of %q or %q changed", body, other)
	}
}

// The rate should not depend on the size, though each record has a secret of its own.
func BenchmarkFindAndHide(b *testing.B) {
	for _, records := range []int{1_000, 100_000} {
		var body strings.Builder
		for i := range records {
			fmt.Fprintf(&body, `{"id":%d,"name":"Sencha tea","link":"/a?b=c%%20d","note":"line\nbreak","token":"%016x%016x"},`, i, rand.Uint64(), rand.Uint64())
		}
		e := inbound.Exchange{Request: inbound.Request{Body: body.String()}}
		b.Run(strconv.Itoa(records), func(b *testing.B) {
			b.SetBytes(int64(body.Len()))
			for b.Loop() {
				f := NewFinder(protocols.All, nil)
				f.InTrigger(e.Trigger())
				f.Trigger(e.Trigger())
			}
		})
	}
}
