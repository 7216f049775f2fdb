/* Callgrind knows one stack in each thread, and nothing of what other threads do while one is counted. This
 * finds, among the instructions that were counted, those that switch to another stack or let another thread
 * work. */
#ifndef CPROF_RUN_SWITCHES_H
#define CPROF_RUN_SWITCHES_H

#include "run/dumps.h"

/* Whether the request has anything that a switch would spoil, so that the run must record addresses. */
bool switches_matter(const Request *request);

/* Marks the profile as not complete where its scope or its calls are spoiled, or drops calls that no view
 * needs. */
void switches_review(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind,
                     const Request *request);

/* For a view of the calls of a saved profile, which mostly has only the names of functions to tell by. */
void switches_review_saved(Profiler *profiler);

#endif
