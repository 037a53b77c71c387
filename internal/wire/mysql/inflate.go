package mysql

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"io"

	"github.com/klauspost/compress/zstd"

	"provenflow/internal/wire"
)

// inflater undoes the compressed protocol, which wraps the stream of frames in frames of its own.
type inflater struct {
	in    io.Reader
	zstd  bool
	plain bytes.Buffer
}

func inflated(in *bufio.Reader, caps capabilities) *bufio.Reader {
	if !caps.has(capZlib | capZstd) {
		return in
	}
	return bufio.NewReader(&inflater{in: in, zstd: !caps.has(capZlib)})
}

func (z *inflater) Read(p []byte) (int, error) {
	for z.plain.Len() == 0 {
		if err := z.fill(); err != nil {
			return 0, err
		}
	}
	return z.plain.Read(p)
}

func (z *inflater) fill() error {
	header := fields{rest: make([]byte, 7)}
	if _, err := io.ReadFull(z.in, header.rest); err != nil {
		return err
	}
	packed, _, size := int64(header.uint(3)), header.uint(1), int64(header.uint(3))
	if size == 0 {
		_, err := io.CopyN(&z.plain, z.in, packed)
		return err
	}
	body, err := wire.AppendNext(nil, z.in, int(packed))
	if err != nil {
		return err
	}
	var plain io.Reader
	if z.zstd { // with no concurrency it starts no goroutine, and needs no Close
		plain, err = zstd.NewReader(bytes.NewBuffer(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(wire.MaxMessage))
	} else {
		plain, err = zlib.NewReader(bytes.NewBuffer(body))
	}
	if err == nil {
		_, err = io.CopyN(&z.plain, plain, size)
	}
	if err != nil {
		return errMalformed
	}
	return nil
}
