package sensitive

import (
	"strings"
	"testing"
)

func TestKindsOfNames(t *testing.T) {
	n := NewNames(nil)
	for _, c := range []struct {
		classify func(string) Field
		want     Kind
		names    string
	}{
		{n.Field, Password, "password user[password] passwordRepeat password2 smtp_pw dbpass recovery_phrase"},
		{n.Field, Token, "api_key api.key API_KEY_PROD X-Auth-Token client_assertion password_hash totp_seed 2fa_seed SAMLResponse"},
		{n.Field, Doubtful, "signature sid session_tokens tokenValue X-Admin-Key"},
		{n.Field, Vague, "key code credentials.live secrets.pin"},
		{n.Field, Plain, "next_page_token token_type X-Idempotency-Key key2 STRIPE_KEY author email pin"},
		{n.Setting, Token, "STRIPE_KEY MAIL_PASS PAGERDUTY_TOKEN NEXT_PUBLIC_API_KEY --key"},
		{n.Setting, Doubtful, "maps.browserKey maps.key"},
		{n.Setting, Vague, "CACHE_KEY --sort-key"},
		{n.Setting, Plain, "PWD OLDPWD PORT"},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if got := c.classify(name).Kind; got != c.want {
				t.Errorf("%s is of kind %d, want %d", name, got, c.want)
			}
		}
	}
}

func TestShapesOfNames(t *testing.T) {
	n := NewNames(nil)
	for want, names := range map[*Shape]string{
		pin:  "pin PIN cardPin userPIN pin_code new_pin_confirmation user.pin",
		code: "otp OTPCode 2fa_code otp:ann mfa[code]",
		cvv:  "cvv CVV2 cvvValue card[code]",
		card: "cardNumber card.number PAN",
		nil:  "spin shipping japan span discard code card.id pin:42 hotplug",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := n.Field(name).Shape; got != want {
				t.Errorf("%s has the shape %v, want %v", name, got, want)
			}
		}
	}
}
