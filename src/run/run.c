#include "run/run.h"

#include "base/error.h"
#include "base/text.h"
#include "model/scope.h"
#include "process/scratch.h"
#include "read/function_names.h"
#include "read/regions.h"
#include "run/annotator.h"
#include "run/gaps.h"
#include "run/google_benchmark.h"
#include "run/hermetic.h"
#include "run/launcher.h"
#include "run/program.h"
#include "run/region_socket.h"

#include <errno.h>
#include <unistd.h>

/* A script starts once per dump, which would take longer than the run itself where a program forks often. */
enum { MOST_DUMPS_TO_ANNOTATE = 16 };

typedef struct {
    const Request *request;
    Program program;
    Valgrind valgrind;
    Scratch *scratch;
    Load load; /* if the request has one */
    Outcome outcome;
    int64_t start_time; /* a file that changed after it may not be the one that ran */
} Run;

/* All that narrows what is counted, since a limit must compare like with like. */
static char *describe_scope(const Request *request) {
    g_autoptr(GString) scope = scope_describe(request->only, request->regions);
    if (request->google_benchmark)
        g_string_append(scope, SCOPE_PER_ITERATION);
    if (request->during)
        g_string_append(scope, SCOPE_DURING);
    if (request->no_children)
        g_string_append(scope, SCOPE_NO_CHILDREN);
    for (unsigned i = 0; i < request->skipped->len; i++)
        g_string_append_printf(scope, SCOPE_SKIPPED "%s", (const char *)request->skipped->pdata[i]);
    for (unsigned i = 0; i < request->valgrind_args->len; i++)
        if (!valgrind_is_harmless(request->valgrind_args->pdata[i]))
            g_string_append_printf(scope, SCOPE_OPTION "%s", (const char *)request->valgrind_args->pdata[i]);
    return scope_normalize(scope->str);
}

static void describe(Profiler *profiler, const Request *request) {
    profiler->command = profiler_adopt(profiler, text_command_line(request->argv));
    profiler->program = profiler_intern(profiler, request->argv[0]);
    profiler->setup.values[SETTING_ENGINE] = request->engine ? request->engine->name : "native";
    profiler->setup.values[SETTING_REGISTERS] = request->engine ? VALGRIND_REGISTERS : NULL;
    hermetic_describe(profiler, request);
    profiler->setup.values[SETTING_SCOPE] = profiler_adopt(profiler, describe_scope(request));
    for (Setting level = SETTING_I1; !request->caches && !request->valgrind_args->len && level <= SETTING_LL;
         level++)
        profiler->setup.values[level] = NULL;
    profiler->inputs = 1;
}

static Profiler *new_profiler(const Request *request) {
    const Engine *engine = request->engine;
    return profiler_new(engine->caches_change_ir && !request->caches ? PROFILER_CALLGRIND : engine->kind,
                        request->wanted);
}

Profiler *run_foresee(const Request *request) {
    bool native = !request->engine;
    Profiler *profiler = native ? regions_new_profiler(0, true) : new_profiler(request);
    describe(profiler, request);
    if (native)
        return profiler;
    profiler->detail &= request->recorded | ~(unsigned)DETAIL_REGIONS;
    profiler_add_valgrind_events(profiler, request->caches, request->branches, request->heap);
    for (size_t level = 0; request->caches && level < CACHE_LEVELS; level++) {
        CacheGeometry cache = request->cache_sizes[level];
        g_autofree char *text = setup_describe_cache(cache.size, cache.associativity, cache.line_size);
        profiler->setup.values[SETTING_I1 + level] = cache.size ? profiler_intern(profiler, text) : NULL;
    }
    return profiler;
}

