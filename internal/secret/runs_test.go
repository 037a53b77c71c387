package secret

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"strconv"
	"testing"
)

func TestSkippingBinaryDataMissesNothing(t *testing.T) {
	values := []string{"k7Hq2x", "swordfish", "pä55 wörd+Ж/\x01", "k7Hq2xKd93mZrT5vB8nL"}
	spellings := []func(string) string{
		url.QueryEscape, strconv.QuoteToASCII,
		func(s string) string { return s },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return hex.EncodeToString([]byte(s)) },
	}
	f, dice := NewFinder(nil), rand.New(rand.NewPCG(1, 2))
	for _, value := range values {
		f.table.add(value, f.draw(value))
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
