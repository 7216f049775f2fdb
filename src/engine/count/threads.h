/* Which stack is the current one, and the switches that decide whether it counts.
 *
 * The functions of type Command must take effect at their place among the program's instructions, so they are
 * only ever called through `trace_post`. */
#ifndef CPROF_ENGINE_COUNT_THREADS_H
#define CPROF_ENGINE_COUNT_THREADS_H

#include "engine/count/stack.h"

typedef void Command(uint64_t first, uint64_t second);

/* `thread_limit` is above all of Valgrind's thread numbers. */
void threads_init(unsigned thread_limit);

/* These take Valgrind's number for a thread, which a later thread may get again. */
Command threads_create, threads_run, threads_end;

/* It takes the address and the stack pointer of the interrupted code. */
Command threads_enter_handler;
void threads_end_handler(void);

/* It takes a bool: whether the pass that Google Benchmark starts next is to be counted. */
Command threads_set_pass_counts;

/* Callgrind's toggle, for the current thread; and, taking a bool, a switch for the whole process. */
Command threads_toggle, threads_switch_process;

/* The requests of libcprof. The last two take a Region. */
Command threads_flip_library, threads_begin_region, threads_end_region;

/* Brings `enabled` up to date. */
void threads_apply_switches(Stack *owner);

/* The totals rise whether code counts or not. These keep what did not count out of them. */
void threads_set_counting(bool counting);
void threads_drop_uncounted(void);

/* Calls `test` for each stack until it gives true. */
bool threads_find_stack(bool (*test)(Stack *owner, void *context), void *context);

/* The rest are for when the trace is empty. */

/* Charges every open call with its cost so far. Gives, and forgets, the instructions that threads ran outside
 * the scope or region while another was inside it. */
uint64_t threads_settle(void);

/* For a forked child, in which the current thread is the first and only one. */
void threads_forget_others(void);

#endif
