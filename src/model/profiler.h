/* The one model: every reader fills a Profiler, and every view and renderer reads it.
 *
 * Names are interned in the profile, so equal names are equal pointers; NULL is an unknown name. */
#ifndef CPROF_MODEL_PROFILER_H
#define CPROF_MODEL_PROFILER_H

#include "base/each.h"
#include "base/tally.h"
#include "base/text.h"
#include "model/event.h"
#include "model/setup.h"

enum {
    MAX_EVENTS = 256,
    MAX_NOTES = 24,        /* of each kind, as a run of many processes can have the same trouble in each */
    MAX_STACK_DEPTH = 256, /* the callers that Callgrind is asked to record */
};

typedef enum { PROFILER_CACHEGRIND, PROFILER_CALLGRIND, PROFILER_PERF, PROFILER_REGIONS } ProfilerKind;

/* What a profile tells apart beyond file:function. Readers fold away what no view asked for, so memory
 * follows the rows shown and not the size of the file. */
typedef enum {
    DETAIL_OBJECTS = 1 << 0,
    DETAIL_FUNCTIONS = 1 << 1, /* inlined code is known to belong to its function */
    DETAIL_LINES = 1 << 2,
    DETAIL_ADDRESSES = 1 << 3,
    DETAIL_CALLS = 1 << 4,
    DETAIL_STACKS = 1 << 5,
    DETAIL_PROCESSES = 1 << 6,
    DETAIL_THREADS = 1 << 7,
    DETAIL_INLINED = 1 << 8, /* sites, calls and frames say which inlined copy they are in */
    DETAIL_REGIONS = 1 << 9, /* tasks say which region of cprof.h was open */
    DETAIL_DATA = 1 << 10,   /* it has `accesses` */
} Detail;

enum { DETAIL_COUNT = 11, DETAIL_ALL = (1 << DETAIL_COUNT) - 1 };

/* By bit number. Saved files hold these words. */
extern const char *const detail_names[DETAIL_COUNT];

/* Readers give only real functions. A view makes the others from inlined copies, or from several functions.
 */
typedef enum { FORM_REAL, FORM_INLINED, FORM_FOLDED } FunctionForm;

typedef struct {
    const char *name;
    const char *file; /* where it is defined */
    const char *object;
    uint64_t form; /* a FunctionForm */
} Function;

#define NO_FUNCTION UINT32_MAX

/* One copy of a function that the compiler put inside another. Number 0 stands for no copy. */
typedef struct {
    const char *name;
    const char *file;      /* where it is defined */
    const char *call_file; /* with `call_line`, the call that the copy replaces */
    uint32_t call_line;
    uint32_t outer; /* the copy that holds that call, always a lower number; 0 if none does */
} Inlined;

/* Who spent a cost. Number 0 is the task of which nothing is known. */
typedef struct {
    const char *program;
    uint32_t process; /* 0 where unknown, as is `thread` */
    uint32_t thread;
    const char *region; /* NULL outside every region */
} Task;

/* Where self cost was spent. */
typedef struct {
    const char *file; /* not the function's own, for inlined code */
    uint64_t address;
    uint32_t function; /* the real one, also for inlined code */
    uint32_t line;
    uint32_t stack; /* the innermost caller's Frame, or NO_STACK */
    uint32_t task;
    uint32_t inlined; /* the innermost copy that holds the instruction */
    uint32_t datum;   /* that it touched; 0 except in `accesses`, and in a profile that is made from those */
} Site;

typedef enum { DATUM_NONE, DATUM_GLOBAL, DATUM_HEAP, DATUM_STACK, DATUM_OTHER, DATUM_KINDS } DatumKind;

/* By DatumKind. Saved files and reports hold these words. */
extern const char *const datum_kind_names[DATUM_KINDS];

/* A global, the blocks that one line allocates or maps, stacks, or other memory. Number 0 stands for none. */
typedef struct {
    const char *name;
    const char *function; /* with `file` and `line`, the code that allocated or mapped it, if any did */
    const char *file;
    const char *object; /* of that code; or else the file that holds the datum */
    uint32_t line;
    uint32_t kind; /* a DatumKind */
} Datum;

/* A datum's counts: the sum of all its blocks, live together or not. They are 0 where there are no blocks. */
enum { SIZE_BYTES, SIZE_BLOCKS, SIZE_COLUMNS };

/* The counts of accesses to a datum: those of reads and of writes as in CacheCounts, then the bytes of the
 * lines that they fetched into D1, and the part of those that was used. */
typedef enum { DATA_READS = 0, DATA_WRITES = 3, DATA_FETCHED = 6, DATA_USED, DATA_COLUMNS } DataColumn;

/* A call's counts are its inclusive costs, and then the number of calls. */
typedef struct {
    const char *file;
    uint32_t line;
    uint32_t caller;
    uint32_t callee;
    uint32_t inlined; /* the innermost copy, inside the caller, that holds the call */
    uint64_t reentry; /* whether the callee was already running, so that its cost is counted further out */
} Call;

