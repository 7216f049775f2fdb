/* Fibers that switch as Boost.Context does. */
#ifndef CPROF_TESTS_FIBERS_H
#define CPROF_TESTS_FIBERS_H

#include "expect.h"

#define SAVE_FIBER                                                                                           \
    ".irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr; mov %rsp, (%rdi); mov %rsi, %rsp\n"

/* Stores its own stack pointer and takes another. It ends with a jump, where swapcontext has a return. */
void switch_fiber(void **own, void *other) __asm__("switch_fiber");
__asm__(".text\n.type switch_fiber, @function\nswitch_fiber:\n" SAVE_FIBER
        ".irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr\n"
        "pop %r8; jmp *%r8\n.size switch_fiber, . - switch_fiber\n");

/* Gives the stack pointer at which switch_fiber starts the function. */
static inline void *start_of(void (*function)(void), void **top) {
    top[-2] = (void *)function;
    return top - 8;
}

#endif
