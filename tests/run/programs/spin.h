/* spin(n) runs 2 * n + 1 instructions, as in fixtures/programs/subject.c. */
#ifndef SPIN_H
#define SPIN_H

#ifdef __cplusplus
extern "C"
#endif
    void
    spin(long rounds);
#ifdef __x86_64__
#define SPIN_BODY "1: dec %rdi\n jnz 1b\n ret\n"
#else
#define SPIN_BODY "1: subs x0, x0, #1\n b.ne 1b\n ret\n"
#endif
__asm__(".text\n.local spin\n.type spin, %function\nspin:\n" SPIN_BODY ".size spin, . - spin\n");

#endif
