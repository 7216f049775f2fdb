/* Fibers that start by a call or a direct jump on their new stacks, and resume one another. */
#include "fibers.h"

#include <pthread.h>

enum { STACK_WORDS = 1 << 11 };
static void *home, *first, *second, *plain;

/* As switch_fiber, but each goes to its task on the new stack. If that returns, it resumes its third
 * argument. */
typedef void Starter(void **own, void *top, void **next);
Starter call_first_task, jump_first_task, call_second_task, jump_second_task;
__asm__(".text\n.macro starter name, way, task\n.type \\name, @function\n\\name:\n" SAVE_FIBER
        ".ifc \\way, jump; push %rax; jmp \\task; .endif\n"
        "mov %rdx, %rbx; call \\task; lea -64(%rsp), %rdi; mov (%rbx), %rsi; call switch_fiber\n"
        ".size \\name, . - \\name\n.endm\n"
        "starter call_first_task, call, first_task; starter jump_first_task, jump, first_task\n"
        "starter call_second_task, call, second_task; starter jump_second_task, jump, second_task\n");

static _Alignas(16) void *memory[3][STACK_WORDS];
static volatile int by_jump;

FUNCTION void plain_task(void) {
    for (;;) {
        SPIN_UNDER("driver;plain_task", 100);
        switch_fiber(&plain, first);
    }
}

FUNCTION void second_task(void) {
    switch_fiber(&second, home);
    SPIN_UNDER("driver;second_task", 200);
    switch_fiber(&second, first);
    SPIN_UNDER("driver;second_task", 300);
    if (by_jump)
        switch_fiber(&second, home);
}

FUNCTION void first_step(const volatile char *room) {
    switch_fiber(&first, plain);
    SPIN_UNDER("driver;first_task;first_step", 350 + *room);
}

/* Its first call may share a block with the switch of stacks, and is no switch itself. */
FUNCTION void first_task(void) {
    volatile char room[1 << 12];
    room[0] = 0;
    first_step(room);
    SPIN_UNDER("driver;first_task", 400);
    (by_jump ? jump_second_task : call_second_task)(&first, memory[1] + STACK_WORDS, &home);
    SPIN_UNDER("driver;first_task", 500);
    switch_fiber(&first, second);
}

/* Its large frame is no other stack. */
FUNCTION void *driver(void *unused) {
    volatile char room[1 << 18];
    for (by_jump = 0; by_jump < 2; by_jump++) {
        plain = start_of(plain_task, memory[0] + STACK_WORDS);
        (by_jump ? jump_first_task : call_first_task)(&home, memory[2] + STACK_WORDS, &home);
        SPIN_UNDER("driver", 600);
        switch_fiber(&home, second);
        room[by_jump] = 0;
        SPIN_UNDER("driver", 700);
    }
    return room[0] ? unused : NULL;
}

int main(void) {
    pthread_t thread;
    driver(NULL);
    return pthread_create(&thread, NULL, driver, NULL) || pthread_join(thread, NULL);
}
