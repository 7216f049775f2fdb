/* cprof suite: checks a suite's file, lists its benchmarks, and has workers run them as cprof call would. */
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/conflicts.h"
#include "cli/output.h"
#include "cli/plan.h"
#include "cli/suite_keys.h"
#include "cli/suite_report.h"
#include "process/workers.h"
#include "read/suite_file.h"
#include "render/save.h"
#include "run/discover.h"
#include "run/program.h"
#include "run/run.h"
#include "symbols/object_store.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_FILE "cprof.ini"

enum { SHOWN_OUTPUT_BYTES = 2000 };

/* A worker's exit status for a profile of a failed or incomplete run. Higher ones are codes of CprofError. */
enum { EXIT_UNTRUSTED = 1 };

typedef struct {
    const Options *options;
    const char *file; /* NULL where a Google Benchmark program stands in its place */
    char *home;       /* the folder in which cprof started */
    GPtrArray *benchmarks;
    GHashTable *baseline; /* its benchmarks by name; NULL without one */
    ObjectStore *objects; /* which every worker inherits */
    Scratch *scratch;
    Progress progress;
} Suite;

static bool enter(const char *folder, GError **error) {
    return chdir(folder) == 0 || REFUSE(error, "cannot enter %s: %s", folder, g_strerror(errno));
}

/* Refuses what the run or its report would, as far as can be known beforehand. */
static bool check_options(Options *own, const Suite *suite, const Benchmark *benchmark, unsigned count,
                          GError **error) {
    const Engine *usual = engine_of_command(false);
    if (!suite_keys_prepare(own, suite->options, suite->home, benchmark, count, error) ||
        !options_settle(own, false, false, error) || !plan_run(own, usual, error) ||
        !plan_engine(own, usual, NULL, error))
        return false;
    g_autoptr(Profiler) baseline = run_foresee(&own->request);
    return plan_check(own, baseline, error) && options_check_program(own, error);
}

static bool blame(const Suite *suite, unsigned line, GError **error) {
    if (suite->file && line)
        g_prefix_error(error, "%s:%u: ", suite->file, line);
    return false;
}

/* The line of the key that follows the longest sound start of the keys; 0 if the command line is at fault. */
static unsigned find_faulty_line(const Suite *suite, const Benchmark *benchmark) {
    for (unsigned count = benchmark->keys->len; count-- > 0;) {
        g_auto(Options) own = options_make();
        g_autoptr(GError) error = NULL;
        if (check_options(&own, suite, benchmark, count, &error))
            return ((const SuiteKey *)benchmark->keys->pdata[count])->line;
    }
    return 0;
}

/* A group of the file, on its way to becoming benchmarks. */
typedef struct {
    Benchmark *model;
    Discover *discover; /* NULL if the group is one benchmark */
    unsigned program_line;
} Source;

/* NULL if it is malformed. A value that starts with a path needs no "./" before it, and no quotes around its
 * spaces if nothing follows. */
static char **split_value(const char *value, bool starts_with_path) {
    char **words = NULL;
    if (starts_with_path && access(value, F_OK) == 0)
        words = g_strdupv((char *[]){(char *)value, NULL});
    else if (!g_shell_parse_argv(value, NULL, &words, NULL))
        return NULL;
    if (starts_with_path && !strchr(words[0], '/') && access(words[0], F_OK) == 0) {
        g_autofree char *name = words[0];
        words[0] = g_strconcat("./", name, NULL);
    }
    return words;
}

/* Finds the key that says what to run, and splits its value. */
static bool choose_kind(Source *source, GError **error) {
    static const struct {
        const char *key;
        Discover *discover;
    } kinds[] = {{KEY_COMMAND, NULL},
                 {KEY_GOOGLE_BENCHMARK, discover_google_benchmarks},
                 {KEY_CTEST, discover_ctest_tests}};
    Benchmark *model = source->model;
    FOR_EACH_POINTER (const SuiteKey, key, model->keys) {
        for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
            if (strcmp(key->name, kinds[kind].key) != 0)
                continue;
            source->program_line = key->line;
            source->discover = kinds[kind].discover;
            if (model->argv)
                return REFUSE(error,
                              "[%s] already says what to run; a group has one " KEY_COMMAND
                              ", " KEY_GOOGLE_BENCHMARK " or " KEY_CTEST,
                              model->name);
            model->argv = split_value(key->value, source->discover != NULL);
            if (!model->argv)
                return REFUSE(error, "%s is empty, or has a quote that is not closed", key->name);
        }
    }
    if (!model->argv && suite_keys_name_cargo_target(model->keys))
        model->argv = g_new0(char *, 1);
    return model->argv ||
           REFUSE(error, "[%s] does not say what to run; add " KEY_COMMAND " = ./program", model->name);
}

