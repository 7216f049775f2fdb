/* Finds the object and the function that hold an address, in the symbol tables that Valgrind has read. */
#ifndef CPROF_ENGINE_TRANSLATE_FUNCTIONS_H
#define CPROF_ENGINE_TRANSLATE_FUNCTIONS_H

#include "engine/count/segment.h"
#include "engine/system/table.h"

/* A symbol's code, or the code between two symbols. */
typedef struct {
    uint64_t start;
    uint64_t end;
    Function *function;
    bool has_entry; /* its start is where a function begins, as that of a .cold piece is not */
} Span;

void functions_init(void);

/* With --heap: whether any object that has run defines an allocator. */
bool functions_have_allocator(void);

Span functions_find(uint64_t address);

static inline bool span_holds(const Span *span, uint64_t address) {
    return address - span->start < span->end - span->start;
}

#endif
