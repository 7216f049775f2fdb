/* Reads a dump of the fast engine (engine/protocol.h), and finds its lines in the objects that ran. */
#ifndef CPROF_READ_ENGINE_DUMP_H
#define CPROF_READ_ENGINE_DUMP_H

#include "base/pattern.h"
#include "read/read.h"
#include "symbols/object_store.h"

/* What the dumps of one run share, and what they tell beside their costs. */
struct EngineRun {
    ObjectStore *objects;
    int64_t started;        /* in microseconds since 1970 */
    unsigned recorded;      /* the Detail that the engine was asked for */
    unsigned most_stacks;   /* that calls may come from, in all processes together */
    Pattern *wrappers;      /* of --wrapper; borrowed, and may be NULL */
    uint64_t ran_meanwhile; /* the instructions of threads that were outside the scope while one was inside */
    bool lost_track;        /* of who called whom, in any process */
};

/* `objects` is a store to share with other runs, or NULL. */
EngineRun *engine_run_new(unsigned recorded, ObjectStore *objects);
void engine_run_free(EngineRun *run);

/* `facts` must have the run. */
bool engine_dump_read(Profiler *profiler, const char *path, const FileFacts *facts, GError **error);

/* The DumpEnd of its last part; something else if it was cut short. */
int engine_dump_end(const char *path);

#endif
