/* How a profile was taken and how its program ended: what decides whether two can be compared. */
#ifndef CPROF_MODEL_SETUP_H
#define CPROF_MODEL_SETUP_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SETTING_VALGRIND,
    SETTING_ENGINE,
    SETTING_I1,
    SETTING_D1,
    SETTING_LL,
    SETTING_HERMETIC,
    SETTING_HERMETIC_VERSION,
    SETTING_DETERMINISTIC,
    SETTING_SEED,
    SETTING_SCOPE,
    SETTING_REGISTERS,
    SETTING_COUNT,
} Setting;

typedef struct {
    const char *title; /* in `desc:` lines, which are stored data, and in messages */
    const char *key;   /* in JSON */
} SettingName;

extern const SettingName setting_names[SETTING_COUNT];

/* The value of a setting in which summed profiles differ. */
#define SETTING_MIXED "mixed"
/* The scope of a run that counted everything. */
#define SCOPE_WHOLE "whole program"

/* NULL where unknown. The strings belong to the profile. */
typedef struct {
    const char *values[SETTING_COUNT];
} Setup;

/* Adds the settings that an earlier cprof did not record, as they then were. */
void setup_add_implied(Setup *setup);

/* What sets an engine's counts apart. */
typedef enum {
    /* They are those of a stock tool: Cachegrind's with cache events, and Callgrind's without. */
    COUNTS_AS_STOCK = 1,
    /* It infers calls from the stack pointer, so it loses them outside a scope and when stacks are switched.
     * It can also be told not to mark reentries. */
    INFERS_CALLS = 2,
} EngineTrait;

/* False if the engine is unknown, or a mixture. */
bool setup_engine_has(const Setup *setup, EngineTrait trait);

/* Whether both know the setting and disagree. */
bool setup_differs(const Setup *one, const Setup *other, Setting setting);

/* What was counted; a profile that does not say is taken for whole. */
const char *setup_scope(const Setup *setup);

/* How the two differ in --deterministic or its seed, or NULL if they do not. */
char *setup_seed_conflict(const Setup *old, const Setup *now);

/* Why the miss counts of the two cannot be compared, or NULL if they can. */
char *setup_cache_conflict(const Setup *old, const Setup *now);

/* In the words of Valgrind's `desc:` lines. */
char *setup_describe_cache(uint64_t size, uint64_t associativity, uint64_t line_size);

typedef enum { ENDING_UNKNOWN, ENDING_EXIT, ENDING_SIGNAL } EndingKind;

typedef struct {
    EndingKind kind;
    int number;
    int child_signal;    /* by which one of its descendants crashed, or 0 */
    bool accepted;       /* a non-zero exit or a child's crash that --ignore-failure accepts */
    const char *stopped; /* why cprof stopped it: one of the STOPPED_ words; else NULL */
} Ending;

/* Saved files hold these words. */
#define ENDING_ACCEPTED "accepted"
#define ENDING_CHILD_SIGNAL "child signal "
#define STOPPED_TIMEOUT "timed out"
#define STOPPED_SIGNAL "was interrupted"
#define STOPPED_LOAD "did not serve its whole load"

/* From the status that waitpid gives. */
Ending ending_of_status(int status);

/* Whether it is by a signal that a program's own fault raises. */
bool ending_is_crash(const Ending *ending);

/* Records the signal that killed a descendant, if it is that of a crash, and says whether it is. */
bool ending_note_child(Ending *ending, int signal);

/* Accepts a non-zero exit status and a child's crash, never the program's own signal or a timeout. */
void ending_accept(Ending *ending);
bool ending_failed(const Ending *ending);

/* Completes "the program ...": "exited with status 1", "timed out". */
char *ending_describe(const Ending *ending);

#endif
