#include "cli/options.h"

#include "base/error.h"
#include "regions/requests.h"
#include "run/engines.h"
#include "run/valgrind.h"

#include <string.h>

#define FIELD(type) G_STRUCT_MEMBER(type, options, rule->field)
#define TAKER(name)                                                                                          \
    static bool name(Options *options, G_GNUC_UNUSED const OptionRule *rule,                                 \
                     G_GNUC_UNUSED const char *value, G_GNUC_UNUSED GError **error)

enum { DEFAULT_ROWS = 20, MAX_RUNS = 1000, MAX_JOBS = 4096 };

TAKER(take_flag) {
    FIELD(bool) = true;
    return true;
}

TAKER(take_text) {
    FIELD(const char *) = value ? value : ".";
    return true;
}

TAKER(take_item) {
    g_ptr_array_add(FIELD(GPtrArray *), (char *)value);
    return true;
}

TAKER(take_choice) {
    for (unsigned i = 0; rule->choice(i); i++) {
        if (strcmp(rule->choice(i), value) == 0) {
            FIELD(unsigned) = i;
            return true;
        }
    }
    g_autofree char *choices = option_choices(rule, 0, ", ");
    return REFUSE(error, "'%s' is not one of %s", value, choices);
}

/* Given again, it matches either. */
TAKER(take_pattern) {
    Pattern *pattern = pattern_new(value, error);
    if (pattern)
        FIELD(Pattern *) = pattern_either(FIELD(Pattern *), pattern);
    return pattern != NULL;
}

static bool parse_count(const char *value, uint64_t least, uint64_t most, size_t *count, GError **error) {
    guint64 number;
    if (!g_ascii_string_to_unsigned(value, 10, least, most, &number, NULL))
        return REFUSE(error, "'%s' is not a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT,
                      value, least, most);
    *count = number;
    return true;
}

TAKER(take_rows) {
    options->rows_given = true;
    return parse_count(value, 0, INT32_MAX, &options->query.rows, error);
}

TAKER(take_depth) {
    bool valid = parse_count(value, 0, INT32_MAX, &options->query.levels, error);
    options->query.levels++;
    return valid;
}

TAKER(take_inlined) {
    options->inlined = g_str_has_prefix(rule->name, "no-") ? INLINED_NEVER : INLINED_ALWAYS;
    return true;
}

TAKER(take_fold) {
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return REFUSE(error, "'%s': write NAME=RE, as in 'allocator=malloc|free'", value);
    Fold fold = {g_string_chunk_insert_len(options->strings, value, equals - value),
                 pattern_new(equals + 1, error)};
    if (fold.functions)
        g_array_append_val(options->query.folds, fold);
    return fold.functions != NULL;
}

TAKER(take_runs) {
    return parse_count(value, 1, MAX_RUNS, &options->runs, error);
}

TAKER(take_jobs) {
    return parse_count(value, 1, MAX_JOBS, &options->jobs, error);
}

TAKER(take_shard) {
    g_auto(GStrv) parts = g_strsplit(value, "/", 2);
    return (parts[1] && parse_count(parts[1], 1, INT32_MAX, &options->shards, NULL) &&
            parse_count(parts[0], 1, options->shards, &options->shard, NULL)) ||
           REFUSE(error, "write I/N with I from 1 to N, as in 1/4, not '%s'", value);
}

TAKER(take_timeout) {
    char *end;
    options->request.timeout = g_ascii_strtod(value, &end);
    return (!*end && options->request.timeout > 0 && options->request.timeout <= G_MAXDOUBLE) ||
           REFUSE(error, "'%s' is not a positive number of seconds", value);
}

TAKER(take_events) {
    if (!options->query.show)
        options->query.show = g_ptr_array_new();
    g_auto(GStrv) names = g_strsplit(value, ",", -1);
    for (char **name = names; *name; name++)
        g_ptr_array_add(options->query.show, g_string_chunk_insert(options->strings, g_strstrip(*name)));
    return true;
}