/* `by = region` makes the group a source, and is no option of the benchmarks that come from it. */
static bool take_regions(Source *source, GError **error) {
    GPtrArray *keys = source->model->keys;
    const SuiteKey *by = suite_keys_find(keys, "by");
    if (!by || strcmp(by->value, "region") != 0)
        return true;
    if (source->discover || suite_keys_name_cargo_target(keys) || suite_keys_find(keys, "region") ||
        suite_keys_find(keys, "only")) {
        source->program_line = by->line;
        return REFUSE(error, "by = region needs a " KEY_COMMAND ", and cannot go with region or only");
    }
    source->discover = discover_regions;
    while ((by = suite_keys_find(keys, "by")))
        g_ptr_array_remove(keys, (void *)by);
    return true;
}

static bool check_program(Source *source, const Request *request, GError **error) {
    char **argv = source->model->argv;
    if (source->discover == discover_ctest_tests) {
        g_autofree char *list = g_build_filename(argv[0], "CTestTestfile.cmake", NULL);
        return (!argv[1] && access(list, F_OK) == 0) ||
               REFUSE(error, "ctest needs one build folder that has tests, and there is no %s", list);
    }
    g_auto(Program) program = {0};
    return suite_keys_name_cargo_target(source->model->keys) || program_init(&program, request, error);
}

/* ctest's tests and the report work in other folders than the file's, so these paths become absolute. */
static void resolve_paths(const Benchmark *model) {
    FOR_EACH_POINTER (SuiteKey, key, model->keys) {
        if ((strcmp(key->name, "source-dir") == 0 && *key->value) ||
            (strcmp(key->name, "valgrind") == 0 && strchr(key->value, '/'))) {
            g_autofree char *relative = key->value;
            key->value = g_canonicalize_filename(relative, model->folder);
        }
    }
}

static bool check_source(const Suite *suite, Source *source, GError **error) {
    Benchmark *model = source->model;
    g_autoptr(GError) missing = NULL;
    bool has_program = choose_kind(source, &missing) && take_regions(source, &missing);
    if (!model->argv)
        model->argv = g_new0(char *, 1);
    resolve_paths(model);
    model->google_benchmark = source->discover == discover_google_benchmarks;
    /* A misspelt key is the likelier cause of a missing one, so the keys are checked first. */
    g_auto(Options) own = options_make();
    if (!check_options(&own, suite, model, model->keys->len, error))
        return blame(suite, find_faulty_line(suite, model), error);
    if (!has_program)
        g_propagate_error(error, g_steal_pointer(&missing));
    return (has_program && check_program(source, &own.request, error)) ||
           blame(suite, source->program_line, error);
}

static bool add_benchmarks(Suite *suite, const Source *source, GHashTable *names, GError **error) {
    const Benchmark *model = source->model;
    unsigned first = suite->benchmarks->len;
    g_auto(Options) own = options_make();
    own.request.progress = &suite->progress;
    if (!source->discover)
        benchmarks_add(suite->benchmarks, model->name, model)->argv = g_strdupv(model->argv);
    else if (!suite_keys_prepare(&own, suite->options, suite->home, model, model->keys->len, error) ||
             !source->discover(suite->benchmarks, model, &own.request, error))
        return false;
    for (unsigned i = first; i < suite->benchmarks->len; i++) {
        Benchmark *benchmark = suite->benchmarks->pdata[i];
        if (suite_keys_name_server(benchmark->keys))
            benchmark->stage = STAGE_SERIAL;
        if (!g_hash_table_add(names, benchmark->name))
            return REFUSE(error, "the name '%s' is used twice", benchmark->name);
    }
    return suite->benchmarks->len > first || REFUSE(error, "%s lists no benchmark", model->argv[0]);
}

static bool is_program(const char *path) {
    char start[SELFMAG] = "";
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_elf = read(fd, start, sizeof start) == sizeof start && memcmp(start, ELFMAG, SELFMAG) == 0;
    if (fd >= 0)
        close(fd);
    return is_elf;
}

/* The groups of the file, or the one that a Google Benchmark program stands for. NULL on failure. */
static GPtrArray *read_groups(Suite *suite, const char *path, GError **error) {
    if (is_program(path)) {
        GPtrArray *groups = benchmarks_new();
        suite_keys_add(benchmarks_add(groups, "", NULL)->keys, KEY_GOOGLE_BENCHMARK, path, 0);
        return groups;
    }
    suite->file = path;
    return suite_file_read(path, error);
}

