/* A plug-in for host.c, with a copy of libcprof of its own. */
#include <cprof.h>

void plugin_run(void (*work)(void));
void plugin_begin(void);
uint64_t plugin_calls(const char *name);

void plugin_run(void (*work)(void)) {
    CPROF_SCOPE("plugin");
    work();
    CPROF_SCOPE("hot");
    work();
}

void plugin_begin(void) {
    cprof_begin("hot");
}

uint64_t plugin_calls(const char *name) {
    struct cprof_stats stats;
    cprof_read(name, &stats);
    return stats.calls;
}
