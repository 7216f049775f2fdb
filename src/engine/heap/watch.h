/* Watches the program's calls to its allocators, and tells blocks.h of their outcome. The program's own
 * allocator does the work, so the program runs as it would unwatched.
 *
 * Only the outermost call allocates: the malloc inside operator new does not. That call is pending, in the
 * thread's shadow registers, until the stack pointer rises above its frame. A block ends as the call that
 * frees it begins, since another thread may get its address before that call returns. */
#ifndef CPROF_ENGINE_HEAP_WATCH_H
#define CPROF_ENGINE_HEAP_WATCH_H

#include "engine/count/threads.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

enum { ENTRY_FUNCTION, ENTRY_STACK_POINTER, ENTRY_POINTER, ENTRY_SIZE, ENTRY_COUNT, ENTRY_VALUES };

/* The values with which an allocator is entered, as atoms. */
typedef struct {
    IRExpr *values[ENTRY_VALUES];
    Command *command; /* to be posted at the entry, with ENTRY_POINTER; NULL for none */
} AllocatorEntry;

/* VEX drops writes to registers that a block overwrites, so the values are kept in marker statements from the
 * start. Gives whether the statement is one, and must be left out. The last marker of an entry adds the code
 * for it to `out`, and may set `command`. */
bool watch_take_marker(AllocatorEntry *entry, const IRStmt *statement, IRSB *out);

/* For the end of a block that returns or jumps to a computed address, once its records are committed. */
void watch_add_exit(IRSB *out);

/* A new thread starts with a copy of its parent's shadow registers. */
void watch_create_thread(ThreadId thread);

/* A signal handler is no part of the call that it interrupts. */
void watch_enter_handler(ThreadId thread);
void watch_leave_handler(ThreadId thread);

enum { LINUX_MAP_STACK = 0x20000 };

bool watch_is_in_allocator(ThreadId thread);

/* Tells unseen.h of memory that the program takes from the kernel without an allocator. */
void watch_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result);

#endif
