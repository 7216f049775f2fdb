/* What an object file's DWARF says about an address: its line, and the calls that were inlined there.
 *
 * Addresses are the file's own virtual addresses. A compilation unit is read when it is first asked about,
 * and its inlined calls only if those are asked for. The DebugInfo owns all names and calls that it returns;
 * equal paths are the same pointer, and so are equal names. One thread at a time may use it and its
 * ObjectFile. */
#ifndef CPROF_SYMBOLS_DEBUG_INFO_H
#define CPROF_SYMBOLS_DEBUG_INFO_H

#include "model/profiler.h"
#include "symbols/unit.h"

typedef struct DebugInfo DebugInfo;

/* Does the slow part: it finds and unpacks the debug information, lists the units and sorts the functions. It
 * touches nothing but `object`, which must outlive the result, so a worker thread may run it. A file without
 * DWARF gives a DebugInfo that knows no line and no inlined call. */
DebugInfo *debug_info_new(ObjectFile *object);
void debug_info_free(DebugInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugInfo, debug_info_free)

/* The path as Valgrind spells it, or NULL with line 0. Ascending addresses are the fastest. */
const char *debug_info_line(DebugInfo *info, uint64_t address, unsigned *line);

/* The innermost one, or NULL where the code is the real function's own. */
const InlinedCall *debug_info_inlined(DebugInfo *info, uint64_t address);

/* Its number among the profile's inlined copies, to which it is added with those around it; 0 for NULL.
 * `numbers` remembers the calls that were added before. */
uint32_t inlined_call_number(const InlinedCall *call, Profiler *profiler, GHashTable *numbers);

/* The addresses [low, high), which have the same innermost call. */
typedef struct {
    uint64_t low, high;
    const InlinedCall *innermost;
} CodePiece;

/* Steps to the piece that starts at `high`. From a zeroed one, that covers all addresses; then it gives
 * false. */
bool debug_info_next_piece(DebugInfo *info, CodePiece *piece);

/* The start of the stretch that holds the address: one range of a unit, or the gap between two. No piece
 * crosses its `end`. */
uint64_t debug_info_stretch(DebugInfo *info, uint64_t address, uint64_t *end);

/* Two functions that the compiler or the linker has merged, because their code was the same: `name` runs as
 * the code at `address`, which is also that of `other`. */
typedef struct {
    uint64_t address;
    const char *name;
    const char *other;
    /* False where gcc merged them, which leaves only this trace: `name` is defined but has no code, and
     * `other` has the same types of result, parameters and variables. There can be several such others. */
    bool certain;
} MergedPair;

/* A new array with the MergedPairs of every unit that has code in [low, high). Give one function's range to
 * learn whether it was merged. Give 0 and UINT64_MAX, which reads all units, to look for a function without
 * code. */
GArray *debug_info_merged(DebugInfo *info, uint64_t low, uint64_t high);

#endif
