#include "settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static struct cprof_settings settings;

static void copy_variable(char *copy, size_t size, const char *name) {
    const char *value = secure_getenv(name);
    if (value && strlen(value) < size)
        memcpy(copy, value, strlen(value) + 1);
}

static void read_environment(void) {
    copy_variable(settings.folder, sizeof settings.folder, "CPROF_REGIONS_DIR");
    if (!settings.folder[0])
        copy_variable(settings.counted, sizeof settings.counted, "CPROF_REGION");
    const char *clock = secure_getenv("CPROF_CLOCK");
    settings.monotonic = clock && strcmp(clock, "monotonic") == 0;
}

const struct cprof_settings *cprof_settings(void) {
    /* Another constructor may use a region before this file's has run. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &settings;
}

__attribute__((constructor)) static void read_at_load(void) {
    cprof_settings();
}
