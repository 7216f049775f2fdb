/* The engine's place in the address space that it shares with the program. */
#ifndef CPROF_ENGINE_SYSTEM_MEMORY_H
#define CPROF_ENGINE_SYSTEM_MEMORY_H

#include <stddef.h>

/* Zeroed, executable pages that cost nothing until they are touched. Stops Valgrind if there are none. */
void *memory_map(size_t size);

/* Once a program has mapped about 1.3 GB, Valgrind places its memory right behind the tool's own image, and
 * addresses decide cache sets. This pads the image to the size of Cachegrind's, which is why the engine keeps
 * large objects out of static storage. */
void memory_pad_like_cachegrind(void);

#endif