static bool execute(Run *run, GPtrArray *command, GError **error) {
    const Request *request = run->request;
    g_ptr_array_add(command, g_strdup(run->program.name));
    for (const char *const *argument = request->argv + 1; *argument; argument++)
        g_ptr_array_add(command, g_strdup(*argument));
    g_ptr_array_add(command, NULL);
    Job job = {.spawn = {.argv = (const char *const *)command->pdata,
                         .env = run->program.env,
                         .folder = request->folder,
                         .sealed = request->hermetic,
                         .pinned = run->program.pinned},
               .title = text_file_name(request->argv[0]),
               .output = request->output,
               .timeout = request->timeout,
               .leaves_children = request->no_children,
               .input = request->input,
               .load = request->during ? &run->load : NULL,
               .progress = request->progress,
               .guard = run->scratch->guard};
    if (!supervise(&job, &run->outcome, error))
        return false;
    if (request->ignore_failure)
        ending_accept(&run->outcome.ending);
    return true;
}

static void conclude(Profiler *profiler, const Run *run) {
    describe(profiler, run->request);
    profiler->ending = run->outcome.ending;
    profiler->complete &= profiler->ending.kind == ENDING_EXIT && !profiler->ending.stopped;
    profiler->taken = run->start_time;
    profiler->is_live = true;
    if (*run->load.problem)
        profiler_note_gap(profiler, "%s", run->load.problem);
    if (run->outcome.stragglers)
        profiler_note_gap(profiler,
                          "processes that %s left running went idle and were stopped; make it wait for them, "
                          "or add --no-children",
                          run->request->argv[0]);
}

/* The error for a run that counted nothing: the program's failure if it failed, and else `why`. */
static void refuse_empty(const Request *request, const Ending *ending, const char *why, GError **error) {
    g_autofree char *how = ending_describe(ending);
    if (ending_failed(ending))
        (void)FAIL(error, CPROF_ERROR_PROGRAM, "%s %s, and nothing was measured: %s", request->argv[0], how,
                   why);
    else
        (void)FAIL(error, CPROF_ERROR_MEASUREMENT, "%s", why);
}

static Profiler *run_natively(Run *run, GError **error) {
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    run->program.env = g_environ_setenv(run->program.env, "CPROF_REGIONS_DIR", run->scratch->path, true);
    G_GNUC_UNUSED g_autoptr(RegionSocket) server = region_socket_new(run->scratch->path);
    g_autoptr(Profiler) profiler =
        execute(run, command, error) ? regions_read(run->scratch->path, run->request->wanted, error) : NULL;
    if (!profiler)
        return NULL;
    if (!profiler->sites.count) {
        refuse_empty(run->request, &run->outcome.ending,
                     profiler->notes->len
                         ? g_array_index(profiler->notes, Note, 0).text
                         : "no region ran; add #include <cprof.h> and CPROF_SCOPE(\"name\"); to a "
                           "block, and build with $(pkg-config --cflags --libs cprof)",
                     error);
        return NULL;
    }
    conclude(profiler, run);
    return g_steal_pointer(&profiler);
}

static FileFacts facts_of(const Run *run, const Dump *dump, const char *title) {
    const Request *request = run->request;
    /* The header's few instructions that switch counting on and off are not the program's. */
    return (FileFacts){.process = dump->process,
                       .thread = dump->thread,
                       .program = dump->program,
                       .title = title,
                       .inside = run->valgrind.inside,
                       .dropped_file = request_follows_regions(request) ? "cprof.h" : NULL,
                       .run = run->valgrind.engine_run,
                       .progress = progress_for_reading(request->progress)};
}

/* Gives each dump a `text` beside it, for --keep and the annotate script. */
static bool write_texts(const Run *run, Dumps *dumps, GError **error) {
    FOR_EACH (Dump, dump, dumps->counted) {
        FileFacts facts = facts_of(run, dump, dump->path);
        dump->text = text_keep(dumps->texts, "%s.text", dump->path);
        FILE *text = fopen(dump->text, "we");
        bool read = !text || run->request->engine->write_text(dump->path, text, &facts, run->request, error);
        bool written = text && !ferror(text);
        written &= text && fclose(text) == 0;
        if (!read || !written)
            return read &&
                   FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot write %s: %s", dump->text, g_strerror(errno));
    }
    return true;
}