TAKER(take_limit) {
    Limit *limit = limit_new(value, error);
    if (limit)
        g_ptr_array_add(options->limits, limit);
    return limit != NULL;
}

TAKER(take_valgrind_argument) {
    return valgrind_check_argument(value, error) && take_item(options, rule, value, error);
}

TAKER(take_variable) {
    return *value == '=' ? REFUSE(error, "'%s' has no name before the =", value)
                         : take_item(options, rule, value, error);
}

TAKER(take_region) {
    enum { LONGEST_NAME = 1023 };
    if (strchr(value, CPROF_REGION_SEPARATOR))
        return REFUSE(error, "a region whose name has the byte 0x1f cannot be chosen");
    return strlen(value) > LONGEST_NAME ? REFUSE(error, "a region's name has at most %d bytes", LONGEST_NAME)
                                        : take_item(options, rule, value, error);
}

TAKER(take_cache_size) {
    Request *request = &options->request;
    /* "D1=32768,8,64" or "ll=host" */
    Pattern *form =
        pattern_constant("(?i)^(?:(I1)|(D1)|(LL))=(?:host|([1-9]\\d{0,9}),([1-9]\\d{0,5}),([1-9]\\d{0,5}))$");
    bool all = strcmp(value, "host") == 0;
    if (!all && !pattern_match(form, value))
        return REFUSE(
            error, "'%s' is neither host nor I1, D1 or LL with =BYTES,WAYS,LINE, as in D1=32768,8,64", value);
    uint64_t numbers[3] = {0};
    for (size_t i = 0; !all && pattern_at(form, 4) && i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = g_ascii_strtoull(pattern_at(form, 4 + i), NULL, 10);
    CacheGeometry cache = {(uint32_t)numbers[0], (uint32_t)numbers[1], (uint32_t)numbers[2]};
    const char *problem = numbers[0] > INT32_MAX ? "the cache must be smaller than 2 GiB"
                          : cache.size           ? geometry_problem(cache)
                                                 : NULL;
    if (problem)
        return REFUSE(error, "Valgrind cannot simulate %s: %s", value, problem);
    for (size_t level = 0; level < CACHE_LEVELS; level++) {
        if (all || pattern_at(form, level + 1)) {
            request->cache_sizes[level] = cache;
            request->cache_sizes_given |= 1U << level;
        }
    }
    request->caches = true;
    return true;
}

static const char *engine_choice(unsigned index) {
    return index ? engines[index - 1].name : "";
}

static const char *reader_choice(unsigned index) {
    return (const char *[]){
        [READER_UNSET] = "", [READER_ANNOTATE] = "annotate", [READER_RAW] = "raw", NULL}[index];
}

static const char *grouping_choice(unsigned index) {
    return index == BY_PLAIN ? "" : index < BY_COUNT ? groupings[index].name : NULL;
}

static const char *format_choice(unsigned index) {
    return formats[index].name;
}

static const char *color_choice(unsigned index) {
    return (const char *[]){
        [COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never", NULL}[index];
}

#define AT(member) offsetof(Options, member)

// clang-format off
const OptionRule option_rules[] = {
    {"Run", "engine", 0, "ENGINE", FOR_VALGRIND, take_choice, AT(engine), engine_choice,
     "the Valgrind tool that counts"},
    {NULL, "only", 0, "FUNCTION", FOR_PROFILES, take_item, AT(request.only), NULL,
     "count only inside this function and its callees"},
    {NULL, "region", 0, "NAME", FOR_VALGRIND, take_region, AT(request.regions), NULL,
     "count only inside this region of cprof.h"},
    {NULL, "branches", 0, NULL, FOR_VALGRIND, take_flag, AT(request.branches), NULL,
     "also count branches and mispredictions"},
    {NULL, "wrapper", 0, "RE", FOR_VALGRIND, take_pattern, AT(request.wrappers), NULL,
     "name heap data after the callers of these"},
    {NULL, "heap", 0, NULL, FOR_VALGRIND, take_flag, AT(request.heap), NULL,
     "also count allocations, their bytes, and the bytes live at the peak"},
    {NULL, "stacks", 0, NULL, FOR_VALGRIND, take_flag, AT(stacks), NULL,
     "record call stacks, for flame graphs and saved trees"},
    {NULL, "cache-size", 0, "CACHE", FOR_VALGRIND, take_cache_size, 0, NULL,
     "resize I1, D1 or LL, as in D1=32768,8,64 (bytes, ways, line); 'host' takes this machine's sizes"},
    {NULL, "hermetic", 0, NULL, FOR_RUNS, take_flag, AT(request.hermetic), NULL,
     "run in the same surroundings, so that counts repeat"},
    {NULL, "deterministic", 0, NULL, FOR_VALGRIND, take_flag, AT(request.deterministic), NULL,
     "also control randomness, clocks and thread order"},
    {NULL, "seed", 0, "N", FOR_VALGRIND, take_text, AT(seed), NULL,
     "the seed of --deterministic; 'each' gives each run of --runs its own"},
    {NULL, "env", 0, "NAME[=VALUE]", FOR_RUNS, take_variable, AT(request.env), NULL,
     "set or pass on an environment variable"},
    {NULL, "runs", 0, "N", FOR_VALGRIND, take_runs, 0, NULL,
     "run N times; report the median and the spread"},
    {NULL, "timeout", 0, "SECONDS", FOR_RUNS, take_timeout, 0, NULL,
     "stop the program after this long"},
    {NULL, "ignore-failure", 0, NULL, FOR_ALL, take_flag, AT(request.ignore_failure), NULL,
     "accept a non-zero exit status, or a child's crash"},
    {NULL, "no-children", 0, NULL, FOR_VALGRIND, take_flag, AT(request.no_children), NULL,
     "count the program's own process alone"},
    {NULL, "skip-child", 0, "PATTERN", FOR_VALGRIND, take_item, AT(request.skipped), NULL,
     "run matching child programs without counting them"},
    {NULL, "keep", 0, "[DIR]", FOR_VALGRIND, take_text, AT(request.keep), NULL,
     "keep Valgrind's files, here or in DIR"},
    {NULL, "reader", 0, "READER", FOR_VALGRIND, take_choice, AT(request.reader), reader_choice,
     "how Valgrind's files are read"},
    {NULL, "valgrind", 0, "PATH", FOR_VALGRIND, take_text, AT(request.valgrind), NULL,
     "use this Valgrind, and the scripts beside it"},
    {NULL, "valgrind-arg", 0, "ARG", FOR_VALGRIND, take_valgrind_argument, AT(request.valgrind_args), NULL,
     "pass an option to Valgrind"},
    {NULL, "ready", 0, "COMMAND", FOR_VALGRIND, take_text, AT(request.ready), NULL,
     "for a server: wait until this command succeeds"},
    {NULL, "during", 0, "COMMAND", FOR_VALGRIND, take_text, AT(request.during), NULL,
     "for a server: count only while this load runs"},
    {NULL, "bin", 0, "PATH", FOR_RUNS, take_text, AT(cargo.bin), NULL,
     "the program, or a Cargo project's binary"},
    {NULL, "release", 0, NULL, FOR_RUNS, take_flag, AT(cargo.release), NULL,
     "build the Cargo project with --release"},
    {NULL, "profile", 0, "NAME", FOR_RUNS, take_text, AT(cargo.profile), NULL,
     "build it with this Cargo profile"},
    {NULL, "features", 0, "LIST", FOR_RUNS, take_item, AT(cargo.features), NULL,
     "build it with these features"},
    {NULL, "package", 0, "NAME", FOR_RUNS, take_text, AT(cargo.package), NULL,
     "choose this package of a Cargo workspace"},
    {NULL, "example", 0, "NAME", FOR_RUNS, take_text, AT(cargo.example), NULL,
     "profile this Cargo example"},
    {NULL, "bench", 0, "NAME", FOR_RUNS, take_text, AT(cargo.bench), NULL,
     "profile this Cargo benchmark"},
    {NULL, "test", 0, "NAME", FOR_RUNS, take_text, AT(cargo.test), NULL,
     "profile this Cargo integration test"},

    {"View", NULL, 'n', "N", FOR_ALL, take_rows, 0, NULL,
     "show N rows; 0 shows all"},
    {NULL, "sort", 0, "EVENT", FOR_ALL, take_text, AT(query.sort), NULL,
     "sort by this event"},
    {NULL, "show", 0, "EVENT,...", FOR_ALL, take_events, 0, NULL,
     "show just these events"},
    {NULL, "by", 0, "ROW", FOR_ALL, take_choice, AT(query.by), grouping_choice,
     "what a row is"},
    {NULL, "inclusive", 0, NULL, FOR_PROFILES, take_flag, AT(query.inclusive), NULL,
     "include callees' costs, and count calls"},
    {NULL, "callers", 0, "RE", FOR_PROFILES, take_pattern, AT(query.callers), NULL,
     "matching functions, with who calls them"},
    {NULL, "callees", 0, "RE", FOR_PROFILES, take_pattern, AT(query.callees), NULL,
     "matching functions, with what they call"},
    {NULL, "tree", 0, NULL, FOR_PROFILES, take_flag, AT(query.tree), NULL,
     "the call tree; with --callers, upward"},
    {NULL, "depth", 0, "N", FOR_PROFILES, take_depth, 0, NULL,
     "a tree of N levels beyond its roots"},
    {NULL, "inlined", 0, NULL, FOR_PROFILES, take_inlined, 0, NULL,
     "show inlined functions as functions"},
    {NULL, "no-inlined", 0, NULL, FOR_PROFILES, take_inlined, 0, NULL,
     "hide inlined functions in trees and flame graphs"},
    {NULL, "fold", 0, "NAME=RE", FOR_PROFILES, take_fold, 0, NULL,
     "make the matching functions one row"},
    {NULL, "source", 0, "RE", FOR_PROFILES, take_pattern, AT(query.source), NULL,
     "matching functions' source, with each line's cost"},
    {NULL, "source-dir", 0, "DIR", FOR_PROFILES, take_item, AT(source_folders), NULL,
     "look for sources in this folder too"},
    {NULL, "focus", 0, "RE", FOR_ALL, take_pattern, AT(query.focus), NULL,
     "keep matching functions, files and objects"},
    {NULL, "ignore", 0, "RE", FOR_ALL, take_pattern, AT(query.ignore), NULL,
     "leave out matching functions, files and objects"},
    {NULL, "data", 0, "RE", FOR_PROFILES, take_pattern, AT(query.data), NULL,
     "count only the accesses to matching data"},
    {NULL, "opcode", 0, "RE", FOR_PROFILES, take_pattern, AT(query.opcode), NULL,
     "keep instructions whose mnemonic and operands match"},
    {NULL, "metric", 0, "NAME=EXPR", FOR_ALL, take_item, AT(query.metrics), NULL,
     "define an event from others"},
    {NULL, "list-events", 0, NULL, FOR_ALL, take_flag, AT(list_events), NULL,
     "list the events and what they mean"},

    {"Compare", "save", 0, "FILE", FOR_VALGRIND | FOR_REPORT, take_text, AT(save), NULL,
     "save the profile, gzipped if FILE ends in .gz; a suite saves a folder"},
    {NULL, "baseline", 0, "FILE", FOR_VALGRIND | FOR_REPORT, take_text, AT(baseline), NULL,
     "show the change from this saved profile or suite"},
    {NULL, "limit", 0, "LIMIT", FOR_ALL, take_limit, 0, NULL,
     "exit with 1 above this limit, such as Ir=+2% or, for the functions that match, parse:Ir=5000000"},

    {"Suite", "jobs", 'j', "N", FOR_SUITE, take_jobs, 0, NULL,
     "run N benchmarks at a time"},
    {NULL, "filter", 0, "RE", FOR_SUITE, take_pattern, AT(filter), NULL,
     "run only the benchmarks whose names match"},
    {NULL, "shard", 0, "I/N", FOR_SUITE, take_shard, 0, NULL,
     "run only part I of N"},
    {NULL, "list", 0, NULL, FOR_SUITE, take_flag, AT(list), NULL,
     "print the benchmarks' names"},
    {NULL, "allow-vanished", 0, NULL, FOR_SUITE | FOR_REPORT | FOR_DIFF, take_flag, AT(allow_vanished), NULL,
     "accept that benchmarks of the baseline are gone"},

    {"Output", "format", 0, "FORMAT", FOR_ALL, take_choice, AT(format), format_choice,
     "the report's format"},
    {NULL, "output", 'o', "FILE", FOR_ALL, take_text, AT(output), NULL,
     "write the report to FILE"},
    {NULL, "name", 0, "LABEL", FOR_ALL, take_text, AT(name), NULL,
     "label the report and the saved profile"},
    {NULL, "color", 0, "WHEN", FOR_ALL, take_choice, AT(color), color_choice,
     "when to colour tables"},
    {NULL, "quiet", 'q', NULL, FOR_ALL, take_flag, AT(quiet), NULL,
     "drop the program's own output"},
    {NULL, "help", 'h', NULL, FOR_ALL, take_flag, AT(help), NULL,
     "show this help"},
    {NULL, "version", 0, NULL, FOR_ALL, take_flag, AT(version), NULL,
     "show the version"},
    {0},
};
// clang-format on

char *option_choices(const OptionRule *rule, unsigned left_out, const char *separator) {
    GString *choices = g_string_new(NULL);
    for (unsigned i = 0; rule->choice(i); i++)
        if (*rule->choice(i) && !(left_out >> i & 1))
            g_string_append_printf(choices, "%s%s", choices->len ? separator : "", rule->choice(i));
    return g_string_free(choices, false);
}

char *option_spelling(const OptionRule *rule) {
    return rule->name ? g_strconcat("--", rule->name, NULL) : g_strdup_printf("-%c", rule->letter);
}

/* The members that are lists of borrowed strings. */
static const size_t string_lists[] = {AT(request.only),
                                      AT(request.regions),
                                      AT(request.limited),
                                      AT(request.valgrind_args),
                                      AT(request.skipped),
                                      AT(request.inherited),
                                      AT(request.env),
                                      AT(cargo.features),
                                      AT(query.metrics),
                                      AT(source_folders),
                                      AT(words)};

Options options_make(void) {
    Options options = {
        /* The host's sizes differ from machine to machine, and some cloud machines report absurd ones. */
        .request.cache_sizes = {{32768, 8, 64}, {32768, 8, 64}, {8388608, 16, 64}},
        .query.rows = DEFAULT_ROWS,
        .query.folds = g_array_new(false, false, sizeof(Fold)),
        .runs = 1,
        .limits = g_ptr_array_new_with_free_func((GDestroyNotify)limit_free),
        .strings = g_string_chunk_new(256),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(string_lists); i++)
        G_STRUCT_MEMBER(GPtrArray *, &options, string_lists[i]) = g_ptr_array_new();
    return options;
}

void options_clear(Options *options) {
    for (const OptionRule *rule = option_rules; rule->take; rule++)
        if (rule->take == take_pattern)
            pattern_free(FIELD(Pattern *));
    FOR_EACH (const Fold, fold, options->query.folds)
        pattern_free(fold->functions);
    g_array_unref(options->query.folds);
    for (size_t i = 0; i < G_N_ELEMENTS(string_lists); i++)
        g_ptr_array_unref(G_STRUCT_MEMBER(GPtrArray *, options, string_lists[i]));
    g_clear_pointer(&options->query.show, g_ptr_array_unref);
    g_ptr_array_unref(options->limits);
    g_string_chunk_free(options->strings);
}
