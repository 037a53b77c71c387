package inbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const healthTimeout = time.Minute

// ParseHealthURL refuses a URL that AwaitHealthy could not poll.
func ParseHealthURL(healthURL string) (*url.URL, error) {
	target, err := url.Parse(healthURL)
	if err != nil || target.Scheme != "http" {
		return nil, fmt.Errorf("the health URL %q is not like http://localhost:8080/health", healthURL)
	}
	return target, nil
}

// AwaitHealthy polls a URL for a 2xx, with the client for its port, which is 0 if it names none.
func AwaitHealthy(ctx context.Context, healthURL string, clientFor func(port int) (*Client, error)) error {
	target, err := ParseHealthURL(healthURL)
	if err != nil {
		return err
	}
	port, _ := strconv.Atoi(target.Port())
	client, err := clientFor(port)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, healthTimeout, errors.New("the health URL gave no 2xx within "+healthTimeout.String()))
	defer cancel()
	probe := Request{Method: http.MethodGet, URL: healthURL, ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{"Host": {target.Host}}}
	for {
		if response, err := client.Do(ctx, probe, Response{}); err == nil && response.Status/100 == 2 {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
