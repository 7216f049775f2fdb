/* The data of --data, and what each event has done to each. Like all counts, they belong to the thread that
 * replays the trace. */
#ifndef CPROF_ENGINE_DATA_DATA_H
#define CPROF_ENGINE_DATA_DATA_H

#include "engine/count/threads.h"
#include "engine/data/owners.h"
#include "engine/heap/sites.h"

/* Calls from the innermost outward, as far as is needed to find the user's own code among them. */
typedef struct CallPath {
    Entry *link;
    Segment *site; /* its last instruction made the call */
    struct CallPath *outer;
    uint64_t zero;
} CallPath;

typedef struct Datum {
    Entry *link;
    uint64_t origin; /* DatumOrigin */
    union {
        Object *object; /* of a variable, with its address in the file */
        const char *path;
        CallPath *calls;
    };
    uint64_t address;
    uint64_t bytes, blocks; /* that have begun since the last dump */
    DatumId id;
    DumpNumber number;
} Datum;

/* What the command has told of an object. It never changes once it is posted. */
typedef struct {
    Object *object;
    const CodeRange *variables, *own_code;
    size_t variable_count, own_code_count;
} ObjectData;

extern Table all_data, all_accesses;

Datum *data_find(DatumId id);

/* Takes a DatumOrigin, and the lasting path of a file. It chooses the datum of the next data_map. */
Command data_choose;

/* These take a range of addresses. The second leaves it alone unless it starts in anonymous memory, so
 * that a stack in a heap block or a global stays that. */
Command data_map, data_map_anonymous;

/* Takes an ObjectData, and gives the variables their addresses. */
Command data_add_object;

/* A heap block begins to count for its site; takes its addresses; and gives them back. */
void data_count_block(HeapSite *site, uint64_t size);
void data_place_block(const HeapSite *site, uint64_t address, uint64_t size);
void data_remove_block(uint64_t address, uint64_t size);

/* Before and after a dump. */
void data_settle(void);
void data_zero(void);

/* Forgets the accesses so far. A forked child also forgets the blocks, which its parent tells of. */
void data_discard(void);
void data_start_child(void);

#endif
