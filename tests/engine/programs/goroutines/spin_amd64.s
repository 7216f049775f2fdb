#include "textflag.h"

// Runs 2 * rounds + 2 instructions.
TEXT ·spin(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), DI
again:
	DECQ DI
	JNZ  again
	RET
