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
	MOVD $0, R13 // the clock to ask the kernel for
	CMP  $const_gettimeofday, R9
	BEQ  zone
	MOVD R1, R11
	CMPW $const_lastClock, R0
	BHI  other
	MOVD $const_wallClocks, R2
	LSRW R0, R2
	TBNZ $0, R2, shifted
	MOVWU R0, R13
	MOVD $const_monotonicClocks, R2
	LSRW R0, R2
	TBNZ $0, R2, shifted

other:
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
	// From here to split, this is page.read. R12 is the page, R14 the generation and R15 its setting.
	ADD  $page_generation, R12, R0
	LDAR (R0), R14
	AND  $(const_settingCount-1), R14, R15
	MOVD $setting__size, R0
	MUL  R0, R15
	ADD  R12, R15
	ADD  $page_settings, R15
	ADD  $setting_slowReadings, R15, R0

slow:
	LDAXR (R0), R1
	SUBS  $1, R1
	BLT   read
	STLXR R1, (R0), R2
	CBNZW R2, slow
	MOVD  setting_slowStep(R15), R3
	ADD   $page_slowed, R12, R0

step:
	LDAXR (R0), R1
	ADD   R3, R1
	STLXR R1, (R0), R2
	CBNZW R2, step

read:
	MOVD R13, R0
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
	CBZ  R12, split
	CBZ  R13, wall
	MOVD page_skipped(R12), R0
	ADD  R0, R2
	B    slowed

wall:
	MOVD setting_offset(R15), R0
	ADD  R0, R2
	MOVD setting_limit(R15), R0
	SUBS R0, R2, R3
	BLE  limited
	ADD  R3>>const_creepShift, R0, R3
	ADD  $setting_last, R15, R0

creep:
	LDAXR (R0), R1
	ADD   $const_creepStep, R1, R6
	CMP   R3, R6
	CSEL  LT, R3, R6, R6
	CMP   R2, R6
	CSEL  GT, R2, R6, R6
	CMP   R1, R6
	CSEL  LT, R1, R6, R6
	STLXR R6, (R0), R7
	CBNZW R7, creep
	MOVD  R6, R2

limited:
	MOVD setting_slowedBefore(R15), R0
	SUB  R0, R2

slowed:
	MOVD page_slowed(R12), R0
	ADD  R0, R2
	DMB  $9 // ISHLD: the loads above come before the check
	MOVD page_generation(R12), R0
	CMP  R0, R14
	BNE  mapped

split:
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

share:
	MOVD $0, R0
	MOVD $const_pageSize, R1
	MOVD $3, R2 // PROT_READ|PROT_WRITE
	MOVD $1, R3 // MAP_SHARED
	MOVD $0, R5
	MOVD $SYS_mmap, R8
	SVC
	CMN  $EINTR, R0
	BEQ  share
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
