/* Does one thing that Valgrind finds hard, named by its argument. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int use_large_stack(void) {
    volatile char bytes[24 << 20];
    for (size_t i = sizeof bytes; i > 0; i -= 1024)
        bytes[i - 1] = 0;
    return bytes[1023];
}

static volatile char *page;
static volatile long steps;

static void unprotect(int signal) {
    (void)signal;
    mprotect((void *)page, 1, PROT_WRITE); // NOLINT(bugprone-signal-handler)
}

/* Valgrind's default resumes at the start of the block, and so takes the step twice. */
static int resume_after_faults(void) {
    signal(SIGSEGV, unprotect);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 100; i++) {
        steps++;
        *page = 1;
        mprotect((void *)page, 1, PROT_NONE);
    }
    printf("%ld steps\n", steps);
    return 0;
}

static sigjmp_buf target;

static void leave(int signal) {
    if (signal == SIGUSR1)
        siglongjmp(target, 1);
}

static int leave_a_handler(void) {
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = leave, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    for (volatile int i = 0; i < 3; i++) {
        if (!sigsetjmp(target, 1))
            raise(SIGUSR1);
        raise(SIGUSR2);
    }
    return 0;
}

static int status_of_child(void) {
    int status = 1;
    wait(&status);
    return status != 0;
}

/* Each of the two grandchildren is process 1. */
static int make_pid_namespaces(void) {
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            if (unshare(CLONE_NEWPID) != 0)
                _exit(1);
            if (fork() != 0)
                _exit(status_of_child());
            spin(1000);
            _exit(0);
        }
        if (status_of_child())
            return 1;
    }
    return 0;
}

static void *spin_for(void *rounds) {
    spin(*(long *)rounds);
    return NULL;
}

static int run_threads_in_turn(void) {
    for (long rounds = 3000; rounds > 0; rounds -= 1000) {
        pthread_t thread;
        pthread_create(&thread, NULL, spin_for, &rounds);
        pthread_join(thread, NULL);
    }
    return 0;
}

static int grow_the_heap(void) {
    return sbrk(64 << 20) == (void *)-1; // NOLINT(performance-no-int-to-ptr)
}

static int make_unknown_system_call(void) {
    return syscall(1000) != 0;
}

static int change_user(void) {
    return setuid(65534);
}

static int run_self(void) {
    return execl("/proc/self/exe", "awkward", NULL);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {{"stack", use_large_stack},
                 {"resume", resume_after_faults},
                 {"handler", leave_a_handler},
                 {"namespaces", make_pid_namespaces},
                 {"threads", run_threads_in_turn},
                 {"brk", grow_the_heap},
                 {"syscall", make_unknown_system_call},
                 {"user", change_user},
                 {"self", run_self}};
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            return cases[i].run();
    return 0;
}
