/* For programs that tell which call stacks they ran: see test_stacks.c. */
#ifndef CPROF_TESTS_EXPECT_H
#define CPROF_TESTS_EXPECT_H

#include "../../run/programs/spin.h"

#include <stdio.h>

#ifdef __cplusplus
#define FUNCTION extern "C" __attribute__((noinline, used))
#else
#define FUNCTION __attribute__((noinline, used))
#endif

/* Spins, and prints the stack that this must count for with the instructions of `spin`. */
#define SPIN_UNDER(stack, rounds) (spin(rounds), dprintf(1, "%s %ld\n", stack, 2 * (long)(rounds) + 1))

#endif
