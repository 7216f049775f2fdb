#include "cli/conflicts.h"

#include "base/error.h"
#include "cli/output.h"
#include "render/save.h"
#include "view/stacks.h"

#include <string.h>

enum { DEFAULT_TREE_ROWS = 100 };

/* The option that asks for other rows than functions, or NULL. */
static const char *other_view(const Query *query) {
    return query->tree                                         ? "--tree"
           : query->callers                                    ? "--callers"
           : query->callees                                    ? "--callees"
           : query->source                                     ? "--source"
           : query->opcode                                     ? "--opcode"
           : query->by != BY_PLAIN && query->by != BY_FUNCTION ? "this --by"
                                                               : NULL;
}

static bool check_format(Options *options, bool regions, bool diff, GError **error) {
    const Format *format = options_format(options);
    Query *query = &options->query;
    options->data_beside |= query->by == BY_DATA && format->uses & DETAIL_DATA;
    if (options->data_beside)
        query->by = BY_FUNCTION;
    const char *view = other_view(query);
    if (diff && format->traits & FORMAT_NO_DIFF)
        return REFUSE(error, "--format %s cannot show a comparison; html and markdown can", format->name);
    if (regions && format->traits & FORMAT_NO_REGIONS)
        return REFUSE(error, "--format %s draws calls, which regions do not record; html shows regions",
                      format->name);
    if (view && !regions && format->traits & FORMAT_FUNCTIONS)
        return REFUSE(error, "--format %s draws whole functions, so %s does not apply to it", format->name,
                      view);
    if (!view && !regions && (query->focus || query->ignore))
        view = query->focus ? "--focus" : "--ignore";
    if (view && format->traits & FORMAT_TOTALS)
        return REFUSE(error, "--format %s has totals alone, so %s does not apply to it", format->name, view);
    if (options->list_events && strcmp(format->name, "table") != 0 && strcmp(format->name, "json") != 0)
        return REFUSE(error, "--list-events is written as a table or as JSON, not as %s", format->name);
    if (options->list_events && (options->limits->len || options->save))
        return REFUSE(error, "--list-events measures nothing, so it cannot go with --limit or --save");
    if (!regions && format->traits & FORMAT_FUNCTIONS)
        query->by = BY_FUNCTION;
    if (!options->rows_given && !(format->traits & FORMAT_SHORT))
        query->rows = 0;
    if (!options->rows_given && format->traits & FORMAT_SHORT && query->tree) {
        query->rows = DEFAULT_TREE_ROWS;
        query->least_share = 0.01;
    }
    query->pure_callers = format->traits & FORMAT_FUNCTIONS && !query->rows;
    query->with_lines = format->uses & DETAIL_LINES;
    query->changes_only = format->traits & FORMAT_SHORT && query->rows;
    bool chosen = query->focus || query->callees || query->source || (query->callers && !query->tree);
    query->hides_startup = query->changes_only && (query->inclusive || query->tree) && !chosen &&
                           !(format->traits & FORMAT_FUNCTIONS);
    return true;
}

/* -o and --save must leave alone each other, the baseline, and the files behind the standard streams. */
static bool check_outputs(const Options *options, GError **error) {
    const char *report = output_is_standard(options->output) ? "/dev/stdout" : options->output;
    const char *saved = options->save && output_is_standard(options->save) ? "/dev/stdout" : options->save;
    if ((g_strcmp0(report, saved) == 0 && strcmp(report, "/dev/null") != 0) || output_collides(report, saved))
        return REFUSE(error, "the report and --save would both go to %s; name another file with -o",
                      options->save);
    if (output_collides(report, options->baseline))
        return REFUSE(error, "the report would replace or spoil the baseline %s; name another file with -o",
                      options->baseline);
    static const char *const streams[][2] = {
        {"/dev/stdin", "input"}, {"/dev/stdout", "output"}, {"/dev/stderr", "error"}};
    const char *const outputs[][2] = {{options->output, "-o"}, {options->save, "--save"}};
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        for (size_t fd = 0; fd < G_N_ELEMENTS(streams); fd++)
            if (output_collides(outputs[i][0], streams[fd][0]) && (fd == 0 || output_exists(outputs[i][0])))
                return REFUSE(error, "%s would replace %s, which is standard %s; name another file",
                              outputs[i][1], outputs[i][0], streams[fd][1]);
    return true;
}

static bool check_files(const Options *options, GError **error) {
    if (!check_outputs(options, error))
        return false;
    for (unsigned i = 0; i < options->source_folders->len; i++)
        if (!g_file_test(options->source_folders->pdata[i], G_FILE_TEST_IS_DIR))
            return REFUSE(error, "--source-dir: there is no folder %s",
                          (const char *)options->source_folders->pdata[i]);
    return output_check(options->output, error) && output_check(options->save, error);
}

bool grouping_suits_regions(Grouping by) {
    return by == BY_PLAIN || by == BY_REGION || by == BY_THREAD || by == BY_PROCESS;
}

bool options_settle(Options *options, bool regions, bool diff, GError **error) {
    Query *query = &options->query;
    query->tree |= query->levels != 0;
    if (regions && (query->by == BY_FUNCTION || query->by == BY_REGION))
        query->by = BY_PLAIN;
    if (regions && query->data)
        return REFUSE(
            error, "regions have no data; 'cprof cache --by region --data RE' counts its accesses in each");
    if (regions && !grouping_suits_regions(query->by))
        return REFUSE(error, "regions have no %s; they can be split --by thread or process",
                      groupings[query->by].name);
    bool by_place = query->by == BY_FILE || query->by == BY_OBJECT || query->by == BY_INSTRUCTION;
    if (options->query.folds->len && (by_place || query->opcode))
        return REFUSE(error, "--fold joins functions from any file, so it cannot be combined with %s",
                      other_view(query));
    return check_format(options, regions, diff, error) && query_settle(query, error) &&
           check_files(options, error);
}

