/* Every way in which a C program leaves its functions other than by returning. */
#include "expect.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 1 << 16 };

static jmp_buf target;
static sigjmp_buf signal_target;
static volatile int zero;

FUNCTION void jumper(void) {
    longjmp(target, 1);
}

FUNCTION void passed(void) {
    SPIN_UNDER("main;catcher;passed", 100);
    jumper();
    abort();
}

FUNCTION void catcher(void) {
    if (!setjmp(target))
        passed();
    SPIN_UNDER("main;catcher", 200);
}

FUNCTION void growing_catcher(void) {
    if (!setjmp(target)) {
        volatile char *room = alloca(4000 + zero);
        room[0] = 0;
        jumper();
    }
    SPIN_UNDER("main;growing_catcher", 300);
}

// NOLINTNEXTLINE(misc-no-recursion): the jump leaves some of its frames
FUNCTION void recursive_catcher(int depth) {
    if (depth == 3)
        jumper();
    if (depth == 1 && setjmp(target)) {
        SPIN_UNDER("main;recursive_catcher;recursive_catcher", 400);
        return;
    }
    recursive_catcher(depth + 1);
    SPIN_UNDER("main;recursive_catcher", 500);
}

FUNCTION void returning_handler(int number) {
    SPIN_UNDER("returning_handler", 600 + number);
}

FUNCTION void leaving_handler(int number) {
    SPIN_UNDER("leaving_handler", 700 + number);
    siglongjmp(signal_target, 1);
}

FUNCTION void nesting_handler(int number) {
    SPIN_UNDER("nesting_handler", 800 + number);
    raise(SIGUSR2);
    SPIN_UNDER("nesting_handler", 900);
}

static void handle(int number, void (*handler)(int), int flags) {
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

FUNCTION void interrupted(int number) {
    if (number == SIGSEGV)
        *(volatile int *)(long)zero = 1;
    raise(number);
    SPIN_UNDER("main;signalled;interrupted", 1000);
}

FUNCTION void signalled(int number) {
    if (!sigsetjmp(signal_target, 1))
        interrupted(number);
    SPIN_UNDER("main;signalled", 1100);
}

FUNCTION void fault_at_once(volatile int *nowhere) {
    *nowhere = 1;
}

/* The handler jumps into the frame that faulted, or past a call that has only just begun. */
FUNCTION void prober(void) {
    if (!sigsetjmp(signal_target, 1))
        *(volatile int *)(long)zero = 1;
    SPIN_UNDER("main;prober", 1120);
    if (!sigsetjmp(signal_target, 1))
        fault_at_once((int *)(long)zero);
    SPIN_UNDER("main;prober", 1130);
}

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes)
FUNCTION __attribute__((force_align_arg_pointer, function_return("keep"))) void injected(void) {
    SPIN_UNDER("main;bad_caller;injected", 1150);
}

FUNCTION void substitute(void) {
    SPIN_UNDER("main;bad_caller;substitute", 1160);
}

/* As Go does, it makes the interrupted code call a function. That returns into another. */
static void inject_call(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RSP] -= (greg_t)sizeof(greg_t);
    *(greg_t *)registers[REG_RSP] = (greg_t)substitute;
    registers[REG_RIP] = (greg_t)injected;
}

FUNCTION void bad_caller(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = inject_call, .sa_flags = SA_SIGINFO}, NULL);
    ((void (*)(void))(long)zero)();
    SPIN_UNDER("main;bad_caller", 1170);
}

static ucontext_t home, contexts[2];

FUNCTION void yield(int own, ucontext_t *next) {
    swapcontext(&contexts[own], next);
    SPIN_UNDER(own ? "main;scheduler;second_task;yield" : "main;scheduler;first_task;yield", 1200);
}

FUNCTION void first_task(void) {
    yield(0, &home);
    yield(0, &contexts[1]);
    SPIN_UNDER("main;scheduler;first_task", 1300);
}

FUNCTION void second_task(void) {
    yield(1, &home);
    if (!setjmp(target))
        jumper();
    raise(SIGUSR2);
    yield(1, &contexts[0]);
    SPIN_UNDER("main;scheduler;second_task", 1400);
}

