package learn

import (
	"encoding/base64"
	"regexp"
	"strings"

	"provenflow/internal/model/codec"
	"provenflow/internal/model/learned"
	"provenflow/internal/model/tree"
)

var (
	jwtPattern = regexp.MustCompile(`^eyJ[\w-]+\.eyJ[\w-]+\.[\w-]*`)
	// encodedPattern is a JSON object in base64, as in a session cookie or a cursor. Rails appends "--" and a signature.
	encodedPattern = regexp.MustCompile(`^eyJ(?:-?(?:[\w+/]|%2[BF]))+(?:=|%3D)*`)
)

func measureJWT(recorded, text string) int {
	jwt := jwtPattern.FindString(text)
	signature := func(jwt string) int { return len(jwt) - strings.LastIndexByte(jwt, '.') }
	if signature(jwt) != signature(recorded) {
		return 0
	}
	return len(jwt)
}

func encodedPair(want, got string) (a, b string, form learned.Form) {
	if a, b, form = patternPair(jwtPattern, learned.JWT, want, got); form != "" {
		return a, b, form
	}
	a, b, form = patternPair(encodedPattern, learned.Encoded, want, got)
	if _, ok := tree.FromJSON(fromBase64(a).Text); !ok {
		return "", "", ""
	}
	return a, b, form
}

// base64Pattern is any other value in base64.
var base64Pattern = regexp.MustCompile(`^(?:[\w+/-]|%2[BF])+(?:=|%3D)*`)

func inBase64(c byte) bool { return inToken(c) && c != '.' }

// packedPair reads two values in base64 that hold something in an encoding of package codec, such as compressed JSON.
func packedPair(want, got string) (a, b string, form learned.Form) {
	const shortest = 24
	if a, b, form = patternPair(base64Pattern, learned.Encoded, want, got); len(a) >= shortest {
		if _, _, ok := codec.OpenBoth(unescaped(a), unescaped(b)); ok {
			return a, b, form
		}
	}
	return "", "", ""
}

func measureEncoded(recorded, text string) int {
	if encodedPattern.MatchString(recorded) {
		return len(encodedPattern.FindString(text))
	}
	return len(base64Pattern.FindString(text))
}

// opened returns the fields inside a JWT or an encoded object.
func opened(form learned.Form, text string) tree.Node {
	if form == learned.Encoded {
		return tree.Obj(fromBase64(text).As("(decoded)"))
	}
	header, rest, _ := strings.Cut(text, ".")
	payload, _, _ := strings.Cut(rest, ".")
	return tree.Obj(fromBase64(header).As("(header)"), fromBase64(payload).As("(claims)"))
}

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

func fromBase64(encoded string) tree.Node {
	text, _ := base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(unescaped(encoded)))
	return tree.Str(string(text))
}

// Claims returns those of the first JWT in a text, with its header as one more. It is Absent if there is none.
func Claims(text string) tree.Node {
	parts := strings.Split(jwtPattern.FindString(text[max(0, strings.Index(text, "eyJ")):]), ".")
	if len(parts) != 3 {
		return tree.Node{}
	}
	header, _ := tree.FromJSON(fromBase64(parts[0]).Text)
	if claims, ok := tree.FromJSON(fromBase64(parts[1]).Text); ok {
		return claims.With(header.As("(header)"))
	}
	return tree.Node{}
}
