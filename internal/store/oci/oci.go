// Package oci keeps mocks in an OCI registry. Each set's mocks are one blob, whose
// digest is their hash, under a tag that keeps the registry from collecting it.
package oci

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"provenflow/internal/host/env"
	"provenflow/internal/store/suite"
)

const (
	scheme       = "oci://"
	artifactType = "application/vnd.provenflow.mocks.v1"
	layerType    = artifactType + "+yaml"

	// checkTime bounds Has, for which status and every green gate wait.
	checkTime = 3 * time.Second
	// silence is how long a transfer may stand still, or a credential helper take.
	silence = 15 * time.Second
)

// Registry is a suite.Registry in one repository.
type Registry struct {
	logins  string // the file in which docker login keeps them
	repo    *remote.Repository
	silence time.Duration
}

// Open reads oci://HOST/REPO. It makes no connection.
func Open(e env.Env, address string) (*Registry, error) {
	name, ok := strings.CutPrefix(address, scheme)
	repo, err := remote.NewRepository(strings.TrimSuffix(name, "/"))
	if !ok || err != nil || repo.Reference.Reference != "" {
		// The address is not shown, as it may hold a password.
		return nil, errors.New("it is not like oci://ghcr.io/team/mocks: a host and a repository in lower case, with no tag and no login (use docker login)")
	}
	r := &Registry{repo: repo, silence: silence, logins: filepath.Join(e.Abs(cmp.Or(e.Get("DOCKER_CONFIG"), filepath.Join(e.Get("HOME"), ".docker"))), "config.json")}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = r.dial
	repo.Client = &auth.Client{Client: &http.Client{Transport: transport}, Cache: auth.NewCache(), Credential: r.dockerLogin}
	if repo.PlainHTTP = isLoopback(repo.Reference.Registry); repo.PlainHTTP {
		repo.Client = &eitherScheme{Client: repo.Client, host: repo.Reference.Registry}
	}
	return r, nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback()
}

// eitherScheme turns to HTTPS for a loopback registry that answers plain HTTP as TLS servers do: with 400.
type eitherScheme struct {
	remote.Client
	host   string
	secure atomic.Bool
}

func (t *eitherScheme) Do(plain *http.Request) (*http.Response, error) {
	if plain.URL.Host != t.host || plain.URL.Scheme != "http" {
		return t.Client.Do(plain)
	}
	secure := plain.Clone(plain.Context())
	if secure.URL.Scheme = "https"; t.secure.Load() {
		return t.Client.Do(secure)
	}
	refusal, err := t.Client.Do(plain)
	if err != nil || refusal.StatusCode != http.StatusBadRequest || plain.Body != nil {
		return refusal, err
	}
	response, err := t.Client.Do(secure)
	if errors.Is(err, http.ErrSchemeMismatch) {
		return refusal, nil
	}
	refusal.Body.Close()
	t.secure.Store(err == nil)
	return response, err
}

func (r *Registry) String() string { return scheme + r.repo.Reference.String() }

// tagOf avoids sha256-HEX, which registries keep for lists of referrers.
func tagOf(hash string) string { return "mocks-" + digest.Digest(hash).Encoded() }

// isEmpty reports mocks that need no storing, which is as well: some registries refuse an empty blob.
func isEmpty(hash string) bool { return hash == digest.FromBytes(nil).String() }

// Has implements suite.Registry.
func (r *Registry) Has(hash string) (bool, error) {
	if isEmpty(hash) {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTime)
	defer cancel()
	_, err := r.repo.Resolve(ctx, tagOf(hash))
	if err == nil {
		_, err = r.repo.Blobs().Resolve(ctx, hash)
	}
	if errors.Is(err, errdef.ErrNotFound) {
		return false, nil
	}
	return err == nil, r.explain(err, checkTime)
}

