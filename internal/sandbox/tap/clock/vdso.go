//go:build linux && (amd64 || arm64)

package clock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"provenflow/internal/sandbox/tap/seccomp"
)

// The functions that the stub stands in for. It gets one of these numbers from the function's thunk.
const (
	clockGettime = iota
	gettimeofday
	timeSeconds
)

// stubStart is the address of the stub's machine code, which is followed by stubEnd.
// It runs only as a copy inside another process.
func stubStart() *byte

const (
	stubEnd   = "STUB-END"
	stubLimit = 1024
)

// vdso is the kernel's vDSO, which is the same in every process, before and after our patch.
type vdso struct {
	original, patched []byte
	slot              int // offset of two words: the shared page's address in that process, and whether it is set
}

var loadVDSO = sync.OnceValues(func() (*vdso, error) {
	base, err := vdsoBase("/proc/self/auxv")
	if err != nil {
		return nil, err
	}
	var header elf.Header64
	if err := seccomp.Transfer(unix.ProcessVMReadv, os.Getpid(), base, seccomp.Bytes(&header)); err != nil {
		return nil, err
	}
	// Section headers come last in the image.
	image := make([]byte, int(header.Shoff)+int(header.Shnum)*int(header.Shentsize))
	if err := seccomp.Transfer(unix.ProcessVMReadv, os.Getpid(), base, image); err != nil {
		return nil, err
	}
	return planPatch(image)
})

func vdsoBase(auxvPath string) (uint64, error) {
	const atSysinfoEhdr = 33
	auxv, err := os.ReadFile(auxvPath)
	if err != nil {
		return 0, fmt.Errorf("we may not inspect it; make its file readable: %w", errors.Unwrap(err))
	}
	for ; len(auxv) >= 16; auxv = auxv[16:] {
		if binary.NativeEndian.Uint64(auxv) == atSysinfoEhdr {
			return binary.NativeEndian.Uint64(auxv[8:]), nil
		}
	}
	return 0, errors.New("the kernel gives it no vDSO")
}

// planPatch puts the slot, the stub and a thunk for each function behind the image's loaded part,
// over section headers that no running program reads, and points each function at its thunk.
func planPatch(image []byte) (*vdso, error) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	loaded := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD })
	if loaded < 0 {
		return nil, errors.New("the kernel's vDSO has no code")
	}
	segment := file.Progs[loaded]
	slot := (int(segment.Filesz) + 15) &^ 15
	code, _, _ := bytes.Cut(unsafe.Slice(stubStart(), stubLimit), []byte(stubEnd))
	patched := slices.Concat(image[:slot], make([]byte, 16), code)
	for _, symbol := range symbols {
		function, ok := functions[symbol.Name]
		if !ok {
			continue
		}
		entry, at := int(symbol.Value-segment.Vaddr), len(patched)
		detour := jump(at-entry, int(symbol.Size))
		if len(detour) > int(symbol.Size) {
			return nil, fmt.Errorf("the kernel's %s is too short to patch", symbol.Name)
		}
		copy(patched[entry:], detour)
		patched = append(patched, thunk(function, slot-at, slot+16-at)...)
	}
	if len(patched) > len(image) {
		return nil, errors.New("the kernel's vDSO has no room for a patch")
	}
	return &vdso{original: image[:len(patched)], patched: patched, slot: slot}, nil
}

// isPatched reports whether a thread's process reads our clocks.
func isPatched(tid int) bool {
	_, _, patched, _ := inspect(tid)
	return patched
}

// inspect finds a thread's vDSO, and tells whether we have patched it.
func inspect(tid int) (v *vdso, base uint64, patched bool, err error) {
	if v, err = loadVDSO(); err != nil {
		return nil, 0, false, err
	}
	if base, err = vdsoBase(fmt.Sprintf("/proc/%d/auxv", tid)); err != nil {
		return nil, 0, false, err
	}
	theirs := make([]byte, len(v.patched))
	if err := seccomp.Transfer(unix.ProcessVMReadv, tid, base, theirs); err != nil {
		return nil, 0, false, err
	}
	patched = bytes.Equal(theirs[:v.slot], v.patched[:v.slot])
	if !patched && !bytes.Equal(theirs, v.original) {
		return nil, 0, false, errors.New("its vDSO is not the kernel's")
	}
	return v, base, patched, nil
}

// patch shifts the caller's clock. The first time, it has one thread and has not yet read the time.
func patch(call *seccomp.Call) error {
	v, base, patched, err := inspect(int(call.TID))
	if err != nil || patched {
		return err
	}
	return overwrite(call, base, v.patched)
}

// rememberPage stores where the stub mapped the shared page, as it cannot write to the vDSO itself.
func rememberPage(call *seccomp.Call) error {
	if mapped := int64(call.Args[1]); mapped < 0 {
		return fmt.Errorf("it cannot map the shared clock: %w", unix.Errno(-mapped))
	}
	v, base, _, err := inspect(int(call.TID))
	if err != nil {
		return err
	}
	// The slot's second word says that the first is whole, for threads that read it meanwhile.
	if err := overwrite(call, base+uint64(v.slot), seccomp.Bytes(&call.Args[1])); err != nil {
		return err
	}
	return overwrite(call, base+uint64(v.slot)+8, []byte{1})
}

// overwrite writes to the caller's read-only memory, which gives it a private copy of the page.
func overwrite(call *seccomp.Call, address uint64, data []byte) error {
	memory, err := os.OpenFile(call.Proc("mem"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	if err := call.Waiting(); err != nil {
		return err
	}
	if _, err := memory.WriteAt(data, int64(address)); err != nil {
		return fmt.Errorf("the kernel forbids writing to its vDSO (see the boot option proc_mem.force_override): %w", errors.Unwrap(err))
	}
	return nil
}
