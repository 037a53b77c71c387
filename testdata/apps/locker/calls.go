package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
)

func servePartner() {
	serve("/", func(*http.Request) (int, any) { return http.StatusOK, object{"ok": true} })
	serve("/oauth", func(*http.Request) (int, any) {
		return http.StatusOK, object{"access_token": os.Getenv("ISSUED_TOKEN"), "token_type": "Bearer", "next_page_token": "CiAKGjBpNDd2Nmp2"}
	})
	// Nothing here says that the ticket is a secret.
	serve("/ticket", func(*http.Request) (int, any) { return http.StatusOK, object{"ticket": os.Getenv("TICKET")} })
}

func serveCalls() {
	key := os.Getenv("PARTNER_KEY")
	serve("POST /sync", func(*http.Request) (int, any) {
		log.Println("syncing with", key)
		form := url.Values{"client_secret": {key}, "scope": {"read"}}.Encode()
		grant := call("/oauth", form, "Content-Type", "application/x-www-form-urlencoded")
		issued, _ := grant["access_token"].(string)
		call("/raw", "signed by "+key+" today", "Authorization", "Bearer "+issued)
		call("/query?api_key="+url.QueryEscape(key)+"&as="+url.QueryEscape(key), "")
		call("/basic", "", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("shop:"+key)))
		call("/packed", gzipped(object{"account": key, "amount": 100}), "Content-Encoding", "gzip")
		if grant["token_type"] == nil {
			return http.StatusBadGateway, object{"error": "no grant"}
		}
		return http.StatusOK, object{"token_type": grant["token_type"], "page": grant["next_page_token"]}
	})
	ticket := ""
	serve("GET /ticket", func(*http.Request) (int, any) {
		ticket, _ = call("/ticket", "")["ticket"].(string)
		return http.StatusOK, object{"link": "/enter?t=" + url.QueryEscape(ticket)}
	})
	serve("POST /enter", func(*http.Request) (int, any) {
		return http.StatusOK, call("/enter", "", "X-Auth-Token", ticket)
	})
	serve("POST /echo", func(r *http.Request) (int, any) {
		return http.StatusOK, object{"base64": must(io.ReadAll(r.Body))}
	})
	// Every second call answers as the first did, across runs of the app.
	serve("GET /turn", func(*http.Request) (int, any) {
		turns, _ := os.ReadFile(os.ExpandEnv("$LASTING/turns"))
		os.WriteFile(os.ExpandEnv("$LASTING/turns"), append(turns, '.'), 0o644)
		return http.StatusOK, object{"even": len(turns)%2 == 0}
	})
	serve("GET /config", func(*http.Request) (int, any) { return http.StatusOK, object{"debug": false} })
}

func call(path, body string, header ...string) (answer object) {
	request := must(http.NewRequest("POST", os.Getenv("PARTNER_URL")+path, strings.NewReader(body)))
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	if response, err := http.DefaultClient.Do(request); err == nil {
		defer response.Body.Close()
		json.NewDecoder(response.Body).Decode(&answer)
	}
	return answer
}

func gzipped(value any) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	json.NewEncoder(writer).Encode(value)
	writer.Close()
	return packed.String()
}
