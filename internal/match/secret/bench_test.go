package secret

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"provenflow/internal/wire/inbound"
	"provenflow/internal/wire/protocols"
)

func BenchmarkMasking(b *testing.B) {
	random := make([]byte, 3_000_000)
	rand.NewChaCha8([32]byte{}).Read(random)
	for name, body := range map[string]string{
		"random": string(random),
		"base64": base64.StdEncoding.EncodeToString(random),
		"json":   strings.Repeat(`{"id":12345,"name":"c4ca4238a0b923820dcc509a6f75849b","note":"a \"plain\" line"},`, 40_000),
	} {
		b.Run(name, func(b *testing.B) {
			f := NewFinder(protocols.All, nil)
			f.Environment([]string{"API_KEY=k7Hq2xKd93mZrT5vB8nL", "DB_PASSWORD=hunter2x9"})
			exchange := inbound.Exchange{Response: inbound.Response{Status: 200, Body: body}}
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				f.InTrigger(exchange.Trigger())
				f.Trigger(exchange.Trigger())
			}
		})
	}
}