static Profiler *read_dumps(const Run *run, const GArray *dumps, ReaderChoice reader, GError **error) {
    const Request *request = run->request;
    g_autoptr(Profiler) profiler = new_profiler(request);
    for (unsigned i = 0; i < dumps->len; i++) {
        const Dump *dump = &g_array_index(dumps, Dump, i);
        g_autofree char *title = g_strdup_printf("Valgrind's profile of %s", dump->program);
        FileFacts facts = facts_of(run, dump, title);
        if (reader == READER_ANNOTATE)
            progress_show(request->progress, "annotating");
        bool read = reader == READER_RAW ? request->engine->read(profiler, dump->path, &facts, error)
                                         : annotator_read(profiler, &run->valgrind, &request->engine->script,
                                                          dump->text, run->scratch->path, facts, error);
        bool last_of_process = i + 1 == dumps->len || dump[1].process != dump->process;
        if (read &&
            (!last_of_process || function_names_from_jit(profiler, dump->process, run->start_time, error)))
            continue;
        if (error)
            (*error)->code = CPROF_ERROR_MEASUREMENT;
        g_prefix_error(error, "cannot read %s: ", title);
        return NULL;
    }
    return function_names_settle(profiler, error) ? g_steal_pointer(&profiler) : NULL;
}

static Profiler *read_run(const Run *run, const GArray *dumps, GError **error) {
    const Request *request = run->request;
    if (request->reader == READER_ANNOTATE)
        return read_dumps(run, dumps, READER_ANNOTATE, error);
    bool plain = request->reader == READER_UNSET && !request->wanted && request->engine->stock &&
                 !run->valgrind.inside && dumps->len <= MOST_DUMPS_TO_ANNOTATE;
    Profiler *profiler = plain ? read_dumps(run, dumps, READER_ANNOTATE, NULL) : NULL;
    return profiler ? profiler : read_dumps(run, dumps, READER_RAW, error);
}

/* Valgrind wrote its complaint to the program's standard error, so it is asked again with another program. */
static void explain_no_start(const Run *run, const char *folder, GError **error) {
    g_autoptr(GPtrArray) command = valgrind_command(&run->valgrind, run->request, folder);
    g_ptr_array_add(command, g_strdup("/bin/true"));
    g_ptr_array_add(command, NULL);
    Helper helper = {0};
    bool started =
        helper_start(&helper, (const char *const *)command->pdata, run->program.env, NULL, ERRORS_READ, NULL);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 12);
    g_autoptr(GArray) log = log_read(helper.output, texts);
    const char *failure = log_find(log, LOG_FAILURE);
    if (started)
        helper_finish(&helper);
    g_autofree char *ending = ending_describe(&run->outcome.ending);
    if (failure)
        (void)FAIL(error, CPROF_ERROR_MEASUREMENT, "%s", failure);
    else
        (void)FAIL(error, CPROF_ERROR_MEASUREMENT,
                   "Valgrind (%s) %s without starting %s; check that the program runs by itself, is built "
                   "for this processor, and has under 1 GB of code and static data",
                   run->valgrind.launcher, ending, run->request->argv[0]);
}

static void hint_at_symbols(Profiler *profiler, const Request *request) {
    bool has_main = request->only->len || request->regions->len || ending_failed(&profiler->ending);
    int64_t unnamed = 0;
    FOR_EACH_KEY (const Site, site, &profiler->sites) {
        const char *name = profiler_function(profiler, site->function)->name;
        has_main |= g_strcmp0(name, "main") == 0;
        if (!name || g_str_has_prefix(name, "0x") || *name == '[')
            unnamed += profiler_instructions(profiler, tally_counts_of(&profiler->sites, site));
    }
    if (unnamed > (has_main ? profiler_instructions(profiler, profiler->totals) / 4 : 0))
        profiler_note(
            profiler,
            "some code has no symbols; build it with -g and do not strip it, or install its debug package");
}

static const char *first_problem(const Profiler *profiler, const char *otherwise) {
    FOR_EACH (const Note, note, profiler->notes)
        if (note->problem)
            return note->text;
    return otherwise;
}

