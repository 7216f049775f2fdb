/* /tmp/perf-PID.map, in which a JIT compiler names the code that it made, one "START SIZE name" to a line. */
#ifndef CPROF_READ_JIT_MAP_H
#define CPROF_READ_JIT_MAP_H

#include <glib.h>
#include <stdint.h>

typedef struct JitMap JitMap;

/* NULL unless the map is a regular file of the user's own, last written between the two times, in
 * microseconds since 1970: anyone can write in /tmp, and process numbers come again. Malformed lines are
 * passed over. */
JitMap *jit_map_read(uint32_t process, int64_t earliest, int64_t latest);
void jit_map_free(JitMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitMap, jit_map_free)

/* The name of the code at an address, which the map owns, or NULL. Where code was replaced, the latest
 * counts. */
const char *jit_map_find(const JitMap *map, uint64_t address);

#endif
