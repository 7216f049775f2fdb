/* The files that Valgrind left, and which of them count, so that no fork or exec doubles a cost. */
#ifndef CPROF_RUN_DUMPS_H
#define CPROF_RUN_DUMPS_H

#include "run/callgrind.h"
#include "run/log.h"

#define FINAL_DUMP UINT32_MAX

typedef struct {
    const char *path;
    const char *text;    /* the same in a stock tool's format, which is mostly `path` itself */
    const char *program; /* the last that its process ran */
    uint32_t process;    /* as reports give it: no two processes share one */
    uint32_t number;     /* within its execution; the last is FINAL_DUMP */
    uint32_t thread;     /* 0 unless threads are dumped apart */
    DumpHeader header;   /* all zeros unless Callgrind wrote it */
} Dump;

/* One process running one program: from its fork or exec to its next exec or its end. */
typedef struct Execution {
    const char *folder;
    const char *program;
    uint32_t pid;            /* in the names of its files */
    uint32_t process;        /* as in Dump */
    struct Execution *first; /* the one whose exec started the program; itself, unless it was forked */
    struct Execution *next;  /* the one that its own exec started, or NULL */
    unsigned forks;          /* in a first one, how many others have its folder */
    GArray *log;             /* of LogMessage; empty if Valgrind did not start */
    GArray *dumps;           /* of Dump, in the order of their writing */

    /* What Cachegrind or Callgrind could not tell apart. */
    bool mixed_with_parent;         /* so none of its dumps count */
    bool threads_mixed_with_parent; /* so only those of the forking thread count */
    bool threads_share_number;
} Execution;

struct Dumps {
    GPtrArray *executions; /* in the order of their execs; the first is the program's */
    GArray *counted;       /* of Dump: each cost is in exactly one */
    GStringChunk *texts;   /* paths, and the messages of logs */
};

/* `run` is the folder that launcher.h describes, and `pid` the process that cprof started. */
Dumps *dumps_find(const char *run, const Request *request, pid_t pid);
void dumps_free(Dumps *dumps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dumps, dumps_free)

/* NULL if it has none. */
const Dump *execution_last_dump(const Execution *execution);
unsigned execution_count_dumps(const Execution *execution, Trigger trigger);

/* --keep: copies the dumps that count to `folder`, as NAME.out.PID[.N]. No file is replaced. */
bool dumps_keep(const Dumps *dumps, const char *folder, const char *name, GError **error);

#endif
