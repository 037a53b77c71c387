package inbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"provenflow/internal/model/trigger"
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

// AwaitHealthy polls a URL for a 2xx. One that names no port is asked on the first that the app opens.
func AwaitHealthy(ctx context.Context, healthURL string, app trigger.App) error {
	target, err := ParseHealthURL(healthURL)
	if err != nil {
		return err
	}
	port, _ := strconv.Atoi(target.Port())
	dial, err := app.Listening(ctx, port)
	if err != nil {
		return err
	}
	client := &Client{Dial: dial}
	defer client.Close()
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
