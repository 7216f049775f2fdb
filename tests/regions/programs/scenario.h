/* A sample program is a table of scenarios, and its argument names the one to run. */
#ifndef CPROF_TESTS_REGIONS_SCENARIO_H
#define CPROF_TESTS_REGIONS_SCENARIO_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline void check(int holds, const char *condition, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d: not true: %s\n", line, condition);
    exit(1);
}

/* The table ends with a null name. */
static inline int run_scenario(const struct scenario *table, const char *name) {
    while (table->name && name && strcmp(table->name, name) != 0)
        table++;
    if (!table->name || !name)
        return 2;
    table->run();
    return 0;
}

static inline void run_thread(void *(*body)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    pthread_join(thread, NULL);
}

static inline void await_child(void) {
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

#endif
