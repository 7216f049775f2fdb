#include "run/fast.h"

#include "base/error.h"
#include "base/text.h"
#include "read/engine_dump.h"
#include "render/cachegrind.h"
#include "render/figure.h"
#include "render/save.h"
#include "run/google_benchmark.h"
#include "run/only.h"

#include <string.h>
#include <unistd.h>

/* Beside cprof in the build folder, and beside its bin folder once installed. Above any other folder lies at
 * most the engine of another build. */
static char *find_folder(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *own_folder = g_path_get_dirname(self ? self : ".");
    const char *const places[] = {"libexec/cprof", "../libexec/cprof"};
    size_t count = g_str_has_suffix(own_folder, "/bin") ? G_N_ELEMENTS(places) : 1;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *folder = g_canonicalize_filename(places[i], own_folder);
        g_autofree char *tool = g_build_filename(folder, "cprof-amd64-linux", NULL);
        if (access(tool, X_OK) == 0)
            return g_steal_pointer(&folder);
    }
    return NULL;
}

bool fast_find(Valgrind *valgrind, GError **error) {
    g_autofree char *folder = find_folder();
    g_autofree char *stamp = folder ? g_build_filename(folder, "valgrind-version", NULL) : NULL;
    g_autofree char *linked = NULL;
    if (!stamp || !g_file_get_contents(stamp, &linked, NULL, NULL))
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "the fast engine is not installed; build cprof on x86-64 with Valgrind's tool libraries, "
                    "or choose another --engine");
    g_autofree char *running = valgrind_version(valgrind);
    if (strcmp(g_strstrip(linked), running) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "the fast engine was built for Valgrind %s, but %s is version %s; rebuild cprof, or "
                    "choose another --engine",
                    linked, valgrind->launcher, running);
    /* The launcher looks for tools in its own folder. Climbing out of it spares VALGRIND_LIB, which the
     * program would see in its environment. */
    GString *tool = g_string_new("..");
    for (int level = 0; level < 24; level++)
        g_string_append(tool, "/..");
    g_string_append_printf(tool, "%s/cprof", folder);
    valgrind->tool = g_string_free(tool, false);
    return true;
}

static void add_each(Valgrind *valgrind, const char *option, const GPtrArray *names) {
    for (unsigned i = 0; i < names->len; i++)
        valgrind_add(valgrind, "%s=%s", option, (const char *)names->pdata[i]);
}

bool fast_configure(Valgrind *valgrind, const Request *request, GError **error) {
    /* These take memory, so they are recorded only on request. */
    unsigned recorded =
        (request->wanted & ~(unsigned)(DETAIL_STACKS | DETAIL_THREADS | DETAIL_REGIONS | DETAIL_DATA)) |
        request->recorded;
    const struct {
        const char *name;
        bool on;
    } flags[] = {
        {"calls", recorded & DETAIL_CALLS},
        {"stacks", recorded & DETAIL_STACKS},
        {"inlined-frames", recorded & DETAIL_STACKS && recorded & DETAIL_INLINED},
        {"threads", recorded & DETAIL_THREADS},
        {"regions", recorded & DETAIL_REGIONS},
        {"heap", request->heap},
        {"data", recorded & DETAIL_DATA},
        {"stubs-apart", request->stubs_apart},
        {"scoped", request->only->len},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (flags[i].on)
            valgrind_add(valgrind, "--%s=yes", flags[i].name);
    for (size_t i = 0; request->caches && i < CACHE_LEVELS; i++)
        if (!request->cache_sizes[i].size)
            valgrind_add(valgrind, "--%s=host", setting_names[SETTING_I1 + i].key);
    if (request->google_benchmark)
        google_benchmark_configure(valgrind, request);
    add_each(valgrind, "--region", request->regions);
    if (request->regions->len)
        valgrind_add(valgrind, "--collect-atstart=no");
    if (recorded & DETAIL_DATA && !geometry_suits_data(request->cache_sizes))
        return REFUSE(error, GEOMETRY_FOR_DATA);
    if (request->only->len > MOST_SCOPES)
        return REFUSE(error, "--only takes at most %d names", MOST_SCOPES);
    valgrind_add(valgrind, "--socket-folder=%s", valgrind->run_folder);
    valgrind->engine_run = engine_run_new(recorded, request->objects);
    valgrind->engine_run->wrappers = request->wrappers;
    valgrind->questions = questions_new(valgrind->run_folder, valgrind->engine_run->objects, request->only,
                                        recorded & DETAIL_ADDRESSES, request->wrappers, error);
    return valgrind->questions;
}

bool fast_write_text(const char *dump, FILE *text, const FileFacts *facts, const Request *request,
                     GError **error) {
    g_autoptr(Profiler) profiler = profiler_new(PROFILER_CACHEGRIND, SAVED_DETAIL);
    g_autofree char *command = strcmp(facts->program, request->argv[0]) == 0
                                   ? text_command_line(request->argv)
                                   : g_strdup(facts->program);
    if (!engine_dump_read(profiler, dump, facts, error))
        return false;
    if (request->reader != READER_ANNOTATE && request->wanted & DETAIL_CALLS)
        save_write(text, profiler, command);
    else
        cachegrind_write(text, profiler, command);
    return true;
}

/* The costs of functions and lines are right even so, and the calls that only --save wants can be dropped. */
static void review_lost_track(Profiler *profiler, const Request *request) {
    static const char cause[] = "the program copies or moves its stacks, as greenlets do, or goes on after a "
                                "fault, so the engine lost track of who called whom";
    if (request->only->len || request->recorded & (DETAIL_CALLS | DETAIL_STACKS | DETAIL_DATA)) {
        profiler_note_gap(profiler, "%s; only a plain table of the whole run can be right", cause);
    } else if (request->wanted & (DETAIL_CALLS | DETAIL_STACKS)) {
        profiler->detail &= ~(unsigned)(DETAIL_CALLS | DETAIL_STACKS);
        profiler_note(profiler, "calls are left out: %s", cause);
    }
}

void fast_review(Profiler *profiler, G_GNUC_UNUSED const Dumps *dumps, const Valgrind *valgrind,
                 const Request *request) {
    const EngineRun *run = valgrind->engine_run;
    g_autoptr(GPtrArray) objects = request->only->len ? object_store_list(run->objects) : NULL;
    for (unsigned i = 0; objects && i < objects->len; i++) {
        const StoredObject *object = objects->pdata[i];
        only_note_shared_code(profiler, request, object->file, object->debug);
    }
    if (run->lost_track)
        review_lost_track(profiler, request);
    if (!run->ran_meanwhile || !(request->only->len || request->regions->len))
        return;
    g_autofree char *count = figure_text(value_count((int64_t)run->ran_meanwhile), STYLE_COUNT, 0);
    profiler_note(profiler,
                  "other threads ran %s instructions meanwhile, which are not counted, as they were not "
                  "inside %s themselves",
                  count, request->only->len ? "the function" : "the region");
}
