/* Turns a block of VEX's intermediate code into machine code, in place of VEX's own last steps.
 *
 * Those are made for any processor, and give about ten times the program's code. This assembler makes one
 * pass, and knows only what most blocks consist of. A block with anything else is left to VEX, and the two
 * kinds of code jump to each other. The program's memory is read and written in the same order either way. */
#ifndef CPROF_ENGINE_ASSEMBLE_ASSEMBLE_H
#define CPROF_ENGINE_ASSEMBLE_ASSEMBLE_H

#include "engine/assemble/operands.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* A constant that is put in this register, far beyond the real ones, stands for code of the caller's. */
enum { ASSEMBLE_INSERT = 1 << 16 };

typedef struct {
    const IRSB *code;          /* after VEX has built its trees */
    Addr first, highest;       /* of the program's bytes in it */
    bool resumes_after_faults; /* the program's registers must then be whole at each access to memory */

    uint64_t likely_flags; /* the operation in the thunk as it is first reached */
    const void *variables; /* for r15 */

    /* May overwrite rax, rcx, rdx and the flags. */
    void (*insert)(UInt number);
} BlockToAssemble;

/* Writes to the assembly, and says whether that has the whole block. */
bool assemble_block(const BlockToAssemble *block);

#endif
