/* Optimises a block of integer instructions in two passes, in place of VEX's dozen.
 *
 * The first passes values on from one instruction to the next, and computes what is constant. The second is
 * prune.h. They keep loads that VEX would drop, so they cannot serve where loads are counted. */
#ifndef CPROF_ENGINE_TRANSLATE_SIMPLIFY_H
#define CPROF_ENGINE_TRANSLATE_SIMPLIFY_H

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

#include <stdbool.h>

/* Takes a block as VEX has decoded it, and gives one whose expressions are trees. Gives NULL for a block with
 * vectors, floating point, helpers or atomic operations, and for a loop, which VEX can unroll. */
IRSB *simplify_block(const IRSB *block, Addr address, bool resumes_after_faults);

#endif
