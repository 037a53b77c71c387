package secret

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"testing"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

func TestSkippingBinaryDataMissesNothing(t *testing.T) {
	values := []string{"k7Hq2x", "swordfish", "pä55 wörd+Ж/\x01", "k7Hq2xKd93mZrT5vB8nL"}
	spellings := []func(string) string{
		url.QueryEscape, strconv.QuoteToASCII,
		func(s string) string { return s },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return hex.EncodeToString([]byte(s)) },
	}
	f, dice := NewFinder(protocols.All, nil), rand.New(rand.NewPCG(1, 2))
	for _, value := range values {
		f.table.add(value, f.draw(field{}, value))
	}
	noise := func() string {
		b := make([]byte, dice.IntN(12))
		for i := range b {
			b[i] = byte(dice.Uint32())
		}
		return string(b)
	}
	for range 5000 {
		value := values[dice.IntN(len(values))]
		for range 2 {
			value = spellings[dice.IntN(len(spellings))](value)
		}
		text := noise() + value + noise()
		want := edited(text, func(b []byte) { inEveryEncoding(b, maxLayers, f.table.swap) })
		if got := f.Text(text); got != want {
			t.Fatalf("%q became %q, but %q when read whole", text, got, want)
		}
	}
}

func TestBinaryDataHasOnlyTheSecretsOfItsText(t *testing.T) {
	noise := make([]byte, 20_000_000)
	rand.NewChaCha8([32]byte{}).Read(noise)
	const part = "\r\n--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\npä55wört\r\n--b--"
	f := NewFinder(protocols.All, nil)
	f.InTrigger(inbound.Exchange{Request: inbound.Request{Body: string(noise) + "\x12\x10token=k7Hq2xKd93&\x00" + part}}.Trigger())
	var found []string
	_, spare := f.Found()
	for _, s := range sensitive.Own(spare) { // which leaves out the password's hashes
		found = append(found, s.Value)
	}
	if slices.Sort(found); !slices.Equal(found, []string{"k7Hq2xKd93", "pä55wört"}) {
		t.Errorf("found %q", found)
	}
}
