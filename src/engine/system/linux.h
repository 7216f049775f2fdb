/* The services of Linux on x86-64 that Valgrind does not offer to tools. */
#ifndef CPROF_ENGINE_SYSTEM_LINUX_H
#define CPROF_ENGINE_SYSTEM_LINUX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Makes a system call. Returns its result, or a negated errno. */
intptr_t linux_call(intptr_t number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                    uintptr_t f);

/* KERNEL(SYS_close, fd) takes up to six integers or pointers. */
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                                         \
    linux_call(number, (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e),       \
               (uintptr_t)(f))

typedef struct {
    uint32_t id;
    _Atomic uint32_t running; /* cleared by the kernel */
    _Alignas(16) char stack[65536];
} LinuxThread;

/* Runs `body` on a thread that takes no signals. Valgrind does not know of it, so it must not call
 * Valgrind. As a thread, it ends with the process and no wait() can see it. False if the kernel refuses. */
bool linux_thread_start(LinuxThread *thread, void (*body)(void *), void *argument);
void linux_thread_join(LinuxThread *thread);

/* Sleeps unless the word differs from `expected`. May return early. */
void linux_wait(_Atomic uint32_t *word, uint32_t expected);
void linux_wake(_Atomic uint32_t *word);

bool linux_allows_two_cores(void);

/* Zeroed pages outside the part of the address space that Valgrind manages, or NULL. */
void *linux_map(size_t size);

/* Makes such pages more, without copying them. NULL if that fails. */
void *linux_remap(void *pages, size_t size, size_t new_size);
void linux_unmap(void *pages, size_t size);

/* Ends the process from any thread. */
_Noreturn void linux_exit(int status);

/* A descriptor that is connected to the socket `name` in `folder`, or a negative number. */
int linux_connect(const char *folder, const char *name);

/* These transfer all the bytes, or fail. */
bool linux_send(int socket, const void *bytes, size_t size);
bool linux_receive(int socket, void *bytes, size_t size);

/* Whether the path certainly names nothing. Any address is safe. */
bool linux_path_is_missing(uintptr_t path);

#endif