/* Every group is checked before any program is asked for its benchmarks. */
static bool load(Suite *suite, const char *path, GError **error) {
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(Source));
    g_autoptr(GPtrArray) groups = read_groups(suite, path, error);
    g_autofree char *relative = suite->file ? g_path_get_dirname(path) : NULL;
    g_autofree char *folder =
        g_build_filename(relative && g_path_is_absolute(relative) ? "/" : suite->home, relative, NULL);
    if (!groups || !enter(folder, error))
        return false;
    FOR_EACH_POINTER (Benchmark, group, groups) {
        Source source = {.model = group, .program_line = group->line};
        group->folder = g_strdup(folder);
        if (!check_source(suite, &source, error))
            return false;
        g_array_append_val(sources, source);
    }
    /* No benchmark may take input that another would then miss. */
    if (!freopen("/dev/null", "r", stdin))
        return REFUSE(error, "cannot open /dev/null: %s", g_strerror(errno));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const Source, source, sources)
        if (!add_benchmarks(suite, source, names, error))
            return blame(suite, source->model->line, error);
    progress_hide(&suite->progress);
    return enter(suite->home, error);
}

/* Shards take turns, so that neighbours, which tend to cost alike, are spread over them. */
static bool select_benchmarks(const Suite *suite, GError **error) {
    const Options *options = suite->options;
    size_t matches = 0;
    FOR_EACH_POINTER (Benchmark, benchmark, suite->benchmarks) {
        /* One without a command stands for a list that is incomplete, and may lack a match. It stays. */
        if (options->filter && !pattern_match(options->filter, benchmark->name) && benchmark->argv)
            benchmark->selection = FILTERED_OUT;
        else if (matches++ % MAX(options->shards, 1) + 1 != MAX(options->shard, 1))
            benchmark->selection = IN_OTHER_SHARD;
        if (benchmark->selection != SELECTED)
            g_clear_pointer(&benchmark->problem, g_free);
    }
    return pattern_check(options->filter, error) &&
           (matches || REFUSE(error, "no benchmark matches '%s'; --list shows their names",
                              pattern_text(options->filter)));
}

static int list(const Suite *suite, GError **error) {
    Output output;
    if (!output_open(&output, suite->options->output, false, error))
        return CPROF_ERROR_USAGE;
    int status = 0;
    FOR_EACH_POINTER (const Benchmark, benchmark, suite->benchmarks) {
        g_autofree char *name = text_printable(benchmark->name);
        if (benchmark->problem) {
            complain("%s: %s", benchmark->name, benchmark->problem);
            status = benchmark->status;
        } else if (benchmark->selection == SELECTED) {
            fprintf(output.stream, "%s\n", name);
        }
    }
    return output_close(&output, error) ? status : CPROF_ERROR_USAGE;
}

/* A worker leaves its profile, or else its problem, and the program's output. */
static char *scratch_path(const Suite *suite, const Benchmark *benchmark, const char *suffix) {
    g_autofree char *stem = g_compute_checksum_for_string(G_CHECKSUM_SHA256, benchmark->name, -1);
    return g_strconcat(suite->scratch->path, "/", stem, suffix, NULL);
}

static int save_profile(const Options *own, Profiler *profiler, GError **error) {
    FILE *out = fopen(own->save, "we");
    if (out)
        save_write(out, profiler, own->name);
    bool written = out && !ferror(out);
    if (out && fclose(out) == 0 && written)
        return ending_failed(&profiler->ending) || !profiler->complete ? EXIT_UNTRUSTED : 0;
    return REFUSE_STATUS(error, "cannot write its profile in %s: %s", g_get_tmp_dir(), g_strerror(errno));
}

static int work(void *job, void *data) {
    const Suite *suite = data;
    const Benchmark *benchmark = job;
    g_autofree char *log = scratch_path(suite, benchmark, ".log");
    g_autofree char *profile = scratch_path(suite, benchmark, ".prof");
    g_autofree char *problem = scratch_path(suite, benchmark, ".problem");
    int fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(fd, STDOUT_FILENO);
    dup2(fd, STDERR_FILENO);

    g_auto(Options) own = options_make();
    g_autoptr(GError) error = NULL;
    int status = CPROF_ERROR_USAGE;
    if (enter(benchmark->folder, &error) &&
        suite_keys_prepare(&own, suite->options, suite->home, benchmark, benchmark->keys->len, &error)) {
        own.output = NULL;
        own.request.objects = suite->objects;
        own.save = profile;
        /* As in cprof call, the baseline decides the engine and the caches that the options leave open. */
        const Benchmark *old = suite->baseline ? g_hash_table_lookup(suite->baseline, benchmark->name) : NULL;
        if (old && old->profile)
            own.baseline = text_keep(own.strings, "%s/%s",
                                     g_path_is_absolute(old->profile) ? "" : suite->home, old->profile);
        own.name = benchmark->name;
        own.take_profile = save_profile;
        status = call_command(&own, &error);
    }
    if (error)
        g_file_set_contents(problem, error->message, -1, NULL);
    return status;
}

