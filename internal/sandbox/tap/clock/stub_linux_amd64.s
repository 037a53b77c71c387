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

TEXT ·stubStart(SB), NOSPLIT, $0-8
	LEAQ stub<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET

// The stub follows the C calling convention, with the function in AX and the slot's address in R11.
TEXT stub<>(SB), NOSPLIT|NOFRAME, $0-0
	CMPL AX, $const_clockGettime
	JNE  shifted
	CMPL DI, $0 // CLOCK_REALTIME
	JEQ  shifted
	CMPL DI, $5 // CLOCK_REALTIME_COARSE
	JEQ  shifted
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
	MOVQ (R8), R8

read:
	// R8 is the offset.
	XORL  DI, DI
	LEAQ  SECONDS, SI
	MOVL  $const_fromStub, DX
	MOVL  $SYS_clock_gettime, AX
	SYSCALL
	MOVL  $BILLION, CX
	MOVQ  SECONDS, AX
	IMULQ CX, AX
	ADDQ  NANOS, AX
	ADDQ  R8, AX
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
	XORL    DI, DI
	MOVL    $8, SI
	MOVL    $1, DX  // PROT_READ
	MOVL    $1, R10 // MAP_SHARED
	XORL    R9, R9
	MOVL    $SYS_mmap, AX
	SYSCALL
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
