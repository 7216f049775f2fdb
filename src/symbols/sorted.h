/* Arrays whose elements each start with a uint64_t address, and are sorted by it. */
#ifndef CPROF_SYMBOLS_SORTED_H
#define CPROF_SYMBOLS_SORTED_H

#include <glib.h>
#include <stdint.h>

static inline int sorted_compare(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* How many elements start at or below the address. */
static inline size_t sorted_count_up_to(const GArray *array, size_t element_size, uint64_t address) {
    size_t low = 0;
    for (size_t high = array->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (*(const uint64_t *)(array->data + middle * element_size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
