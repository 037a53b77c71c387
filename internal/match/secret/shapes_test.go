package secret

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cosmos/go-bip39"

	"provenflow/internal/model/call"
	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

// One of BIP 39's test vectors.
const phrase = "legal winner thank year wave sausage worth useful legal winner thank yellow"

// numbered is the phrase with a number before each word but the first.
func numbered(format string) (text string) {
	for i, word := range strings.Fields(phrase) {
		if i > 0 {
			text += fmt.Sprintf(format, i+1)
		}
		text += word
	}
	return text
}

func hideRequest(f *Finder, path, body string) string {
	e := inbound.Exchange{Request: inbound.Request{URL: "http://app" + path, Body: body}}
	f.InRequest(e.Trigger())
	f.InTrigger(e.Trigger())
	return inbound.ExchangeOf(f.Trigger(e.Trigger())).Request.Body
}

func TestShapesInRequests(t *testing.T) {
	for _, c := range []struct{ path, text string }{
		{"/", `{"pin": "«4821»", "newPin": «7302», "card_pin_confirmation": "«7302»", "spin": 4821, "year": 4821, "gpio": {"pin": 13}, "mapPin": "Zq8vT3kLm9Xw2Rb5"}`},
		{"/", `{"otp": "«482913»", "mfa_code": «771204», "totp": {"code": "«123456»", "period": 3600}, "otp_enabled": true, "mfa": "required", "total": 123456}`},
		{"/", `{"otp": "«482913»", "note": "typed «482913» twice", "id": 14829135, "at": "10:20:30.482913"}`},
		{"/verify", `{"code": "«4829»"}`},
		{"/2fa/check", `user=ann&code=«482913»`},
		{"/orders/confirm", `{"code": "SAVE20"}`},
		{"/products", `{"code": "482913", "zip": "Your zip code is 12345", "error": "error code 1045"}`},
		{"/authors", `{"code": "482913"}`},
		{"/", `{"text": "Your code is «4829». «771204» is your Shop verification code. PIN: «9317»"}`},
		{"/", `{"totp_seed": "«JBSWYKDPEHPKMPXP»", "seed": 42, "a": {"seed": "«GEZDGNBVGY3TQOJQ»"}, "b": {"seed": "spring"}}`},
		{"/", `otpauth://totp/Shop:ann?secret=«JBSWY3DPEHPK3PXP»&digits=6`},
		{"/", `{"mnemonic": "«` + phrase + `»", "op": {"mnemonic": "mov"}}`},
		{"/", `{"note": "my seed «` + phrase + `» is here", "recoveryPhrase": "«red horse on a hill»"}`},
		{"/", `{"words": ["«` + strings.ReplaceAll(phrase, " ", `", "`) + `»"]}`},
		{"/", `{"a": "«` + strings.ToUpper(phrase) + `»", "b": "It is «L` + phrase[1:] + `»."}`},
		{"/", "1. «" + numbered(" %d. ") + "»"},
		{"/", "1) «" + numbered("\n%d) ") + "»\n13"},
		{"/", `to «gb82west12345698765432» or «de89 3704 0044 0532 0130 00», not gb83west12345698765432`},
		{"/", `«6759649826438453», «2200000000000004», «4222222222222», «4222 222 222 222», «6205500000000000004», «6205 5000 0000 0000 004», «501800000009», not 4222222222223`},
		{"/", `{"ean": "4222222222222", "nanos": 1798898400000000004}`},
		{"/", `{"tags": ["apple", "banana", "cherry", "lemon", "mango", "orange", "peanut", "pepper", "potato", "tomato", "walnut", "olive"]}`},
		{"/", `<input placeholder="4242 4242 4242 4242"> {"example": "GB82WEST12345698765432"}`},
		{"/", "wallet:\n  mnemonic: «" + phrase + "»\n"},
		{"/", `{"card": {"number": "«4242 4242 4242 4241»", "cvc": "«737»", "exp_year": 2031, "brand": "visa"}, "qty": 737}`},
		{"/", `card%5Bnumber%5D=«4242+4242+4242+4242»&card%5Bcode%5D=«737»&cvv2=«1234»`},
		{"/", `<pay><CardNumber>«5555555555554444»</CardNumber><CVV>«737»</CVV><Qty>737</Qty></pay>`},
		{"/", `paid with «4111-1111-1111-1111» 12/31, «378282246310005» and not 4111111111111112`},
		{"/", `{"n": 0.4111111111111111, "order_id": 4012888888881881, "userId": "4012888888881881", "jobKey": 2251799813685251, "micros": 1798898400000002, "ref": "a4111111111111111"}`},
		{"/", `{"payee_iban": "«de89370400440532013001»", "memo": "to «BE68 5390 0754 7034» BIC, «GB82WEST12345698765432», not GB83WEST12345698765432"}`},
		{"/", `{"ssn": «219099999», "socialSecurityNumber": "«078 05 1120»", "memo": "is «457-55-5462», not 555-123-4567 or 900-12-3456"}`},
		{"/", "name,ssn,pin\nann,«078051120»,«4821»\n"},
		{"/", `{"tax_id": "«219-09-9999»", "nationalId": "«457555462»", "userssn": "«078051120»", "issn": "2049-3630"}`},
		{"/", `{"verification_value": "«737»", "cv2": "«738»", "cardcvv": «739», "cvc": " «740» ", "cv": "741", "userpin": "«4821»", "pin": "«482913771204»"}`},
		{"/", `{"memo": "cvv «737», CVC: «7381», SSN «078051120», 737 left"}`},
		{"/", `{"otp_attempt": "«482913»", "recovery_codes": [«48291377», «58291377»], "two_factor_token": «771204», "token": 582913}`},
		{"/2fa/check", `{"token": «482913», "code": "«A7K2QX»"}`},
		{"/sessions", `{"code": "«482 913»"}`},
		{"/", `{"text": "Use code «482913» to log in, or enter «682913» to verify it. Pay 4500 to Ann."}`},
		{"/", `{"totp": "«JBSWY3DPEHPK3PXQ»", "base32": "«JBSWY3DPEHPK3PXS»"}`},
		{"/", `mailserver_pass=«hunter2»&adminPass=«hunter3»&new_pass=«hunter4»&first_pass=draft`},
		{"/", `{"a": "1798898400:$P$B«ZlPX7NIx8MYpXokBW2AGsN7iaaUOt0»", "b": "$6$rounds=5000$«Zq8vT3kL»$«qFmFHbQmmtXzyBY0s9v7Oicd2z4XSIec»", "c": "$5$10"}`},
		{"/", `https://hooks.example/workflows/T01/A01/123456789/«Zq8vT3kLm9Xw2Rb5Zq8vT3kL» https://hooks.example/triggers/E01/123456789/«9fK2xQ7Lm4Zp8Rt19fK2xQ7L»`},

		{"/", `{"tokens": "[\"«Zq8vT3kLm9Xw2Rb5»\", true]", "credentials": "{ \"live\": \"«9fK2xQ7Lm4Zp8Rt1»\", \"expires\": 3600, \"region\": \"north\" }"}`},
		{"/", `{"credentials": "{'user': 'ann', 'password': '«hunter2»', 'on': True, 'live': '«Zq8vT3kLm9Xw2Rb5»'}"}`},
		{"/", `{"credentials": "<login><user>ann</user><live>«Zq8vT3kLm9Xw2Rb5»</live></login>", "secret": "---\nuser: ann\nlive: «9fK2xQ7Lm4Zp8Rt1»\n"}`},
		{"/", `{"session_tokens": "a:1:{s:16:\"«Zq8vT3kLm9Xw2Rb5»\";a:2:{s:10:\"expiration\";i:1798898400;s:2:\"ip\";s:9:\"127.0.0.1\";}}"}`},
		{"/", `a:4:{s:4:"host";s:6:"mail:1";s:1:"n";N;s:4:"smtp";O:4:"Smtp":2:{s:3:"pin";i:«4821»;s:8:"password";s:8:"«hun";er2»";}s:4:"user";s:5:"ann12";}`},
		{"/", `user|s:5:"ann12";token|s:6:"«abc123»";`},
		{"/", `{"password": "«<b>hunter2</b>»", "pwd": "«[hunter3]»"}`},
	} {
		sent, want := marked(c.text)
		if got := hideRequest(starring(), c.path, sent); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// The checks are written in another way than the product's, as an app would have its own.
func TestStandInsPassTheChecksThatTheirSecretsDo(t *testing.T) {
	luhn := func(number string) bool {
		sum := 0
		for i, c := range slices.Backward([]byte(sensitive.Compact(number))) {
			sum += int([]string{"0123456789", "0246813579"}[(len(sensitive.Compact(number))-1-i)%2][c-'0'] - '0')
		}
		return sum%10 == 0
	}
	mod97 := func(iban string) bool {
		iban, spelled := sensitive.Compact(iban), ""
		for _, c := range iban[4:] + iban[:4] {
			spelled += fmt.Sprint(strings.IndexRune("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", c))
		}
		n, _ := new(big.Int).SetString(spelled, 10)
		return n.Mod(n, big.NewInt(97)).Int64() == 1
	}
	issuable := func(ssn string) bool { return !regexp.MustCompile(`^(000|666|9)|-00-`).MatchString(ssn) }
	mnemonic := func(words string) bool { _, err := bip39.MnemonicToByteArray(words); return err == nil }
	seed := func(text string) bool { _, err := base32.StdEncoding.DecodeString(text); return err == nil }
	for _, c := range []struct {
		name, value, keeps string
		check              func(string) bool
		valid              bool
	}{
		{"card", "4242 4242 4242 4242", `^4242 42.. .... 4242$`, luhn, true},
		{"memo", "378282246310005", `^37828.*0005$`, luhn, true},
		{"token", "5555555555554444", `^555555.*4444$`, luhn, true},
		{"card", "4242424242424241", `4241$`, luhn, false},
		{"iban", "DE89 3704 0044 0532 0130 00", `^DE89 3704 0044 .... ..30 00$`, mod97, true},
		{"memo", "NO9386011117947", `^NO93.*7947$`, mod97, true},
		{"iban", "FR1420041010050500013M02606", `^FR14\d{17}[A-Z]\d2606$`, mod97, true},
		{"iban", "GB83WEST12345698765432", `^GB83WEST`, mod97, false},
		{"ssn", "078-05-1120", `^\d{3}-\d\d-1120$`, issuable, true},
		{"ssn", "666-05-1120", `1120$`, issuable, false},
		{"mnemonic", phrase, `^[a-z ]+$`, mnemonic, true},
		{"memo", strings.ToUpper(phrase), `^[A-Z ]+$`, func(words string) bool { return mnemonic(strings.ToLower(words)) }, true},
		{"memo", numbered(" %d. "), ` 2\. .* 12\. [a-z]+$`, func(words string) bool { return mnemonic(regexp.MustCompile(`\d+\. `).ReplaceAllString(words, "")) }, true},
		{"memo", "gb82west12345698765432", `^gb82west`, func(iban string) bool { return mod97(strings.ToUpper(iban)) }, true},
		{"memo", "4222222222222", `^422.*2222$`, luhn, true},
		{"recovery_phrase", phrase, `^[a-z ]+$`, mnemonic, true},
		{"mnemonic", strings.Replace(phrase, "yellow", "winner", 1), `^[a-z ]+$`, mnemonic, false},
		{"totp_secret", "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", `^[A-Z2-7]+$`, seed, true},
	} {
		for range 50 {
			got := strings.Split(hideRequest(NewFinder(protocols.All, nil), "/", fmt.Sprintf(`{%q:%q}`, c.name, c.value)), `"`)[3]
			if got == c.value || len(got) != len(c.value) || c.check(got) != c.valid || !regexp.MustCompile(c.keeps).MatchString(got) {
				t.Fatalf("%s %s has the stand-in %s", c.name, c.value, got)
			}
		}
	}
}

// The letter after $P$ is the logarithm of the rounds, so another may keep the app busy for minutes.
func TestAHashKeepsItsCost(t *testing.T) {
	for range 10 {
		got := hideRequest(NewFinder(protocols.All, nil), "/", `user_pass=$P$BZlPX7NIx8MYpXokBW2AGsN7i.aUOt0`)
		if !strings.HasPrefix(got, "user_pass=$P$B") || strings.Contains(got, "ZlPX7NIx") {
			t.Fatalf("got %s", got)
		}
	}
}

func TestAHashWithManyDotsKeepsItsCost(t *testing.T) {
	got := hideRequest(NewFinder(protocols.All, nil), "/", `{"password": "$2a$04$r1kh3.vftXjEEuDJKelgd.qbVFD9u.BznpVDoX.IppkB2hx/FqgUa"}`)
	if !strings.Contains(got, `"$2a$04$`) || strings.Contains(got, "r1kh3") || strings.Contains(got, "IppkB2") {
		t.Errorf("got %s", got)
	}
}

func TestAHashWithColonsKeepsItsParameters(t *testing.T) {
	const parameters = ":pbkdf2:sha512:30000:64:"
	got := hideRequest(NewFinder(protocols.All, nil), "/", `{"password": "`+parameters+`Zq8vT3kLm9Xw2Rb5Yc7Ndw==:9fK2xQ7Lm4Zp8Rt1Vb6NhG3sJd5Wc0Ye"}`)
	if !strings.Contains(got, parameters) || strings.Contains(got, "Zq8vT3") || strings.Contains(got, "9fK2xQ") {
		t.Errorf("got %s", got)
	}
}

func TestASecretsNameHoldsNoSecret(t *testing.T) {
	const id = "uvo6rb0rimsuv8a2amp4sasn2ngs2o12"
	f := NewFinder(protocols.All, nil)
	request, _ := tree.FromJSON(`{"command": "SET", "args": ["wiki:session:` + id + `", "{\"nonce\": \"Zq8vT3kLm9Xw2Rb5\"}"]}`)
	f.InCall(call.Call{Protocol: "Redis", Request: request})
	f.Call(call.Call{Protocol: "Redis", Request: request})
	if hidden, _ := f.Found(); len(hidden) != 2 || strings.Contains(hidden[0].Name+hidden[1].Name, id) {
		t.Errorf("got %v", hidden)
	}
}

func TestAKeyMayStartLikeAPath(t *testing.T) {
	const key, file = "/q8vT3kLm9Xw2Rb5/Zq8vT3kLm9Xw2Rb5aaBB12+", "/run/secrets/app2/db3/v1/k8s/Password"
	f := NewFinder(protocols.All, nil)
	f.Environment([]string{"CLOUD_SECRET=" + key, "DB_SECRET=" + file})
	if f.Text(key) == key || f.Text(file) != file {
		t.Errorf("got %s and %s", f.Text(key), f.Text(file))
	}
}

func TestAListedPathMasksItsLastName(t *testing.T) {
	got := hideRequest(NewFinder(protocols.All, &sensitive.Fields{Secret: []string{"body.user.name"}}), "/", `{"user": {"name": "Ann Lee"}}`)
	if strings.Contains(got, "Ann Lee") {
		t.Errorf("got %s", got)
	}
}

func TestOneNumberHasOneStandInHoweverItIsGrouped(t *testing.T) {
	got := strings.Split(hideRequest(NewFinder(protocols.All, nil), "/", `{"card":"4242 4242 4242 4242","a":"4242-4242-4242-4242","ref":"x4242424242424242"}`), `"`)
	if spaced := sensitive.Compact(got[3]); spaced == "4242424242424242" || sensitive.Compact(got[7]) != spaced || got[11] != "x"+spaced {
		t.Errorf("got %q", got)
	}
}

func TestTheHashOfASecretIsThatOfItsStandIn(t *testing.T) {
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	f := NewFinder(protocols.All, nil)
	standIn := strings.Split(hideRequest(f, "/", `{"pin":"4821"}`), `"`)[3]
	if got := f.Text("stored " + sum("4821")); got != "stored "+sum(standIn) {
		t.Errorf("got %s for the stand-in %s", got, standIn)
	}
}

func TestSAMLStaysXML(t *testing.T) {
	const signature = "Zq8vT3kLm9Xw2Rb5+9fK2xQ7Lm4Zp8Rt1/7fQ2mZx9LpW4cT8v"
	message := `<samlp:Response ID="_3f9a1c7e5b2d8046a1c9" Version="2.0"><ds:SignatureValue>` + signature + `</ds:SignatureValue>` +
		`<saml:NameID Format="email">ann@example.test</saml:NameID><saml:Conditions NotOnOrAfter="2027-01-02T10:20:30Z"/>` + strings.Repeat("<a/>", 100) + `</samlp:Response>`
	encoded := base64.StdEncoding.EncodeToString([]byte(message))
	for _, c := range []struct{ before, value, after string }{
		{"RelayState=1&SAMLResponse=", url.QueryEscape(encoded), ""},
		{`<input type="hidden" name="SAMLResponse" value="`, encoded, `">`},
		{`{"payload": "`, encoded, `"}`},
	} {
		got, _ := url.PathUnescape(strings.TrimSuffix(strings.TrimPrefix(hideRequest(NewFinder(protocols.All, nil), "/", c.before+c.value+c.after), c.before), c.after))
		decoded, _ := base64.StdEncoding.DecodeString(got)
		var response struct{ SignatureValue, NameID string }
		err := xml.Unmarshal(decoded, &response)
		if err != nil || len(response.SignatureValue) != len(signature) || response.SignatureValue == signature || response.NameID == "ann@example.test" ||
			!strings.Contains(string(decoded), "2027-01-02T10:20:30Z") {
			t.Errorf("after %s: %v: %s", c.before, err, decoded)
		}
	}
	wrapped := url.QueryEscape(encoded[:76] + "\r\n" + encoded[76:])
	if got := hideRequest(NewFinder(protocols.All, nil), "/", "SAMLResponse="+wrapped); strings.Contains(got, wrapped[100:140]) {
		t.Errorf("wrapped base64 is kept: %s", got)
	}
}

func TestOnlyKeysMayBeTheAppsOwn(t *testing.T) {
	f := NewFinder(protocols.All, nil)
	f.Environment([]string{"HSM_PIN=48291377", "SHOP_IBAN=GB82WEST12345698765432"})
	request, _ := tree.FromJSON(`{"body": {"a": "48291377", "b": "GB82WEST12345698765432", "api_key": "Zq8vT3kLm9Xw2Rb5", "card": "4242424242424242", "otp": "771204",
		"session": "{\"plan\": \"9fK2xQ7Lm4Zp8Rt1\"}"}}`)
	f.InCall(call.Call{Request: request})
	f.Call(call.Call{Request: request})
	var own []string
	hidden, _ := f.Found()
	for _, s := range sensitive.Own(hidden) {
		own = append(own, s.Value)
	}
	if slices.Sort(own); len(hidden) != 6 || !slices.Equal(own, []string{"48291377", "Zq8vT3kLm9Xw2Rb5"}) {
		t.Errorf("of %v, these may be the app's own: %q", hidden, own)
	}
}

func TestPublicFields(t *testing.T) {
	c := NewCensor(protocols.All, &sensitive.Fields{Public: []string{"Password", "X-Api-Key", "test_card", "password_hash"}}, []string{"db.password=real-one-42", "ADMIN_PASSWORD=seeded-one-42"})
	for _, text := range []string{
		`{"current_pwd": "throwaway-1", "password": "throwaway-1", "passwordRepeat": "1234", "pin": "«1234»", "token": "«abc123»"}`,
		`user[password]=admin&pwd=throwaway-1&db_password=«other-2»`,
		`{"testCard": "4242424242424242", "card": "«4111111111111111»", "password_hash": "$2a$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWy"}`,
		`{"password": "seeded-one-42", "memo": "«real-one-42»"}`,
	} {
		sent, want := marked(text)
		if got := hideRequest(c.finder, "/", sent); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	own := call.Call{Request: tree.Obj(tree.Str("real-one-42").As("password"))}
	if c.finder.InCall(own); c.finder.Call(own).Request.Equal(own.Request) {
		t.Error("the app's own password is left in a public field")
	}
	// A client's key is passed on as it is. The app's own is not, although its name is the same.
	c.finder.InRequest(inbound.Exchange{Request: inbound.Request{Header: http.Header{"X-Api-Key": {"client-key-1"}}}}.Trigger())
	for value, want := range map[string]string{"client-key-1": "client-key-1", "Zq8vT3kLm9Xw2Rb5": "[masked]"} {
		request, _ := tree.FromJSON(`{"method": "GET", "header": {"X-Api-Key": "[masked]"}}`)
		sent := call.Call{Protocol: "Http", Request: request, Withheld: []tree.Node{tree.Str(value).As("X-Api-Key")}}
		c.finder.InCall(sent)
		if got := c.finder.Call(c.finder.Unmasked(sent)).Request.Get("header").Get("X-Api-Key").Text; got != want {
			t.Errorf("%s is stored as %s", value, got)
		}
	}
}

func TestAccount(t *testing.T) {
	f := NewFinder(protocols.All, &sensitive.Fields{Secret: []string{"phone"}, Public: []string{"pin"}})
	hideRequest(f, "/", `{"user": {"email": "ann@example.test", "phone": "555-0100", "dob": null, "salary": 4000, "password": "hunter2"}, "pin": 4821, "tin": "078051120", "tax_id": "219099999", "memo": "4242424242424242"}`)
	hideRequest(f, "/", `<a><lastName>Lee</lastName><Email>bob@example.test</Email><plan>gold</plan></a>`)
	f.Found()
	got := f.Account()
	slices.Sort(got.Masked)
	if text := fmt.Sprint(got); text != "{[card password phone tax_id tin] [pin] [email salary lastName]}" {
		t.Errorf("got %s", text)
	}
}
