package inbound

import (
	"net/http"
	"strings"
	"testing"
)

func TestChangeOf(t *testing.T) {
	status := func(code int) Response { return Response{Status: code} }
	with := func(code int, name, value string) Response {
		return Response{Status: code, Header: http.Header{name: {value}}}
	}
	to := func(location string) Response { return with(302, "Location", location) }
	grpc := func(code string) Response {
		return Response{Status: 200, Trailer: http.Header{"Grpc-Status": {code}}}
	}
	for name, c := range map[string]struct {
		was, is Response
		grave   bool
	}{
		"the same error":        {status(404), status(404), false},
		"another success":       {status(200), status(201), false},
		"another error":         {status(404), status(401), true},
		"a page now redirects":  {status(200), to("/login"), true},
		"an error is gone":      {status(403), status(200), true},
		"no longer cached":      {status(304), status(200), true},
		"no answer":             {status(200), status(0), true},
		"a gRPC error":          {grpc("0"), grpc("16"), true},
		"another kind of move":  {to("/home"), with(303, "Location", "/home"), false},
		"another page":          {to("/home"), to("/login"), true},
		"another host":          {to("https://a.test/"), to("https://b.test/"), true},
		"another spelling":      {to("home"), to("http://shop:80/account/home"), false},
		"a new row":             {to("/orders/7"), to("/orders/12"), false},
		"a numbered slug":       {to("/p/hi-2"), to("/p/hi-3"), false},
		"a row became a word":   {to("/orders/7"), to("/orders/new"), true},
		"words with digits":     {to("/2fa"), to("/404"), true},
		"a followed value":      {to("/p/recorded"), to("/p/live"), false},
		"a new token":           {to("/cb?state=a1B2%2Fc3D4&v=1"), to("/cb?v=1&state=z9Y8x7W6v5"), false},
		"an error parameter":    {to("/login"), to("/login?error"), true},
		"an error flag":         {to("/login?error=0"), to("/login?error=1"), true},
		"a numbered outcome":    {to("/pay?status=1"), to("/pay?status=2"), true},
		"a numbered error":      {to("/?errorCode=E1001AB7"), to("/?errorCode=E2002CD9"), true},
		"an error's page":       {to("/errors/403"), to("/errors/500"), true},
		"a wizard's step":       {to("/signup/step-2"), to("/signup/step-1"), true},
		"a post's row":          {to("/ann/status/7"), to("/ann/status/1798898400123"), false},
		"another service":       {to("http://shop:9000/"), to("http://shop:9001/"), true},
		"another message":       {to("/?m=Welcome+back"), to("/?m=Account+locked"), true},
		"a nested row":          {to("/login?next=/orders/7"), to("/login?next=/orders/8"), false},
		"a nested page":         {to("/go?to=/account/home"), to("/go?to=/account/locked"), true},
		"a fragment's page":     {to("/#/account/home"), to("/#/account/locked"), true},
		"a fragment's token":    {to("/#token=a1B2c3D4"), to("/#token=z9Y8x7W6"), false},
		"htmx":                  {status(200), with(200, "Hx-Redirect", "/login"), true},
		"a refresh":             {with(200, "Refresh", "0; url=/home"), with(200, "Refresh", "0; URL=/login"), true},
		"what was created":      {with(201, "Location", "/a"), with(201, "Location", "/b"), false},
		"back to the same page": {status(304), to("/account/login"), true},
	} {
		got := changeOf("http://shop/account/login", c.was, c.is, strings.NewReplacer("recorded", "live").Replace)
		if got.OtherOutcome != c.grave || c.grave && got.Text == "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
