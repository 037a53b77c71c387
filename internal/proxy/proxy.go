// Package proxy stands between the tap and the protocols.
package proxy

import (
	"context"
	"errors"
	"net"

	"provenflow/internal/call"
	"provenflow/internal/tap"
)

type Proxy struct{}

func Recorder(sink call.Sink, real Real) (*Proxy, error) { return nil, errors.ErrUnsupported }
func Replayer(book call.Book, real Real) (*Proxy, error) { return nil, errors.ErrUnsupported }
func (*Proxy) Connect(to tap.Addr, dial func(context.Context) (net.Conn, error)) (serve func(net.Conn), err error) {
	return nil, errors.ErrUnsupported
}
func (*Proxy) Resolve(query []byte, ask func(context.Context, []byte) ([]byte, error)) []byte {
	return nil
}
func (*Proxy) Env() []string     { return nil }
func (*Proxy) Close()            {}
func Key(c *call.Call) string    { return "" }
func Label(c *call.Call) string  { return "" }
func Knows(protocol string) bool { return false }
