/* Scopes under the stock tools, which know functions only by the names of their symbols.
 *
 * Callgrind's --toggle-collect is cheap, but it turns counting off again when one function that matches runs
 * inside another, and leaves no trace of that. So it serves only where the program and its libraries have one
 * function of the name. Otherwise the run records call stacks, and the reader keeps the costs that have the
 * function on theirs. What neither way can count is found after the run, in the objects that were loaded. */
#ifndef CPROF_RUN_ONLY_H
#define CPROF_RUN_ONLY_H

#include "run/dumps.h"
#include "symbols/debug_info.h"

/* Sets the `toggle` or the `inside` of a request with --only. */
void only_configure(Valgrind *valgrind, const Request *request);

/* Marks the profile as not complete where its scope, its inclusive costs or a function's limit would be
 * wrong. */
void only_review(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind, const Request *request);

/* The same for a saved profile that did not record inlined copies, where its objects are at hand and show
 * that one of the Patterns means some. */
void only_review_saved(Profiler *profiler, GPtrArray *patterns);

/* Says which other functions in the object have been merged with one of --only. */
void only_note_shared_code(Profiler *profiler, const Request *request, ObjectFile *object, DebugInfo *info);

#endif
