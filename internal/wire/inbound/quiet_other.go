//go:build !unix

package inbound

import "net"

// quiet cannot tell here, so no connection is used again.
func quiet(net.Conn) bool { return false }
