/* The table of engines, and the choice of one for a run. */
#ifndef CPROF_RUN_ENGINES_H
#define CPROF_RUN_ENGINES_H

#include "run/engine.h"

/* Ends with a row that has no name. */
extern const Engine engines[];

/* NULL if there is none of that name, which may itself be NULL. */
const Engine *engine_named(const char *name);

/* The stock tool whose table a command shows. */
const Engine *engine_of_command(bool cache);

/* The first engine that can do what is asked, of: `baseline`, which may be NULL; `usual`, for a plain table;
 * the fast engine; and the stock tools. An engine that would lose something, such as the work before an exec,
 * gives way to one that would not. */
const Engine *engine_choose(const Request *request, const Engine *usual, const Engine *baseline);

/* Names something that the request cannot do without and the engine cannot record, or gives NULL. */
const char *engine_lacks(const Engine *engine, const Request *request);

/* An option of the request that only the fast engine has, or NULL. */
const char *engine_option_of_fast(const Request *request);

/* Refuses such an option if the fast engine cannot make the run. */
bool engine_check_fast(const Request *request, const char *option, GError **error);

/* An engine that would have given the same report in less time, or NULL. */
const Engine *engine_faster(const Request *request);

#endif
