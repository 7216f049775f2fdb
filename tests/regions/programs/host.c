/* Shares regions with the plug-in that $PLUGIN names. It calls `inside` only within the region "hot". */
#include "scenario.h"

#include <cprof.h>
#include <dlfcn.h>

static volatile int sink;
static void *plugin;

__attribute__((noinline)) static void inside(void) {
    for (int i = 0; i < 1000; i++)
        sink = i;
}

static void *load(const char *variable) {
    void *handle = dlopen(getenv(variable), RTLD_NOW);
    CHECK(handle != NULL);
    return handle;
}

static void run_plugin(void) {
    ((void (*)(void (*)(void)))dlsym(plugin, "plugin_run"))(inside);
}

static uint64_t calls_seen_by_plugin(const char *name) {
    return ((uint64_t(*)(const char *))dlsym(plugin, "plugin_calls"))(name);
}

static void *nest(void *unused) {
    CPROF_SCOPE("hot");
    inside();
    run_plugin();
    inside();
    return unused;
}

static void *load_in_thread(void *unused) {
    plugin = load("PLUGIN");
    return unused;
}

/* Three calls of `nest`, and one call of "hot" that begins in the plug-in and ends here. */
static void nested(void) {
    plugin = load("PLUGIN");
    nest(NULL);
    run_thread(nest);
    nest(NULL);
    ((void (*)(void))dlsym(plugin, "plugin_begin"))();
    inside();
    CPROF_END("hot");

    struct cprof_stats stats;
    CHECK(cprof_read("plugin", &stats) && stats.calls == 3);
    CHECK(calls_seen_by_plugin("hot") == 7);
    CHECK(dlclose(plugin) == 0);
    CPROF_SCOPE("hot");
}

static void loaded_meanwhile(void) {
    CPROF_SCOPE("hot");
    run_thread(load_in_thread);
    run_plugin();
    inside();
}

/* For a build with CPROF_DISABLE, where the first plug-in has the first copy. */
static void first_unloaded(void) {
    void *first = plugin = load("PLUGIN");
    run_plugin();
    plugin = load("SECOND_PLUGIN");
    CHECK(dlclose(first) == 0);
    run_plugin();
    CHECK(calls_seen_by_plugin("plugin") == 2);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {{"nested", nested},
                                                {"loaded-meanwhile", loaded_meanwhile},
                                                {"first-unloaded", first_unloaded},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argv[argc > 1]);
}