static void prepare(ucontext_t *context, void (*task)(void), void *memory, ucontext_t *after) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = memory, .ss_size = STACK_SIZE};
    context->uc_link = after;
    makecontext(context, task, 0);
}

FUNCTION void scheduler(char *memory) {
    prepare(&contexts[0], first_task, memory, &home);
    prepare(&contexts[1], second_task, memory + STACK_SIZE, &home);
    for (int turn = 0; turn < 4; turn++) {
        swapcontext(&home, &contexts[turn % 2]);
        SPIN_UNDER("main;scheduler", 1500);
    }
}

/* The coroutines' stacks lie inside the thread's own. */
static __attribute__((noinline)) void schedule_on_own_stack(void) {
    char memory[2 * STACK_SIZE];
    scheduler(memory);
}

/* Threads in user space that are switched by a signal. */
FUNCTION void switching_handler(int number) {
    (void)number;
    swapcontext(&contexts[0], &home);
}

FUNCTION void preempted_task(void) {
    raise(SIGUSR1);
    SPIN_UNDER("main;preempter;preempted_task", 1550);
}

FUNCTION void preempter(char *memory) {
    handle(SIGUSR1, switching_handler, 0);
    prepare(&contexts[0], preempted_task, memory, &home);
    for (int turn = 0; turn < 2; turn++) {
        swapcontext(&home, &contexts[0]);
        SPIN_UNDER("main;preempter", 1560);
    }
}

FUNCTION void rewinder(void) {
    setcontext(&home);
}

FUNCTION void rewound(void) {
    static volatile int passes;
    getcontext(&home);
    SPIN_UNDER("main;rewound", 1580);
    if (passes++ < 2)
        rewinder();
}

FUNCTION void forker(pid_t (*start)(void)) {
    pid_t child = start ? start() : vfork(); // NOLINT: the child only spins
    if (child == 0) {
        SPIN_UNDER("main;forker", 1600);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    SPIN_UNDER("main;forker", 1700);
}

FUNCTION void cleanup(void *stack) {
    SPIN_UNDER((const char *)stack, 1800);
}

FUNCTION void quitter(void *cancel) {
    if (cancel)
        pthread_cancel(pthread_self());
    pthread_testcancel();
    pthread_exit(NULL);
}

FUNCTION void *thread(void *cancel) {
    pthread_cleanup_push(cleanup, "thread;cleanup");
    SPIN_UNDER("thread", 1900);
    quitter(cancel);
    pthread_cleanup_pop(0);
    return NULL;
}

FUNCTION void at_exit(void) {
    SPIN_UNDER("main;exiter;at_exit", 2000);
}

FUNCTION void exiter(void) {
    exit(zero);
}

int main(void) {
    static char memory[2 * STACK_SIZE];
    static char signal_memory[STACK_SIZE];
    for (int round = 0; round < 2; round++) {
        catcher();
        growing_catcher();
        recursive_catcher(0);
    }
    sigaltstack(&(stack_t){.ss_sp = signal_memory, .ss_size = STACK_SIZE}, NULL);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        handle(SIGUSR1, nesting_handler, flags);
        handle(SIGSEGV, leaving_handler, flags);
        handle(SIGUSR2, leaving_handler, flags);
        signalled(SIGUSR2);
        signalled(SIGUSR1);
        signalled(SIGSEGV);
        prober();
        handle(SIGUSR2, returning_handler, flags);
        signalled(SIGUSR2);
        signalled(SIGUSR1);
    }
    bad_caller();
    scheduler(memory);
    scheduler(memory);
    schedule_on_own_stack();
    preempter(memory);
    rewound();
    forker(fork);
    forker(NULL);
    for (long cancel = 0; cancel < 2; cancel++) {
        pthread_t started;
        pthread_create(&started, NULL, thread, (void *)cancel);
        pthread_join(started, NULL);
    }
    SPIN_UNDER("main", 2100);
    atexit(at_exit);
    exiter();
}
