/* Keeps every segment. Code that is translated again gets its old ones back, so memory follows the distinct
 * code that ran. */
#ifndef CPROF_ENGINE_TRANSLATE_SEGMENTS_H
#define CPROF_ENGINE_TRANSLATE_SEGMENTS_H

#include "engine/count/segment.h"

/* Finishes the draft, and gives the lasting segment that equals it. */
Segment *segments_keep(SegmentDraft *draft);

/* Hands the counts of all segments over to their contexts. The trace must be empty. */
void segments_settle(void);

#endif
