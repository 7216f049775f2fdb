/* Speeds up scalar floating point without changing what it computes or accesses.
 *
 * VEX loads a scalar into a vector register by zeroing the register's image in memory and overwriting its low
 * lane, and then reads the whole image back. The processor cannot forward two stores to one load, and stalls.
 * This replaces such a read with the scalar, widened. */
#ifndef CPROF_ENGINE_TRANSLATE_SCALAR_LOADS_H
#define CPROF_ENGINE_TRANSLATE_SCALAR_LOADS_H

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* Rewrites a flat block in place. */
void scalar_loads_forward(IRSB *block);

#endif
