/* The program to profile: whether it can run, and the name and environment that it runs with. */
#ifndef CPROF_RUN_PROGRAM_H
#define CPROF_RUN_PROGRAM_H

#include "run/request.h"

typedef struct {
    char *name;   /* to start it by */
    char *pinned; /* the folder that `name` reaches through PINNED_FD, or NULL */
    char **env;
} Program;

/* The ClientRequests that an x86-64 object has code for. Valgrind does not log those that it obeys. */
unsigned program_requests(const char *path);

/* All false for a program that cannot be found. */
ProgramTraits program_traits(const char *name);

/* Refuses a program that cannot start, which Valgrind would report in less useful words. */
bool program_init(Program *program, const Request *request, GError **error);
void program_clear(Program *program);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Program, program_clear)

#endif
