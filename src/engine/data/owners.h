/* Which datum each byte of the program's memory belongs to. It belongs to the thread that replays the trace.
 *
 * Only a page that holds several data has a table, so memory follows the pages of small blocks and globals,
 * and not the size of large blocks or of mappings. Ranges are [start, end). */
#ifndef CPROF_ENGINE_DATA_OWNERS_H
#define CPROF_ENGINE_DATA_OWNERS_H

#include "engine/simulate/line_use.h"
#include "engine/system/table.h"

extern Arena data_arena;
extern LineUse data_line_use;

/* What it gives never moves, and follows all later changes. */
const PageOwners *owners_find_page(uint64_t address);

/* For a mapping, a stack or a global. */
void owners_set(uint64_t start, uint64_t end, DatumId datum);

/* For a heap block, which lies on top of such a datum. Its last word is taken whole, as allocators do not
 * divide words. When it ends, its bytes go back to the datum that last covered their whole page. */
void owners_add_block(uint64_t start, uint64_t end, DatumId datum);
void owners_remove_block(uint64_t start, uint64_t end);

#endif