// Get implements suite.Registry. The caller checks the hash.
func (r *Registry) Get(hash string) ([]byte, error) {
	if isEmpty(hash) {
		return nil, nil
	}
	blob, body, err := r.repo.Blobs().FetchReference(context.Background(), hash)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, r.explain(err, r.silence)
	}
	defer body.Close()
	if blob.Size > suite.MaxMocks {
		return nil, fmt.Errorf("%s: %s is over %d MiB", r, hash, suite.MaxMocks>>20)
	}
	mocks, err := io.ReadAll(io.LimitReader(body, blob.Size))
	return mocks, r.explain(err, r.silence)
}

// Put implements suite.Registry.
func (r *Registry) Put(hash string, mocks []byte) error {
	if isEmpty(hash) {
		return nil
	}
	layer := content.NewDescriptorFromBytes(layerType, mocks)
	layer.Annotations = map[string]string{spec.AnnotationTitle: suite.MocksFile}
	config := spec.DescriptorEmptyJSON
	manifest, err := json.Marshal(spec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: spec.MediaTypeImageManifest,
		ArtifactType: artifactType, Config: config, Layers: []spec.Descriptor{layer},
	})
	ctx := context.Background()
	if err == nil {
		err = r.repo.Push(ctx, config, bytes.NewReader(config.Data))
	}
	if err == nil {
		err = r.repo.Push(ctx, layer, bytes.NewReader(mocks))
	}
	if err == nil {
		err = r.repo.PushReference(ctx, content.NewDescriptorFromBytes(spec.MediaTypeImageManifest, manifest), bytes.NewReader(manifest), tagOf(hash))
	}
	if wantsLogin(err) {
		return fmt.Errorf("%s wants a login that it accepts for writing: run docker login %s", r, r.repo.Reference.Registry)
	}
	return r.explain(err, r.silence)
}

func wantsLogin(err error) bool {
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	return errors.Is(err, auth.ErrBasicCredentialNotFound) || refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden)
}

// unreadLogin is a fault of Docker's config or of a credential helper.
type unreadLogin struct{ error }

// explain words an error, leaving out URLs, whose queries may be signed.
func (r *Registry) explain(err error, waited time.Duration) error {
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	failure, failed := errors.AsType[*url.Error](err)
	login, unread := errors.AsType[unreadLogin](err)
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return nil
	case unread:
		return fmt.Errorf("%s wants a login, and Docker's login cannot be read: %v", r, login.error)
	case untrusted:
		return fmt.Errorf("%s has a certificate that is not trusted (%v): if a CA of your own signed it, name that CA's file in SSL_CERT_FILE", r, certificate.Err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s speaks plain HTTP, which is used only on localhost", r)
	case wantsLogin(err):
		return fmt.Errorf("%s wants a login that it accepts: run docker login %s", r, r.repo.Reference.Registry)
	case refused && len(refusal.Errors) == 0:
		return fmt.Errorf("%s answered %d %s", r, refusal.StatusCode, http.StatusText(refusal.StatusCode))
	case refused:
		return fmt.Errorf("%s answered %d %s (%v)", r, refusal.StatusCode, http.StatusText(refusal.StatusCode), refusal.Errors)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s is unreachable: no answer within %v; check the network and mock.registry", r, waited)
	case failed:
		return fmt.Errorf("%s is unreachable: %v; check the network and mock.registry", r, failure.Err)
	}
	return fmt.Errorf("%s: %v", r, err)
}

// dockerLogin is asked only when a registry wants a login.
func (r *Registry) dockerLogin(ctx context.Context, hostPort string) (auth.Credential, error) {
	store, err := credentials.NewStore(r.logins, credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, unreadLogin{err}
	}
	ctx, cancel := context.WithTimeout(ctx, r.silence)
	defer cancel()
	login, err := credentials.Credential(store)(ctx, hostPort)
	if err != nil {
		return login, unreadLogin{err}
	}
	return login, nil
}

func (r *Registry) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: r.silence}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return idleTimeoutConn{conn, r.silence}, nil
}

// idleTimeoutConn ends a connection that stands still, however long a moving one takes.
type idleTimeoutConn struct {
	net.Conn
	silence time.Duration
}

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}
