#include "go_asm.h"
#include "textflag.h"

#define SYS_close 3
#define SYS_mmap 9
#define SYS_getsockname 51
#define SYS_clock_gettime 228
#define EINTR 4
#define BILLION 1000000000

// The stub's scratch space, in the red zone.
#define SECONDS -16(SP)
#define NANOS -8(SP)
#define FUNCTION -24(SP)
#define ARG0 -32(SP)
#define ARG1 -40(SP)
#define CLOCK -48(SP) // the one to ask the kernel for

TEXT ·stubStart(SB), NOSPLIT, $0-8
	LEAQ stub<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// The stub follows the C calling convention, with the function in AX and the slot's address in R11.
TEXT stub<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ $0, CLOCK
	CMPL AX, $const_clockGettime
	JNE  shifted
	CMPL DI, $const_lastClock
	JHI  other
	MOVL $const_wallClocks, CX
	BTL  DI, CX
	JCS  shifted
	MOVL DI, CLOCK
	MOVL $const_monotonicClocks, CX
	BTL  DI, CX
	JCS  shifted

other:
	MOVL $SYS_clock_gettime, AX
	SYSCALL
	RET

shifted:
	MOVQ AX, FUNCTION
	MOVQ DI, ARG0
	MOVQ SI, ARG1
	CMPB 8(R11), $0
	JEQ  ask
	MOVQ (R11), R8

mapped:
	// From here to split, this is page.read. R8 is the page, R9 the generation and R10 its setting.
	MOVQ  page_generation(R8), R9
	MOVL  R9, R10
	ANDL  $(const_settingCount-1), R10
	IMULQ $setting__size, R10
	LEAQ  page_settings(R8)(R10*1), R10
	MOVQ  setting_slowReadings(R10), AX

slow:
	TESTQ    AX, AX
	JLE      read
	LEAQ     -1(AX), CX
	LOCK
	CMPXCHGQ CX, setting_slowReadings(R10)
	JNE      slow
	MOVQ     setting_slowStep(R10), CX
	LOCK
	ADDQ     CX, page_slowed(R8)

read:
	MOVQ  CLOCK, DI
	LEAQ  SECONDS, SI
	MOVL  $const_fromStub, DX
	MOVL  $SYS_clock_gettime, AX
	SYSCALL
	MOVQ  SECONDS, DX
	IMULQ $BILLION, DX
	ADDQ  NANOS, DX
	TESTQ R8, R8
	JEQ   split
	TESTL DI, DI
	JEQ   wall
	ADDQ  page_skipped(R8), DX
	JMP   slowed

wall:
	ADDQ setting_offset(R10), DX
	MOVQ setting_limit(R10), CX
	CMPQ DX, CX
	JLE  limited
	MOVQ DX, SI
	SUBQ CX, SI
	SHRQ $const_creepShift, SI
	ADDQ CX, SI
	MOVQ setting_last(R10), AX

creep:
	LEAQ     const_creepStep(AX), CX
	CMPQ     CX, SI
	CMOVQLT  SI, CX
	CMPQ     CX, DX
	CMOVQGT  DX, CX
	CMPQ     CX, AX
	CMOVQLT  AX, CX
	LOCK
	CMPXCHGQ CX, setting_last(R10)
	JNE      creep
	MOVQ     CX, DX

limited:
	SUBQ setting_slowedBefore(R10), DX

slowed:
	ADDQ page_slowed(R8), DX
	CMPQ R9, page_generation(R8)
	JNE  mapped

split:
	MOVQ  DX, AX
	MOVL  $BILLION, CX
	XORL  DX, DX
	DIVQ  CX
	MOVQ  ARG0, DI
	MOVQ  ARG1, SI
	CMPL  FUNCTION, $const_gettimeofday
	JEQ   timeval
	JGT   seconds
	MOVQ  AX, (SI)
	MOVQ  DX, 8(SI)

succeed:
	XORL AX, AX
	RET

timeval:
	TESTQ SI, SI
	JEQ   zoned
	MOVQ  $0, (SI)

zoned:
	TESTQ DI, DI
	JEQ   succeed
	MOVQ  AX, (DI)
	MOVL  DX, AX
	XORL  DX, DX
	MOVL  $1000, CX
	DIVL  CX
	MOVQ  AX, 8(DI)
	JMP   succeed

seconds:
	TESTQ DI, DI
	JEQ   done
	MOVQ  AX, (DI)

done:
	RET

ask:
	// The process's first look at the clock: map the shared page.
	MOVQ    $const_askForPage, DI
	MOVL    $SYS_getsockname, AX
	SYSCALL
	CMPQ    AX, $-EINTR
	JEQ     ask
	TESTQ   AX, AX
	JMI     unshifted
	MOVQ    AX, R8

share:
	XORL    DI, DI
	MOVL    $const_pageSize, SI
	MOVL    $3, DX  // PROT_READ|PROT_WRITE
	MOVL    $1, R10 // MAP_SHARED
	XORL    R9, R9
	MOVL    $SYS_mmap, AX
	SYSCALL
	CMPQ    AX, $-EINTR
	JEQ     share
	MOVQ    AX, SI
	MOVQ    R8, DI
	MOVL    $SYS_close, AX
	SYSCALL
	MOVQ    $const_reportPage, DI
	MOVL    $SYS_getsockname, AX
	SYSCALL
	MOVQ    SI, R8
	TESTQ   R8, R8
	JPL     mapped

unshifted:
	XORL R8, R8
	JMP  read
	QUAD $0x444e452d42555453 // stubEnd
