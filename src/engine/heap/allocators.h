/* Knows the functions of allocators by their symbols, and where each takes its arguments. */
#ifndef CPROF_ENGINE_HEAP_ALLOCATORS_H
#define CPROF_ENGINE_HEAP_ALLOCATORS_H

#include "engine/count/segment.h"

typedef enum {
    ALLOCATOR_NONE,
    ALLOCATOR_NEW,      /* returns a block */
    ALLOCATOR_STORE,    /* stores a block's address through `pointer`, and returns 0 */
    ALLOCATOR_COPY,     /* returns a block that a string fills */
    ALLOCATOR_RESIZE,   /* returns a block in place of `pointer`, or NULL and leaves that as it was */
    ALLOCATOR_EXTEND,   /* resizes `pointer` where it is, and returns the size that it has afterwards */
    ALLOCATOR_FREE,     /* ends `pointer` */
    ALLOCATOR_FREE_ALL, /* ends blocks without telling which */
} AllocatorKind;

/* Gives the object its `allocators`. Call for each of its functions' symbols, before allocators_find. */
void allocators_survey(Object *object, const char *symbol);

/* What the function with this symbol does; all zeros if it is no allocator's. */
HeapOperation allocators_find(const Object *object, const char *symbol);

/* Whether the function with this demangled name only passes on its caller's requests, as std::allocator does.
 */
bool allocators_is_shim(const char *name);

#endif
