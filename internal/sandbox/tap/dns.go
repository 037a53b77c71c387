//go:build linux && (amd64 || arm64)

package tap

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"time"
)

// dnsLimit is how long we wait for a DNS server. Resolvers have asked again by then.
const dnsLimit = 10 * time.Second

type dialer = func(context.Context) (net.Conn, error)

// answerQuery answers one query that came over UDP.
func (a *App) answerQuery(port *net.UDPConn, client, server netip.AddrPort, query []byte) {
	dial := func(ctx context.Context) (net.Conn, error) { return a.dial(ctx, "udp", server.String()) }
	if reply := a.network.Resolve(query, asker(dial, exchangeDatagram)); reply != nil {
		_, _ = port.WriteToUDPAddrPort(reply, client)
	}
}

// serveDNS answers the queries of a TCP connection.
func (a *App) serveDNS(conn net.Conn, dial dialer) {
	defer conn.Close()
	for {
		query, err := readFramed(conn)
		if err != nil {
			return
		}
		if reply := a.network.Resolve(query, asker(dial, exchangeFramed)); reply != nil && writeFramed(conn, reply) != nil {
			return
		}
	}
}

// asker puts each query to the real server on a new connection.
func asker(dial dialer, exchange func(net.Conn, []byte) ([]byte, error)) func(context.Context, []byte) ([]byte, error) {
	return func(ctx context.Context, query []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, dnsLimit)
		defer cancel()
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
		return exchange(conn, query)
	}
}

func exchangeDatagram(conn net.Conn, query []byte) ([]byte, error) {
	if _, err := conn.Write(query); err != nil {
		return nil, err
	}
	buf := make([]byte, maxDatagram)
	n, err := conn.Read(buf)
	return bytes.Clone(buf[:n]), err
}

func exchangeFramed(conn net.Conn, query []byte) ([]byte, error) {
	if err := writeFramed(conn, query); err != nil {
		return nil, err
	}
	return readFramed(conn)
}

func writeFramed(w io.Writer, message []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...))
	return err
}

func readFramed(r io.Reader) ([]byte, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err := io.ReadFull(r, message)
	return message, err
}