/* One caller in a tree of call stacks. A parent always has a lower number than its children. */
typedef struct {
    const char *name;
    uint64_t parent;
    uint32_t function; /* NO_FUNCTION where the input has only the name, as Callgrind's files do */
    uint32_t inlined;  /* the innermost copy, inside this function, from which it made the next call */
} Frame;

#define NO_STACK UINT32_MAX

typedef struct {
    const char *object;
    uint64_t address;
} Instruction;

/* Tells whether an object file still has the code that ran. */
typedef struct {
    const char *object;
    uint64_t checksum; /* 0 if the file that ran could not be had */
} Build;

/* One bar of a region's histogram: calls that took from `low` to `high` nanoseconds. */
typedef struct {
    uint64_t low;
    uint64_t high;
    uint64_t calls;
} Bucket;

typedef struct {
    const char *text;
    bool problem; /* it tells why the profile is not complete, or why the program failed */
} Note;

/* Adds a sentence to an array of Note, once, unless that has the `most` of its kind. `names` keeps the text.
 */
void notes_add(GArray *notes, GStringChunk *names, unsigned most, bool problem, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

/* Cachegrind's nine events, for one row of costs. */
typedef struct {
    int64_t Ir, I1mr, ILmr; /* instruction fetches, and their first-level and last-level misses */
    int64_t Dr, D1mr, DLmr; /* reads */
    int64_t Dw, D1mw, DLmw; /* writes */
} CacheCounts;

/* The column of each of them, or -1: a run that simulates no caches has only Ir. */
typedef struct {
    int Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw;
} CacheColumns;

typedef struct {
    const ProfilerKind kind;
    unsigned wanted; /* Detail that readers keep */
    unsigned detail; /* Detail that every input had */
    unsigned inputs;

    const char *command; /* with its arguments, which may be secret */
    const char *program; /* its name alone */
    Setup setup;
    Ending ending;
    bool complete;
    bool valgrind_failed; /* which may be why the program did */
    bool is_live;         /* it was not read from a file, so its paths are those of this machine */
    int64_t taken;        /* when, in microseconds since 1970; 0 if unknown */
    GArray *notes;        /* of Note */

    /* Columns are data: Cachegrind's nine, Callgrind's Ir, or whatever a file declares. */
    GArray *events;  /* of Event, one per column */
    GArray *derived; /* of Event */
    int64_t totals[MAX_EVENTS];
    /* Positive and negative costs, summed apart. While both fit, so does the sum of any rows. */
    int64_t gains[MAX_EVENTS];
    int64_t losses[MAX_EVENTS];
    bool unlisted; /* the totals include cost that no site has */

    GStringChunk *names;
    Tally functions; /* a set of Function */
    Tally tasks;     /* a set of Task */
    Tally sites;     /* Site: the cost matrix */
    Tally builds;    /* Build: how many inputs recorded it */

    /* These stay empty in a profile of regions, and where `detail` or `wanted` lacks them. */
    Tally calls;          /* Call */
    Tally frames;         /* a set of Frame */
    Tally inlined;        /* a set of Inlined */
    bool uncounted_calls; /* calls have their costs but not their number, though the profile is not perf's */
    bool blind_recursion; /* an input does not mark the calls that are reentries */

    /* With DETAIL_DATA, the reads and writes of `sites` once more, divided by datum. */
    Tally data;     /* Datum: its size */
    Tally accesses; /* Site: each DataColumn */
    int64_t access_totals[DATA_COLUMNS];

    union {
        CacheColumns cachegrind; /* also from the fast engine, whose counts are Cachegrind's */
        struct {
            int Ir; /* the column of the instruction counts; -1 if another program borrowed the format */
        } callgrind;
        struct {
            /* Instruction: its distance from its function's start, since loaded addresses vary. */
            Tally offsets;
        } perf;
        struct {
            GPtrArray *histograms; /* a GArray of Bucket for each site */
        } regions;
    };
} Profiler;

Profiler *profiler_new(ProfilerKind kind, unsigned wanted);
/* A copy without the sites, calls and accesses, though with their totals. It borrows the source's names. */
Profiler *profiler_new_like(const Profiler *source);
void profiler_free(Profiler *profiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profiler, profiler_free)

/* "cachegrind", "callgrind", "perf" or "regions". */
const char *profiler_kind_name(const Profiler *profiler);

const char *profiler_intern(Profiler *profiler, const char *text);
/* The same for a string that it frees. */
#define profiler_adopt(profiler, text) text_adopt((profiler)->names, text)
/* As profiler_intern, for a name from a profile, where "???" and "" mean unknown. */
const char *profiler_name(Profiler *profiler, const char *name);

/* The column of the event with just this name, or -1. */
int profiler_find_event(const Profiler *profiler, const char *name);
bool profiler_add_event(Profiler *profiler, const char *name, GError **error);

/* Adds Ir, the events of the two simulations in Cachegrind's order, and those of the heap. */
void profiler_add_valgrind_events(Profiler *profiler, bool caches, bool branches, bool heap);

/* Finds the column of each of an input's events. The first input sets the events; a later one must have the
 * same, in any order. */
bool profiler_map_events(Profiler *profiler, char **names, size_t columns[MAX_EVENTS], GError **error);

/* Add one count per event. A NULL site takes cost that belongs to no row. They fail on overflow. */
bool profiler_add_cost(Profiler *profiler, const Site *site, const int64_t *costs, GError **error);
bool profiler_add_call(Profiler *profiler, const Call *call, const int64_t *costs, int64_t count,
                       GError **error);

/* The same for the `count` events in `columns`; NULL stands for the first ones. */
bool profiler_add_some_cost(Profiler *profiler, const Site *site, const int64_t *costs, const size_t *columns,
                            size_t count, GError **error);

/* The number of a datum, whose size grows by these. A global is the same in every process, so its size is the
 * largest that it is given. False on overflow. */
bool profiler_add_datum(Profiler *profiler, const Datum *datum, const int64_t size[SIZE_COLUMNS],
                        uint32_t *number);

/* Adds a count for each DataColumn. It fails on overflow. */
bool profiler_add_accesses(Profiler *profiler, const Site *site, const int64_t *counts, GError **error);

/* The frame of a caller that was itself called from `parent`, which may be NO_STACK: by its name alone, or
 * by its function and the inlined copy that made the next call. */
uint32_t profiler_add_frame(Profiler *profiler, uint32_t parent, const char *name);
uint32_t profiler_add_caller(Profiler *profiler, uint32_t parent, uint32_t function, uint32_t inlined);

/* The number of a task, of which only the wanted detail is kept. Its names need not be interned. */
uint32_t profiler_add_task(Profiler *profiler, Task task);

typedef struct {
    uint64_t address;
    uint32_t number; /* of the site */
    uint32_t function;
} SiteAddress;

typedef struct {
    const char *path;
    GArray *sites; /* of SiteAddress */
} ObjectSites;

/* A new array of ObjectSites. The first has no path, and the code that belongs to no object. */
GArray *profiler_sites_by_object(const Profiler *profiler);

/* Typed access to a row of the cost matrix, the costs of a call, or the totals. The first is false unless the
 * profile has all nine events; the second is 0 unless it counts instructions. */
bool profiler_cache_counts(const Profiler *profiler, const int64_t *costs, CacheCounts *counts);
int64_t profiler_instructions(const Profiler *profiler, const int64_t *costs);

/* The name of the stock tool whose way of counting the profile has. Cachegrind counts a few instructions that
 * Valgrind runs ahead of a branch, and Callgrind does not. The fast engine counts as Cachegrind when it
 * simulates caches, and otherwise as Callgrind. */
const char *profiler_counts_like(const Profiler *profiler);

/* Closes one input: keeps only the detail and the settings that all inputs share. */
void profiler_end_input(Profiler *profiler, unsigned detail, const Setup *recorded, const Ending *ending);

/* Add a sentence to the report, once. A gap also marks the profile as not complete. */
#define profiler_note_as(p, problem, ...) notes_add((p)->notes, (p)->names, MAX_NOTES, problem, __VA_ARGS__)
#define profiler_note(profiler, ...) profiler_note_as(profiler, false, __VA_ARGS__)
#define profiler_note_problem(profiler, ...) profiler_note_as(profiler, true, __VA_ARGS__)
#define profiler_note_gap(profiler, ...)                                                                     \
    ((profiler)->complete = false, profiler_note_problem(profiler, __VA_ARGS__))

static inline size_t profiler_width(const Profiler *profiler) {
    return profiler->events->len;
}

static inline bool profiler_is_sampled(const Profiler *profiler) {
    return profiler->kind == PROFILER_PERF;
}

static inline Event *profiler_event(const Profiler *profiler, size_t column) {
    return &g_array_index(profiler->events, Event, column);
}

static inline const Function *profiler_function(const Profiler *profiler, uint32_t function) {
    return tally_key(&profiler->functions, function);
}

static inline const Site *profiler_site(const Profiler *profiler, uint32_t site) {
    return tally_key(&profiler->sites, site);
}

static inline const Call *profiler_call(const Profiler *profiler, uint32_t call) {
    return tally_key(&profiler->calls, call);
}

static inline const Frame *profiler_frame(const Profiler *profiler, uint32_t frame) {
    return tally_key(&profiler->frames, frame);
}

static inline const Inlined *profiler_inlined(const Profiler *profiler, uint32_t copy) {
    return tally_key(&profiler->inlined, copy);
}

static inline const Datum *profiler_datum(const Profiler *profiler, uint32_t datum) {
    return tally_key(&profiler->data, datum);
}

static inline const Task *profiler_task(const Profiler *profiler, uint32_t task) {
    return tally_key(&profiler->tasks, task);
}

#endif
