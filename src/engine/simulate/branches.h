/* Predicts branches as the program runs. With caches there is a trace, and the simulator does it instead. */
#ifndef CPROF_ENGINE_SIMULATE_BRANCHES_H
#define CPROF_ENGINE_SIMULATE_BRANCHES_H

#include "engine/count/segment.h"

/* For generated code, after a segment whose one event is a branch. The outcome is as in an Event's word. */
void branches_predict(Segment *segment, uint64_t outcome);

#endif
