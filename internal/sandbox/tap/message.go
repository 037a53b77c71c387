//go:build linux && (amd64 || arm64)

package tap

import (
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

const maxVector = 1024 // the kernel's limit on a message's buffers, and on a call's messages

// msghdr is the C struct, whose pointers are the app's.
type msghdr struct {
	name        uint64
	nameSize    uint32
	buffers     uint64
	bufferCount uint64
	_           uint64
	controlSize uint64
	flags       int32
}

// iovec is the C struct.
type iovec struct{ base, size uint64 }

// message is a datagram in the app's memory, as any of the send and receive calls describes it.
type message struct {
	msghdr
	at     uint64 // where the header is, if the call has one
	buffer iovec  // otherwise the call's one buffer
}

func readMessages(call *seccomp.Call) ([]message, error) {
	const sizeofMmsghdr = unix.SizeofMsghdr + 8
	count := uint32(1)
	switch call.Nr {
	case unix.SYS_SENDTO, unix.SYS_RECVFROM:
		header := msghdr{name: call.Args[4], nameSize: uint32(call.Args[5])}
		return []message{{msghdr: header, buffer: iovec{call.Args[1], call.Args[2]}}}, nil
	case unix.SYS_SENDMMSG:
		count = min(uint32(call.Args[2]), maxVector)
	}
	messages := make([]message, count)
	for i := range messages {
		m := &messages[i]
		m.at = call.Args[1] + uint64(i)*sizeofMmsghdr
		if err := call.Read(m.at, seccomp.Bytes(&m.msghdr)); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func (m message) hasName() bool { return m.name != 0 && m.nameSize != 0 }

func (m message) destination(call *seccomp.Call) (Addr, error) {
	if !m.hasName() {
		return Addr{}, nil
	}
	return readAddr(call, m.name, int(min(m.nameSize, maxSockaddr)))
}

func (m message) vector(call *seccomp.Call) ([]iovec, error) {
	if m.at == 0 {
		return []iovec{m.buffer}, nil
	}
	if m.bufferCount > maxVector {
		return nil, unix.EMSGSIZE
	}
	vector := make([]iovec, m.bufferCount)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(vector))), len(vector)*unix.SizeofIovec)
	return vector, call.Read(m.buffers, memory)
}

func (m message) payload(call *seccomp.Call) ([]byte, error) {
	vector, err := m.vector(call)
	if err != nil {
		return nil, err
	}
	var payload []byte
	for _, buffer := range vector {
		if buffer.size > uint64(maxDatagram-len(payload)) {
			return nil, unix.EMSGSIZE
		}
		part := make([]byte, buffer.size)
		if err := call.Read(buffer.base, part); err != nil {
			return nil, err
		}
		payload = append(payload, part...)
	}
	return payload, nil
}

// deliver completes the app's recvfrom or recvmsg with a datagram.
func deliver(call *seccomp.Call, s *socket, datagram []byte, from netip.AddrPort, flags int) (seccomp.Result, error) {
	messages, err := readMessages(call)
	if err != nil {
		return succeed, err
	}
	m := messages[0]
	rest, err := m.fill(call, datagram)
	if err != nil {
		return succeed, err
	}
	sizePointer := call.Args[5]
	if m.at != 0 {
		sizePointer = m.at + uint64(unsafe.Offsetof(m.nameSize))
		m.controlSize, m.flags = 0, 0
		if rest > 0 {
			m.flags = unix.MSG_TRUNC
		}
		err = call.Write(m.at, seccomp.Bytes(&m.msghdr))
	}
	if err == nil && m.name != 0 {
		err = s.show(call, Addr{IP: from}, m.name, sizePointer)
	}
	if flags&unix.MSG_TRUNC != 0 {
		return seccomp.Return(len(datagram)), err
	}
	return seccomp.Return(len(datagram) - rest), err
}

// fill copies data to the message's buffers, and returns how much did not fit.
func (m message) fill(call *seccomp.Call, data []byte) (int, error) {
	vector, err := m.vector(call)
	if err != nil {
		return 0, err
	}
	for _, buffer := range vector {
		n := min(buffer.size, uint64(len(data)))
		if err := call.Write(buffer.base, data[:n]); err != nil {
			return 0, err
		}
		data = data[n:]
	}
	return len(data), nil
}
