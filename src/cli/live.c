/* The commands that run a program: cache, call and regions. */
#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/plan.h"
#include "cli/present.h"
#include "run/cargo.h"
#include "run/run.h"

#include <string.h>
#include <unistd.h>

enum { LONG_RUN_US = 5000000 };

static bool is_program(const char *word) {
    g_autofree char *found = g_find_program_in_path(word);
    /* A path that leads nowhere is more likely a mistyped program than an argument. */
    return found || (strchr(word, '/') && !g_file_test(word, G_FILE_TEST_EXISTS));
}

/* Leaves the program and its arguments in the options' words, building it if that is Cargo's job. */
static bool choose_program(Options *options, GError **error) {
    GPtrArray *words = options->words;
    const CargoTarget *cargo = &options->cargo;
    bool is_file = cargo->bin && (strchr(cargo->bin, '/') || g_file_test(cargo->bin, G_FILE_TEST_IS_REGULAR));
    bool unnamed = options->dashes_first && (!words->len || options->as_cargo || cargo->release ||
                                             cargo_is_needed(cargo) || !is_program(words->pdata[0]));
    if ((cargo->bin ? !is_file : unnamed) && cargo_project_exists()) {
        if (!cargo_build(cargo, &options->request, words, options->strings, error))
            return false;
    } else if (cargo_is_needed(cargo)) {
        return REFUSE(
            error, "%s",
            cargo_project_exists()
                ? "Cargo's options choose the program; put its arguments after --, and name no other"
                : "Cargo's options need a Cargo.toml in this folder or above it");
    } else if (cargo->bin) {
        g_ptr_array_insert(words, 0,
                           (char *)text_keep(options->strings, "%s%s",
                                             is_file && !strchr(cargo->bin, '/') ? "./" : "", cargo->bin));
    } else if (!words->len) {
        return REFUSE(error,
                      "name a program to profile, as in 'cprof call ./bin', or run this in a Cargo project");
    }
    g_ptr_array_add(words, NULL);
    options->request.argv = (const char *const *)words->pdata;
    return true;
}

/* Stops at a run that failed or was not wholly counted, which is then the only one in the list. */
static GPtrArray *run_repeatedly(const Options *options, GError **error) {
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)profiler_free);
    for (bool good = true; good && runs->len < options->runs;) {
        Request request = options->request;
        request.seed += request.seed_count ? runs->len : 0;
        Profiler *profiler = run_program(&request, error);
        if (!profiler)
            return NULL;
        good = profiler->complete && !ending_failed(&profiler->ending);
        if (!good)
            g_ptr_array_set_size(runs, 0);
        g_ptr_array_add(runs, profiler);
    }
    return g_steal_pointer(&runs);
}

static int run_and_present(Options *options, const Engine *usual, Profiler *old, GError **error) {
    Request *request = &options->request;
    bool replay = options->runs > 1;
    g_autoptr(StdinPipe) input =
        request->hermetic || (replay && !isatty(STDIN_FILENO)) ? stdin_pipe_new(replay) : NULL;
    request->input = input;
    int64_t started = g_get_monotonic_time();
    g_autoptr(GPtrArray) runs = run_repeatedly(options, error);
    request->input = NULL;
    if (!runs)
        return (*error)->code;
    g_autoptr(Variation) variation = runs->len > 1 ? variation_new(runs) : NULL;
    Subject subject = {.now = runs->pdata[variation ? variation->median : 0],
                       .old = old,
                       .old_path = options->baseline,
                       .variation = variation,
                       .live = true};
    if (usual && usual == engine_of_command(true) &&
        strcmp(request->engine->simulator, usual->simulator) != 0)
        profiler_note(subject.now, "counted by %s's cache simulator, whose misses differ slightly from %s's",
                      request->engine->simulator, usual->simulator);
    if (options->take_profile)
        return options->take_profile(options, subject.now, error);
    int status = present(options, &subject, error);
    bool long_wait = request->progress->enabled && g_get_monotonic_time() - started > LONG_RUN_US;
    const Engine *faster = usual && status == 0 && long_wait && !old ? engine_faster(request) : NULL;
    if (faster)
        complain("--engine %s gives this table in less time", faster->name);
    return status;
}

static int profile_program(Options *options, const Engine *usual, GError **error) {
    Request *request = &options->request;
    Progress progress = progress_make();
    request->argv = (const char *const[]){"", NULL};
    if (!options_settle(options, !usual, options->baseline, error) || !plan_run(options, usual, error))
        return CPROF_ERROR_USAGE;
    if (options->list_events) {
        g_autoptr(Profiler) foreseen = run_foresee(request);
        return present_events(options, foreseen, error);
    }
    g_autoptr(Profiler) old =
        options->baseline ? read_profiles(options, &options->baseline, 1, request->wanted, error) : NULL;
    if ((options->baseline && !old) || !choose_program(options, error) ||
        (usual && !plan_engine(options, usual, old, error)) ||
        (!options->take_profile && !plan_check(options, old, error)) ||
        !options_check_program(options, error))
        return CPROF_ERROR_USAGE;
    request->progress = &progress;
    int status = run_and_present(options, usual, old, error);
    request->progress = NULL;
    return status;
}

int cache_command(Options *options, GError **error) {
    options->request.caches = true;
    return profile_program(options, engine_of_command(true), error);
}

int call_command(Options *options, GError **error) {
    return profile_program(options, engine_of_command(false), error);
}

int regions_command(Options *options, GError **error) {
    return profile_program(options, NULL, error);
}
