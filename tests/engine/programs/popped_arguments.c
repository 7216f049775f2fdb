/* Callees that pop their arguments, as those of V8 do. They run in a fiber, which would lose its frames if
 * the engine took one of them for another fiber. */
#include "fibers.h"

enum { STACK_WORDS = 1 << 12 };
static void *home, *fiber;

/* `pusher` passes two arguments. `dropper` drops one and tail-calls `popper`, which pops the other. */
void pusher(void), popper(void);
void (*next)(void) = popper;
__asm__(".text\n.irp name, pusher, dropper, popper; .type \\name, @function; .endr\n"
        "pusher: sub $8, %rsp; push %rax; push %rax; call dropper; call after_popper; add $8, %rsp; ret\n"
        ".size pusher, . - pusher\n"
        "dropper: pop %rax; mov %rax, (%rsp); jmp *next(%rip); .size dropper, . - dropper\n"
        "popper: call in_popper; ret $8; .size popper, . - popper\n");

FUNCTION void in_popper(void) {
    SPIN_UNDER("main;task;pusher;popper;in_popper", 100);
}

FUNCTION void after_popper(void) {
    SPIN_UNDER("main;task;pusher;after_popper", 200);
}

FUNCTION void task(void) {
    for (int round = 0; round < 3; round++)
        pusher();
    SPIN_UNDER("main;task", 300);
    switch_fiber(&fiber, home);
}

int main(void) {
    static _Alignas(16) void *memory[STACK_WORDS];
    switch_fiber(&home, start_of(task, memory + STACK_WORDS));
    return 0;
}