bool options_check_inputs(const Options *options, char *const *inputs, size_t count, GError **error) {
    const char *report = output_is_standard(options->output) ? "/dev/stdout" : options->output;
    for (size_t i = 0; i < count; i++) {
        if (output_collides(report, inputs[i]))
            return REFUSE(error, "the report would replace or spoil the input %s; name another file with -o",
                          inputs[i]);
        if (output_collides(options->save, inputs[i]))
            return REFUSE(error, "--save would replace the input %s; name another file", inputs[i]);
    }
    return true;
}

bool options_check_program(const Options *options, GError **error) {
    const Request *request = &options->request;
    g_autofree char *program = g_find_program_in_path(request->argv[0]);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_ptr_array_add(texts, program);
    g_ptr_array_add(texts, (char *)request->valgrind);
    g_ptr_array_add(texts, (char *)request->ready);
    g_ptr_array_add(texts, (char *)request->during);
    g_ptr_array_extend(texts, options->words, NULL, NULL);
    g_ptr_array_extend(texts, request->valgrind_args, NULL, NULL);
    for (unsigned i = 0; i < request->env->len; i++) {
        const char *equals = strchr(request->env->pdata[i], '=');
        g_ptr_array_add(texts, (char *)(equals ? equals + 1 : g_getenv(request->env->pdata[i])));
    }
    const char *const outputs[][2] = {{options->output, "-o"}, {options->save, "--save"}};
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        const char *text = output_named_in(outputs[i][0], texts);
        if (text)
            return REFUSE(error, "%s would replace %s, which the run uses in '%.200s'; name another file",
                          outputs[i][1], outputs[i][0], text);
    }
    return true;
}

enum { MOST_SPELLED_FRAMES = 200000000 };

bool options_check_view(const Options *options, const View *view, GError **error) {
    const Format *format = options_format(options);
    const Metric *metric = view->sort.sides[SIDE_NOW];
    if (format->traits & FORMAT_SPELLS_STACKS &&
        stacks_total_depth(view->profilers[SIDE_NOW]) > MOST_SPELLED_FRAMES)
        return REFUSE(
            error,
            "--format %s would write over 200 million frames for these stacks; use --tree or --format html, "
            "which leave out what costs little",
            format->name);
    if (options->query.tree && !metric->additive)
        return REFUSE(error, "--tree divides a total, and %s does not add up; choose a count with --sort",
                      metric->name);
    return !(format->traits & FORMAT_SUMS) || metric->additive ||
           REFUSE(error,
                  "--format %s draws shares of a total, and %s does not add up; choose a count with --sort",
                  format->name, metric->name);
}

unsigned needed_detail(const Options *options) {
    unsigned of_limits = 0;
    FOR_EACH_POINTER (const Limit, limit, options->limits)
        of_limits |= query_detail(
            &(Query){.inclusive = limit->cost == COST_INCLUSIVE, .of_data = limit_is_of_data(limit)});
    Query query = options->query;
    query.inclusive |= options_format(options)->needs & DETAIL_CALLS;
    return of_limits | query_detail(&query) | options_format(options)->needs |
           (options->stacks ? DETAIL_STACKS : 0U) | (options->data_beside ? DETAIL_DATA : 0U) |
           (options->inlined == INLINED_ALWAYS ? DETAIL_INLINED : 0U);
}

unsigned recorded_detail(const Options *options) {
    unsigned detail = needed_detail(options) | options_format(options)->records;
    /* Only stacks show when an inlined or folded function runs inside itself. */
    bool derived = options->inlined == INLINED_ALWAYS || options->query.folds->len;
    return detail | (derived && (detail & DETAIL_CALLS || options->query.source) ? DETAIL_STACKS : 0U);
}

bool shows_inlined(const Options *options, unsigned detail) {
    const Format *format = options_format(options);
    bool draws_stacks = options->query.tree || (format->records | format->uses) & DETAIL_STACKS;
    return options->inlined == INLINED_ALWAYS || (options->inlined == INLINED_AUTO && draws_stacks &&
                                                  detail & DETAIL_STACKS && detail & DETAIL_INLINED);
}

unsigned wanted_detail(const Options *options) {
    const Format *format = options_format(options);
    unsigned of_limits = 0;
    FOR_EACH_POINTER (const Limit, limit, options->limits)
        of_limits |= DETAIL_CALLS | (limit->functions ? DETAIL_INLINED : 0U) |
                     (limit->cost == COST_INCLUSIVE ? DETAIL_STACKS : 0U);
    return of_limits | recorded_detail(options) | format->uses |
           (shows_inlined(options, DETAIL_ALL) ? DETAIL_INLINED | DETAIL_FUNCTIONS : 0U) |
           (options->query.source ? DETAIL_CALLS | DETAIL_INLINED : 0U) |
           (options->save ? SAVED_DETAIL : 0U) | (options->query.by == BY_INSTRUCTION ? DETAIL_LINES : 0U) |
           (options->query.focus || options->query.ignore || options->query.by == BY_FUNCTION ? DETAIL_OBJECTS
                                                                                              : 0U) |
           (options->limits->len || options->baseline ? DETAIL_FUNCTIONS : 0U);
}
