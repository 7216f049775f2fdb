/* Decides, from the files that a run left, which dumps count and what is missing. */
#ifndef CPROF_RUN_DUMPS_H
#define CPROF_RUN_DUMPS_H

#include "model/profiler.h"
#include "run/request.h"

typedef struct {
    const char *path;
    const char *program; /* the last that its process ran */
    uint32_t process;
    uint32_t number; /* in its process and image; the last is FINAL_DUMP */
    uint32_t thread; /* 0 unless threads are dumped apart */
} Dump;

#define FINAL_DUMP UINT32_MAX

typedef struct {
    GArray *dumps; /* of Dump: those that count, each cost in exactly one */
    GArray *notes; /* of Note */
    bool complete;
    bool started;        /* Valgrind got as far as opening its log */
    const char *failure; /* Valgrind's own first one, or NULL */
    const char *version;
    GStringChunk *strings;
} Survey;

Survey *survey_new(const char *run, const Request *request, const Outcome *outcome);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

#endif