static void show_output(const Benchmark *benchmark, const char *log) {
    char text[SHOWN_OUTPUT_BYTES + 1] = "";
    int fd = open(log, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END);
    if (size > 0 && pread(fd, text, SHOWN_OUTPUT_BYTES, MAX(size - SHOWN_OUTPUT_BYTES, 0)) > 0) {
        complain("the output of '%s' ended with:", benchmark->name);
        g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
        for (char **line = lines; *line; line++) {
            g_autofree char *printable = text_printable(*line);
            fprintf(stderr, "    %s\n", printable);
        }
    }
    if (fd >= 0)
        close(fd);
}

static void finish(void *job, int status, void *data) {
    Suite *suite = data;
    Benchmark *benchmark = job;
    g_autofree char *log = scratch_path(suite, benchmark, ".log");
    g_autofree char *path = scratch_path(suite, benchmark, ".problem");
    g_autofree char *problem = NULL;
    if (WIFEXITED(status) && WEXITSTATUS(status) <= EXIT_UNTRUSTED)
        benchmark->profile = scratch_path(suite, benchmark, ".prof");
    else if (WIFEXITED(status) && g_file_get_contents(path, &problem, NULL, NULL))
        benchmark_fail(benchmark, WEXITSTATUS(status), "%s", problem);
    else
        benchmark_fail(benchmark, CPROF_ERROR_MEASUREMENT, "its worker ended without a result%s%s",
                       WIFSIGNALED(status) ? ": " : "",
                       WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "");
    if (status != 0) {
        progress_hide(&suite->progress);
        show_output(benchmark, log);
    }
    unlink(log);
}

static bool run_benchmarks(Suite *suite, GError **error) {
    g_autoptr(ObjectStore) objects = object_store_new();
    object_store_read_system(objects);
    suite->objects = objects;
    Workers workers = {.work = work, .finish = finish, .data = suite, .progress = &suite->progress};
    FOR_EACH_POINTER (const Benchmark, benchmark, suite->benchmarks)
        workers.total += benchmark->selection == SELECTED;
    for (SuiteStage stage = 0; stage < STAGE_COUNT; stage++) {
        g_autoptr(GPtrArray) jobs = g_ptr_array_new();
        FOR_EACH_POINTER (Benchmark, benchmark, suite->benchmarks)
            if (benchmark->selection == SELECTED && !benchmark->problem && benchmark->stage == stage)
                g_ptr_array_add(jobs, benchmark);
        workers.most = stage == STAGE_PARALLEL ? suite->options->jobs : 1;
        if (!workers_run(&workers, jobs, error))
            return false;
    }
    return true;
}

int suite_command(Options *options, GError **error) {
    char *path = options->words->len ? options->words->pdata[0] : DEFAULT_FILE;
    g_autofree char *home = g_get_current_dir();
    g_autoptr(GPtrArray) benchmarks = benchmarks_new();
    g_autoptr(GPtrArray) old = NULL;
    Suite suite = {.options = options, .home = home, .benchmarks = benchmarks, .progress = progress_make()};
    if (options->words->len > 1)
        (void)REFUSE(error,
                     "name one file, or one Google Benchmark program; --filter chooses among its benchmarks");
    else if (!options->words->len && access(path, F_OK) != 0)
        (void)REFUSE(error,
                     "there is no " DEFAULT_FILE
                     " here; name a suite's file or a Google Benchmark program, or see 'man cprof-suite'");
    else if (suite_line_has(options, option_names_cargo_target))
        (void)REFUSE(error, "the programs of a suite are named in its file, where a Cargo target is a key");
    else if (options->list && (options->save || options->limits->len || options->format))
        (void)REFUSE(error, "--list only prints names, so it cannot go with --save, --limit or --format");
    if (*error || !suite_prepare(options, options->baseline, &old, error) ||
        !options_check_inputs(options, &path, 1, error) || !load(&suite, path, error) ||
        !select_benchmarks(&suite, error))
        return (*error)->code;
    if (options->list)
        return list(&suite, error);
    g_autoptr(Scratch) scratch = scratch_new_folder(error);
    g_autoptr(GHashTable) baseline = old ? benchmarks_index(old) : NULL;
    suite.scratch = scratch;
    suite.baseline = baseline;
    if (!scratch || !run_benchmarks(&suite, error))
        return (*error)->code;
    return suite_present(options, benchmarks, old, true, error);
}
