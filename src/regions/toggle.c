#include "toggle.h"

#include "process.h"

#include <string.h>

/* A request is its code and five arguments. The codes are part of Valgrind's stable ABI. */
static const uintptr_t RUNNING_ON_VALGRIND[6] = {0x1001};
static const uintptr_t CALLGRIND_TOGGLE_COLLECT[6] = {('C' << 24 | 'T' << 16) + 2};

__thread const uintptr_t *cprof_toggle_ __attribute__((tls_model("initial-exec")));

/* A forked child inherits this, as it does Callgrind's own state. */
static _Thread_local uint64_t depth __attribute__((tls_model("initial-exec")));

bool cprof_toggle_under_valgrind(void) {
    uintptr_t layers = 0;
    CPROF_REQUEST_(&RUNNING_ON_VALGRIND[0], "+", layers);
    return layers != 0;
}

static bool is_counted(const char *name) {
    return name && name[0] && strcmp(name, cprof_settings()->counted) == 0;
}

void cprof_toggle_begin(const char *name) {
    if (is_counted(name) && depth++ == 0)
        cprof_toggle_ = CALLGRIND_TOGGLE_COLLECT;
}

void cprof_toggle_end(const char *name) {
    if (depth > 0 && is_counted(name) && --depth == 0)
        cprof_toggle_ = NULL;
}

void cprof_toggle_close(void) {
    depth = 0;
    cprof_toggle_ = NULL;
}
