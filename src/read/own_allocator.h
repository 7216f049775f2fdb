/* Judges whether an object has an allocator that --heap could not watch. */
#ifndef CPROF_READ_OWN_ALLOCATOR_H
#define CPROF_READ_OWN_ALLOCATOR_H

#include "model/profiler.h"
#include "symbols/debug_info.h"

/* The bytes that the code of one object took in one process. */
typedef struct {
    const char *path;
    ObjectFile *file; /* NULL if it is not at hand, as is `debug` */
    DebugInfo *debug;
    unsigned allocators; /* ObjectAllocators */
    uint64_t mapped;     /* from the kernel, outside any allocator's call */
    uint64_t unnamed;    /* the part of `mapped` that code without a symbol took */
    uint64_t asked;      /* from known allocators */
} MemoryUse;

/* Marks the profile as incomplete if an object has one, and otherwise notes large mappings. `uses` has each
 * MemoryUse under its path. */
void own_allocator_review(Profiler *profiler, GHashTable *uses);

/* Marks it as incomplete for a Rust program whose allocator calls no known one. */
void own_allocator_note_rust(Profiler *profiler);

#endif
