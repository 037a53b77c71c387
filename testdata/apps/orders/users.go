package main

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
)

const sessionLife = 12 * time.Hour

type credentials struct{ Email, Password string }

func (s *shop) signUp(w http.ResponseWriter, r *http.Request) error {
	var c credentials
	if err := decode(r, &c); err != nil {
		return err
	}
	if !strings.Contains(c.Email, "@") || len(c.Password) < 8 {
		return invalid("give an email and a password of 8 or more characters")
	}
	u := user{uuid.NewString(), strings.ToLower(c.Email), hashPassword(c.Password, randomHex(8)), now()}
	if err := s.store.addUser(r.Context(), u); err != nil {
		return err
	}
	s.payments.mail(u.Email, "welcome")
	return reply(w, http.StatusCreated, u)
}

func (s *shop) logIn(w http.ResponseWriter, r *http.Request) error {
	var c credentials
	if err := decode(r, &c); err != nil {
		return err
	}
	u, err := s.store.userByEmail(r.Context(), strings.ToLower(c.Email))
	if err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	salt, _, _ := strings.Cut(u.PasswordHash, "$")
	if subtle.ConstantTimeCompare([]byte(hashPassword(c.Password, salt)), []byte(u.PasswordHash)) != 1 {
		return errBadLogin
	}
	token, expires := randomHex(24), now().Add(sessionLife)
	if err := s.store.addSession(r.Context(), token, u.ID, expires); err != nil {
		return err
	}
	http.SetCookie(w, &http.Cookie{Name: "session", Value: token, Path: "/", Expires: expires, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	return reply(w, http.StatusOK, map[string]any{"user_id": u.ID, "expires_at": expires})
}

func (s *shop) logOut(w http.ResponseWriter, r *http.Request, _ user) error {
	if err := s.store.endSession(r.Context(), sessionToken(r)); err != nil {
		return err
	}
	http.SetCookie(w, &http.Cookie{Name: "session", Path: "/", MaxAge: -1})
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func me(w http.ResponseWriter, _ *http.Request, u user) error { return reply(w, http.StatusOK, u) }

func (s *shop) signedIn(next func(http.ResponseWriter, *http.Request, user) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if sessionToken(r) == "" {
			return errNoLogin
		}
		u, err := s.store.userBySession(r.Context(), sessionToken(r))
		if errors.Is(err, errNotFound) {
			return errNoLogin
		} else if err != nil {
			return err
		}
		return next(w, r, u)
	}
}

func sessionToken(r *http.Request) string {
	cookie, err := r.Cookie("session")
	if err != nil {
		return ""
	}
	return cookie.Value
}

// hashPassword uses far fewer rounds than a real shop would, to keep the tests quick.
func hashPassword(password, salt string) string {
	key, _ := pbkdf2.Key(sha256.New, password, []byte(salt), 1000, sha256.Size)
	return fmt.Sprintf("%s$%x", salt, key)
}

func randomHex(bytes int) string {
	b := make([]byte, bytes)
	rand.Read(b)
	return hex.EncodeToString(b)
}
