/* Arrays whose elements each start with a uint64_t address, and are sorted by it. */
#ifndef CPROF_SYMBOLS_SORTED_H
#define CPROF_SYMBOLS_SORTED_H

#include <glib.h>
#include <stdint.h>

#include "base/each.h"

static inline int sorted_compare(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline const uint64_t *sorted_element(const GArray *array, size_t element_size, size_t index) {
    return (const uint64_t *)(array->data + index * element_size);
}

/* How many elements start at or below the address. */
static inline size_t sorted_count_up_to(const GArray *array, size_t element_size, uint64_t address) {
    size_t low = 0;
    for (size_t high = array->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (*sorted_element(array, element_size, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last element that starts at or below the address; the first one must start at 0. `recent` keeps its
 * index, since the next address is mostly in the same element or in the one after it. */
static inline const void *sorted_find(const GArray *array, size_t element_size, uint64_t address,
                                      size_t *recent) {
    size_t i = *recent;
    if (i + 2 < array->len && address >= *sorted_element(array, element_size, i) &&
        address < *sorted_element(array, element_size, i + 2))
        *recent += address >= *sorted_element(array, element_size, i + 1);
    else
        *recent = sorted_count_up_to(array, element_size, address) - 1;
    return sorted_element(array, element_size, *recent);
}

#endif
