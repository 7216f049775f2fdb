/* Leaves the stack or the thread of `task` in the way that the argument names, without a well-known library.
 */
#include "spin.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static

/* Saves the registers and the stack pointer, and goes on where the other stack pointer was saved. */
void hop(void **save, void *resume);
__asm__(".text\n.type hop, @function\nhop:\n"
        "push %rbx\npush %rbp\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp, (%rdi)\nmov %rsi, %rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbp\npop %rbx\n"
#ifdef BY_JUMP
        "pop %rax\njmp *%rax\n"
#else
        "ret\n"
#endif
        ".size hop, . - hop\n");

static const char *way;
static void *outside, *inside;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static enum { IDLE, ASKED, DONE } job;

static void set_job(int state) {
    pthread_mutex_lock(&lock);
    job = state;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void await_job(int state) {
    pthread_mutex_lock(&lock);
    while ((int)job != state)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static void *worker(void *unused) {
    await_job(ASKED);
    spin(9000);
    set_job(DONE);
    return unused;
}

/* All this moves the stack pointer or enters the kernel too, and Callgrind counts it rightly. */
FUNCTION void stay(void) {
    jmp_buf back;
    for (size_t size = strlen(way); size < 20; size++) {
        volatile char varying[size];
        varying[0] = 0;
    }
    if (!setjmp(back))
        longjmp(back, 1);
    void *volatile block = malloc(1 << 20);
    free(block);
}

FUNCTION void task(void) {
    if (strcmp(way, "coroutine") == 0) {
        hop(&inside, outside);
    } else if (strcmp(way, "pool") == 0) {
        set_job(ASKED);
        await_job(DONE);
    } else {
        stay();
    }
    spin(500);
    way = "";
}

static void start(void) {
    task();
    hop(&inside, outside);
}

int main(int argc, char **argv) {
    static _Alignas(16) void *stack[8192];
    pthread_t thread;
    way = argv[argc - 1];
    pthread_create(&thread, NULL, worker, NULL);
    if (strcmp(way, "coroutine") != 0) {
        task();
        return 0;
    }
    stack[8190] = (void *)start;
    hop(&outside, &stack[8184]);
    hop(&outside, inside);
    return 0;
}
