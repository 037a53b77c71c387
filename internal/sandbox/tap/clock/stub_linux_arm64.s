#include "go_asm.h"
#include "textflag.h"

#define SYS_close 57
#define SYS_clock_gettime 113
#define SYS_getsockname 204
#define SYS_mmap 222
#define EINTR 4

TEXT ·stubStart(SB), NOSPLIT, $0-8
	MOVD $stub<>(SB), R0
	MOVD R0, ret+0(FP)
	RET

// The stub follows the C calling convention, with the function in R9 and the slot's address in R10.
// It uses only constants that fit an instruction: the assembler would load others through R27, which C expects kept.
TEXT stub<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD R0, R11 // where the time goes
	CMP  $const_gettimeofday, R9
	BEQ  zone
	MOVD R1, R11
	CBZW R0, shifted // CLOCK_REALTIME
	CMPW $5, R0      // CLOCK_REALTIME_COARSE
	BEQ  shifted
	MOVD $SYS_clock_gettime, R8
	SVC
	RET

zone:
	CBZ  R1, zoned
	MOVW ZR, (R1)
	MOVW ZR, 4(R1)

zoned:
	CBZ R11, succeed

shifted:
	ADD  $8, R10, R12
	LDAR (R12), R12
	CBZ  R12, ask
	MOVD (R10), R12

mapped:
	MOVD (R12), R12

read:
	// R12 is the offset.
	MOVD $0, R0
	MOVD R11, R1
	MOVD $const_fromStub, R2
	MOVD $SYS_clock_gettime, R8
	SVC
	CBNZ R0, done
	LDP  (R11), (R2, R3)
	MOVD $1000, R4
	MUL  R4, R4, R5
	MUL  R4, R5, R5
	MUL  R5, R2, R2
	ADD  R3, R2, R2
	ADD  R12, R2, R2
	UDIV R5, R2, R6
	MUL  R5, R6, R3
	SUB  R3, R2, R3
	CMP  $const_gettimeofday, R9
	BNE  store
	UDIV R4, R3, R3

store:
	STP (R6, R3), (R11)

succeed:
	MOVD $0, R0

done:
	RET

ask:
	// The process's first look at the clock: map the shared page.
	MOVD $const_askForPage, R0
	MOVD $SYS_getsockname, R8
	SVC
	CMN  $EINTR, R0
	BEQ  ask
	TBNZ $63, R0, unshifted
	MOVD R0, R4
	MOVD $0, R0
	MOVD $8, R1
	MOVD $1, R2 // PROT_READ
	MOVD $1, R3 // MAP_SHARED
	MOVD $0, R5
	MOVD $SYS_mmap, R8
	SVC
	MOVD R0, R12
	MOVD R4, R0
	MOVD $SYS_close, R8
	SVC
	MOVD $const_reportPage, R0
	MOVD R12, R1
	MOVD $SYS_getsockname, R8
	SVC
	TBZ  $63, R12, mapped

unshifted:
	MOVD $0, R12
	B    read
	WORD $0x42555453 // stubEnd
	WORD $0x444e452d
