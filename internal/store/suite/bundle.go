package suite

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"provenflow/internal/model/sensitive"
)

// SecretsVariable is the environment variable from which CI takes the secrets that its sets need.
const SecretsVariable = "KEPLOY_SECRETS"

const (
	bundleVersion = "v1."
	maxBundle     = 64 << 20
)

// Bundle is real values by set and name, for the sets of earlier releases, which sealed none. Each keeps its stand-in, so that a value from another recording can be detected.
type Bundle map[string]map[string]bundled

type bundled struct{ StandIn, Value []byte }

// Add puts a set's secrets in the bundle.
func (b Bundle) Add(set string, secrets []sensitive.Secret) {
	b[set] = map[string]bundled{}
	for _, s := range secrets {
		b[set][s.Name] = bundled{[]byte(s.StandIn), []byte(s.Value)}
	}
}

// Of returns a set's secrets.
func (b Bundle) Of(set string) (secrets []sensitive.Secret) {
	for name, s := range b[set] {
		if len(s.StandIn) == len(s.Value) {
			secrets = append(secrets, sensitive.Secret{Name: name, StandIn: string(s.StandIn), Value: string(s.Value)})
		}
	}
	return secrets
}

// String is one word that any shell or CI takes as it is.
func (b Bundle) String() string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	json.NewEncoder(writer).Encode(b) // to memory, so it cannot fail
	writer.Close()
	return bundleVersion + base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

var errBadValue = errors.New(SecretsVariable + " is not a whole value from keploy secrets export: set it again")

func parseBundle(text string) (b Bundle, err error) {
	encoded, ok := strings.CutPrefix(text, bundleVersion)
	reader, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(encoded)))
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, maxBundle))
	}
	if !ok || err != nil || json.Unmarshal(data, &b) != nil {
		return nil, errBadValue
	}
	return b, nil
}
