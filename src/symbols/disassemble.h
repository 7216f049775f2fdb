/* The instructions at a profile's sites, from the object files that ran.
 *
 * A file is used if its code has the checksum that the profile recorded. Without one, the file must be older
 * than the profile, and unless the run has just taken place, the profile's addresses must fit its code. */
#ifndef CPROF_SYMBOLS_DISASSEMBLE_H
#define CPROF_SYMBOLS_DISASSEMBLE_H

#include "base/pattern.h"
#include "model/profiler.h"

typedef struct {
    const char **texts; /* for each site; NULL if it is unknown, was not asked for or does not match */
    GPtrArray *gaps;    /* a sentence for each part of the code that had cost and could not be seen */
    GHashTable *lost;   /* the file names of the objects of which nothing could be seen */
    bool saw_any;
    GStringChunk *strings;
} Disassembly;

/* Of the sites of the functions that are `wanted`, or with NULL of all. With an `opcode`, only of those whose
 * mnemonic and operands match it. */
Disassembly *disassembly_new(const Profiler *profiler, const bool *wanted, Pattern *opcode);
void disassembly_free(Disassembly *disassembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disassembly, disassembly_free)

/* Drops the objects that the other side of a diff lost, which would otherwise seem to have changed. */
void disassembly_leave_out(Disassembly *disassembly, const Profiler *profiler, const Disassembly *other);

/* Gives each object a Build, unless the inputs did, for a profile that is about to be saved. */
void disassembly_record_builds(Profiler *profiler);

#endif