static bool prepare_load(Run *run, GError **error) {
    const Request *request = run->request;
    g_autofree char *path = g_build_filename(run->scratch->path, "switch", NULL);
    valgrind_add(&run->valgrind, "--switch-file=%s", path);
    run->load.quiet = request->output == OUTPUT_DROPPED;
    run->load.patient = request->timeout > 0;
    return load_open(&run->load, request->ready, request->during, path, error);
}

static Profiler *run_under_valgrind(Run *run, GError **error) {
    const Request *request = run->request;
    g_autofree char *folder = launcher_prepare(run->scratch->path, run->valgrind.launcher, request->argv[0],
                                               g_environ_getenv(run->program.env, "CPROF_REGION"), error);
    if (!folder)
        return NULL;
    g_autofree char *relaunch = g_build_filename(run->scratch->path, RELAUNCH_NAME, NULL);
    run->program.env = g_environ_setenv(run->program.env, "VALGRIND_LAUNCHER", relaunch, true);
    hermetic_configure(&run->valgrind, request, run->scratch->path);
    if (request->during && !prepare_load(run, error))
        return NULL;
    g_autoptr(GPtrArray) command = valgrind_command(&run->valgrind, request, folder);
    if (!execute(run, command, error))
        return NULL;
    g_clear_pointer(&run->valgrind.questions, questions_free);

    g_autoptr(Dumps) dumps = dumps_find(run->scratch->path, request, run->outcome.pid);
    const Execution *first = dumps->executions->pdata[0];
    if (request->engine->write_text && (request->keep || request->reader == READER_ANNOTATE) &&
        !write_texts(run, dumps, error))
        return NULL;
    if (request->keep && !dumps_keep(dumps, request->keep, request->engine->kept_name, error))
        return NULL;
    if (!first->log->len && !dumps->counted->len && !run->outcome.ending.stopped) {
        explain_no_start(run, folder, error);
        return NULL;
    }
    g_autoptr(Profiler) profiler = read_run(run, dumps->counted, error);
    progress_hide(request->progress);
    if (!profiler)
        return NULL;
    conclude(profiler, run);
    gaps_explain(profiler, dumps, &run->valgrind, request, &run->outcome);
    if (request->ignore_failure)
        ending_accept(&profiler->ending);
    const char *version = log_find(first->log, LOG_VERSION);
    if (version)
        profiler->setup.values[SETTING_VALGRIND] = profiler_intern(profiler, version);
    hint_at_symbols(profiler, request);
    hermetic_add_notes(profiler, request, run->scratch->path);
    if (request->google_benchmark && profiler->complete && !ending_failed(&profiler->ending) &&
        !google_benchmark_divide(profiler, &run->valgrind, error))
        return NULL;
    if (profiler->sites.count)
        return g_steal_pointer(&profiler);
    if (profiler->valgrind_failed)
        (void)FAIL(error, CPROF_ERROR_MEASUREMENT, "%s", first_problem(profiler, NULL));
    else
        refuse_empty(request, &profiler->ending, first_problem(profiler, "Valgrind counted nothing"), error);
    return NULL;
}

static bool prepare_keep(const char *folder, GError **error) {
    return (g_mkdir_with_parents(folder, 0777) == 0 && access(folder, W_OK | X_OK) == 0) ||
           REFUSE(error, "cannot keep files in %s: %s", folder, g_strerror(errno));
}

Profiler *run_program(const Request *request, GError **error) {
    Run run = {.request = request, .start_time = g_get_real_time()};
    bool native = !request->engine;
    Profiler *profiler = NULL;
    if (program_init(&run.program, request, error) && (!request->keep || prepare_keep(request->keep, error)))
        run.scratch = scratch_new_folder(error);
    if (run.scratch && native)
        profiler = run_natively(&run, error);
    else if (run.scratch && valgrind_init(&run.valgrind, request, run.scratch->path, error))
        profiler = run_under_valgrind(&run, error);
    g_clear_pointer(&run.scratch, scratch_free);
    load_clear(&run.load);
    valgrind_clear(&run.valgrind);
    program_clear(&run.program);
    return profiler;
}
