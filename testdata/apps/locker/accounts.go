package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"time"

	_ "github.com/lib/pq"
	"golang.org/x/crypto/bcrypt"
)

type account struct{ Name, Email, Password string }

func serveAccounts() {
	serve("GET /me", func(r *http.Request) (int, any) {
		token := bearer(r)
		if end := strings.LastIndexByte(token, '.'); end < 0 || token != signed(token[:end]) {
			return http.StatusUnauthorized, object{"error": "invalid token"}
		}
		return http.StatusOK, json.RawMessage(must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])))
	})
	if os.Getenv("DATABASE_URL") == "" {
		return
	}
	db := must(sql.Open("postgres", os.Getenv("DATABASE_URL")))
	must(db.Exec(`CREATE TABLE IF NOT EXISTS admin (name text, email text, password text)`))
	serve("POST /signup", func(r *http.Request) (int, any) {
		a := accountIn(r)
		if len(a.Password) < 5 {
			return http.StatusUnprocessableEntity, object{"password": "must have 5 characters", "password_required": true}
		}
		hash := must(bcrypt.GenerateFromPassword([]byte(a.Password), bcrypt.MinCost))
		must(db.Exec(`INSERT INTO admin (name, email, password) VALUES ($1, $2, $3)`, a.Name, strings.ToLower(a.Email), string(hash)))
		return http.StatusCreated, object{"name": a.Name, "contact": strings.ToLower(a.Email)}
	})
	serve("POST /login", func(r *http.Request) (int, any) {
		a, hash := accountIn(r), ""
		db.QueryRow(`SELECT password FROM admin WHERE name = $1`, a.Name).Scan(&hash)
		if bcrypt.CompareHashAndPassword([]byte(hash), []byte(a.Password)) != nil {
			return http.StatusUnauthorized, object{"error": "wrong password"}
		}
		claims := must(json.Marshal(object{"sub": a.Name, "iat": time.Now().Unix()}))
		encode := base64.RawURLEncoding.EncodeToString
		return http.StatusOK, object{"token": signed(encode([]byte(`{"alg":"HS256"}`)) + "." + encode(claims))}
	})
}

func accountIn(r *http.Request) (a account) {
	json.NewDecoder(r.Body).Decode(&a)
	return a
}

func signed(text string) string {
	mac := hmac.New(sha256.New, []byte(os.Getenv("SIGNING_KEY")))
	mac.Write([]byte(text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
