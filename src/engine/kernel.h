/* The services of Linux on x86-64 that Valgrind does not offer to tools. */
#ifndef CPROF_ENGINE_KERNEL_H
#define CPROF_ENGINE_KERNEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t id;
    _Atomic uint32_t running; /* cleared by the kernel */
    _Alignas(16) char stack[16384];
} KernelThread;

/* Runs `body` on a thread that takes no signals. Valgrind does not know of it, so it must not call
 * Valgrind. As a thread, it ends with the process and no wait() can see it. False if the kernel refuses. */
bool kernel_thread_start(KernelThread *thread, void (*body)(void *), void *argument);
void kernel_thread_join(KernelThread *thread);

/* Sleeps unless the word differs from `expected`. May return early. */
void kernel_wait(_Atomic uint32_t *word, uint32_t expected);
void kernel_wake(_Atomic uint32_t *word);

bool kernel_allows_two_cores(void);

/* Whether the path certainly names nothing. Any address is safe. */
bool kernel_path_is_missing(uintptr_t path);

#endif
