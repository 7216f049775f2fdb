/* Memory that does not come from Valgrind, so that the replay thread can use it too. Each arena, with all
 * that is in it, belongs to one thread at a time. */
#ifndef CPROF_ENGINE_SYSTEM_ARENA_H
#define CPROF_ENGINE_SYSTEM_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* It starts as all zeros. */
typedef struct {
    char *next;
    char *end;
    size_t mapped;
    void *spare[64]; /* lists of released blocks, by the logarithm of their size */
} Arena;

/* The first holds what translation makes: objects, functions and segments. The second holds the counts, and
 * belongs to the thread that replays the trace, where there is one. */
extern Arena code_arena, counts_arena;

/* Zeroed memory that lasts. The run ends with a message once an arena outgrows the limit. */
void *arena_allocate(Arena *arena, size_t size);
extern uint64_t arena_limit_mib;

const char *arena_copy_text(Arena *arena, const char *text);

/* Zeroed memory that may be given back. Its size is rounded up to a power of two. */
void *arena_borrow(Arena *arena, size_t size);
void arena_release(Arena *arena, void *block, size_t size);

/* Exchanges a borrowed block, or NULL, for a larger one that starts with its contents. */
void *arena_extend(Arena *arena, void *block, size_t size, size_t new_size);

#endif
