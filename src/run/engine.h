/* What cprof knows of one Valgrind tool. Other code asks an Engine what it can do, never which it is.
 * This is apart from engines.h because the modules that fill the table need the type. */
#ifndef CPROF_RUN_ENGINE_H
#define CPROF_RUN_ENGINE_H

#include "read/read.h"
#include "run/request.h"

#include <stdio.h>

typedef struct Valgrind Valgrind;
typedef struct Dumps Dumps;

/* What an engine can do, apart from recording a Detail. */
typedef enum {
    CAN_BRANCHES = 1 << 0,
    CAN_SCOPES = 1 << 1, /* --only and --region */
    CAN_32_BIT = 1 << 2,
    CAN_REQUESTS = 1 << 3, /* it obeys the client requests of callgrind.h */
    CAN_REPEAT = 1 << 4,   /* --deterministic, and hiding folders from a hermetic program */
    CAN_HEAP = 1 << 5,
    CAN_SWITCH = 1 << 6, /* it counts only while the first byte of the file after --switch-file is set */
} Ability;

/* What becomes of the counts at a fork or an exec. */
typedef enum {
    HANDOVER_LOST,     /* a child starts with its parent's counts, and an exec drops them */
    HANDOVER_TRIGGERS, /* the same, but dumps at the C library's functions separate them; see callgrind.h */
    HANDOVER_EXACT,    /* a child starts from nothing, and the counts are dumped before an exec */
} Handover;

/* The script that comes with a stock tool and prints its files as a table. */
typedef struct {
    const char *name;      /* NULL where there is none */
    const char *all_rows;  /* the option that lifts its threshold */
    const char *last_line; /* how the last line of a whole file starts */
    unsigned lacks;        /* the Detail that the files have and the script's text has not */
} AnnotateScript;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which it reads best
struct Engine {
    const char *name;      /* for --engine, and in a profile's set-up */
    const char *title;     /* in sentences */
    const char *simulator; /* the title of the engine whose cache model it has */
    bool stock; /* it comes with Valgrind, so other viewers read its files, and it has a script of its own */
    unsigned detail; /* the Detail that it can record */
    unsigned abilities;
    Handover handover;
    const char *obeys_pauses_from; /* the first Valgrind in which a stock tool obeys cachegrind.h, or NULL */
    bool caches_change_ir;         /* its instruction counts are Cachegrind's with caches, else Callgrind's */

    const char *out_option;                           /* names its files; it ends in OUT_FILE_SUFFIX */
    const char *const *own_options;                   /* how those start that not every engine takes */
    bool (*find)(Valgrind *valgrind, GError **error); /* sets the tool; NULL if it comes with Valgrind */
    bool (*configure)(Valgrind *valgrind, const Request *request, GError **error);

    ProfilerKind kind;
    const char *kept_name; /* how the names of the files of --keep start */
    bool (*read)(Profiler *profiler, const char *path, const FileFacts *facts, GError **error);
    /* Gives one of its files in a stock tool's format; NULL where they are in one. */
    bool (*write_text)(const char *dump, FILE *text, const FileFacts *facts, const Request *request,
                       GError **error);
    AnnotateScript script;
    /* Marks what it is known to get wrong; may be NULL. */
    void (*review)(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind, const Request *request);
};

#endif
