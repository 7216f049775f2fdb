/* Gathers the signs of an allocator that has no known symbol: an object that takes memory from the kernel
 * itself or from a static array, and asks the known allocators for little. The reader of the dump judges
 * them. */
#ifndef CPROF_ENGINE_HEAP_UNSEEN_H
#define CPROF_ENGINE_HEAP_UNSEEN_H

#include "engine/count/threads.h"

typedef struct {
    Entry *link;
    Object *object;
    uint64_t rest_of_key[2];
    uint64_t mapped;  /* bytes */
    uint64_t unnamed; /* the part of those that code without a symbol mapped */
    uint64_t asked;   /* bytes that its code got from known allocators */
} MemoryUse;

extern Table all_memory_uses;

/* Takes the bytes that the current thread has just mapped outside any allocator's call. */
Command unseen_add_mapping;

void unseen_add_asked(Object *object, uint64_t bytes);

/* Gives an entry to every object whose code has run, as one that takes nothing may allocate from an array. */
void unseen_list_objects(void);

#endif
