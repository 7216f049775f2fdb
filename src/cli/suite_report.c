#include "cli/suite_report.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/output.h"
#include "cli/present.h"
#include "cli/saved_suite.h"
#include "cli/suite_keys.h"
#include "render/suite.h"

typedef struct {
    const Options *options;
    bool live;
    bool has_baseline;
    SuiteReport *report;
    bool limits_unused; /* a limit on a change had no baseline at all */
} Judge;

static bool is_on_change(const Limit *limit) {
    return limit->kind != BOUND_CAP;
}

/* Returns whether there were any. */
static bool drop_limits_on_change(GPtrArray *limits) {
    unsigned before = limits->len;
    for (unsigned i = before; i-- > 0;)
        if (is_on_change(limits->pdata[i]))
            g_ptr_array_remove_index(limits, i);
    return limits->len < before;
}

static bool is_gated(const Options *options, const Benchmark *benchmark) {
    return options->limits->len || suite_keys_find(benchmark->keys, "limit");
}

static Profiler *read_profile(const Options *own, const Benchmark *benchmark, GError **error) {
    return read_profiles(own, (const char *const *)&benchmark->profile, 1, wanted_detail(own), error);
}

/* Holds one benchmark's profiles at a time, so that memory does not grow with the suite. */
static bool compare(Judge *judge, SuiteRow *row, const Benchmark *now, const Benchmark *old, GError **error) {
    g_auto(Options) own = options_make();
    bool comparable = old && old->profile;
    if (!suite_keys_apply(&own, judge->options, now->keys, now->keys->len, error) ||
        !options_settle(&own, false, comparable, error))
        return false;
    own.name = now->name;
    bool dropped = !comparable && drop_limits_on_change(own.limits);
    judge->limits_unused |= dropped && !judge->has_baseline;
    g_autoptr(Profiler) after = read_profile(&own, now, error);
    g_autoptr(Profiler) before = after && comparable ? read_profile(&own, old, error) : NULL;
    if (!after || (comparable && !before))
        return false;
    Subject subject = {after,     before, "the baseline", .live = judge->live, .suite = judge->report,
                       .row = row};
    row->status = present(&own, &subject, error);
    if (*error)
        return false;
    if (!row->status && dropped && old)
        suite_row_fail(row, CPROF_ERROR_MEASUREMENT,
                       "the baseline lists it but has no profile of it; record the baseline again, whole");
    row->outcome = judge->has_baseline && !old ? OUTCOME_NEW
                   : own.limits->len           ? OUTCOME_PASSED
                                               : OUTCOME_MEASURED;
    return true;
}

static void add_measured(Judge *judge, const Benchmark *now, const Benchmark *old) {
    SuiteRow *row = suite_report_add(judge->report, now->name);
    g_autoptr(GError) error = NULL;
    if (!now->profile)
        suite_row_fail(row, now->status, now->problem);
    else if (!compare(judge, row, now, old, &error))
        suite_row_fail(row, CPROF_ERROR_USAGE, error->message);
}

static void add_vanished(Judge *judge, const Benchmark *old) {
    SuiteRow *row = suite_report_add(judge->report, old->name);
    row->outcome = OUTCOME_VANISHED;
    if (is_gated(judge->options, old) && !judge->options->allow_vanished)
        suite_row_fail(
            row, CPROF_ERROR_MEASUREMENT,
            "only the baseline has it; if it was removed or renamed on purpose, add --allow-vanished");
    g_autoptr(Profiler) before = old->profile ? read_profile(judge->options, old, NULL) : NULL;
    if (before && !judge->options->query.sort && !judge->options->query.show)
        row->old = value_count(profiler_instructions(before, before->totals));
}

/* The user has just asked for a part of a live suite. A saved part, though, must not pass for the whole: a
 * shard is missing unless the baseline lacks it too, and so is what a filter left out and the baseline has.
 */
static bool is_missed(const Judge *judge, const Benchmark *now, const Benchmark *old) {
    if (judge->live)
        return false;
    return old ? old->selection == SELECTED : now->selection == IN_OTHER_SHARD;
}

static void add_rows(Judge *judge, const GPtrArray *now, const GPtrArray *old, Progress *progress) {
    g_autoptr(GHashTable) before = old ? benchmarks_index(old) : g_hash_table_new(g_str_hash, g_str_equal);
    unsigned left_out = 0;
    for (unsigned i = 0; i < now->len; i++) {
        const Benchmark *benchmark = now->pdata[i];
        const Benchmark *earlier = g_hash_table_lookup(before, benchmark->name);
        g_hash_table_remove(before, benchmark->name);
        progress_show(progress, "reporting, %u of %u done", i, now->len);
        if (benchmark->selection == SELECTED) {
            add_measured(judge, benchmark, earlier);
        } else if (is_missed(judge, benchmark, earlier)) {
            SuiteRow *row = suite_report_add(judge->report, benchmark->name);
            row->outcome = OUTCOME_NOT_RUN;
            suite_row_fail(row, CPROF_ERROR_MEASUREMENT,
                           benchmark->selection == FILTERED_OUT
                               ? "--filter left it out when the suite was saved"
                               : "it is in a shard that was not given");
        } else {
            left_out++;
        }
    }
    progress_hide(progress);
    for (unsigned i = 0; old && i < old->len; i++) {
        const Benchmark *benchmark = old->pdata[i];
        if (!g_hash_table_contains(before, benchmark->name))
            continue;
        if (judge->options->filter && !pattern_match(judge->options->filter, benchmark->name))
            left_out++;
        else
            add_vanished(judge, benchmark);
    }
    if (left_out)
        g_ptr_array_add(
            judge->report->notes,
            g_strdup_printf("--filter or --shard left out %u of the suite's benchmarks", left_out));
    if (judge->limits_unused)
        g_ptr_array_add(judge->report->notes,
                        g_strdup("without --baseline, the limits on a change were not judged"));
}

/* Whether the option asks for rows, which only each benchmark's own table can show. */
static bool asks_for_rows(const OptionRule *rule) {
    if (g_strcmp0(rule->name, "sort") == 0 || g_strcmp0(rule->name, "metric") == 0)
        return false;
    while (!rule->group)
        rule--;
    return strcmp(rule->group, "View") == 0;
}

/* Standard error says why the status is not 0, unless a table on the terminal does. */
static void explain(const SuiteReport *report) {
    if (report->width && report->format->write == table_write && terminal_width(fileno(stderr)))
        return;
    FOR_EACH_POINTER (const SuiteRow, row, report->rows) {
        for (unsigned reason = 0; reason < row->reasons->len; reason++)
            complain("%s: %s", row->name, (const char *)row->reasons->pdata[reason]);
        if (!row->status && (row->outcome == OUTCOME_VANISHED || row->outcome == OUTCOME_NEW) &&
            !(report->format->traits & FORMAT_NOTES))
            complain("note: %s: %s", row->name, suite_row_verdict(row));
    }
    for (unsigned i = 0; !(report->format->traits & FORMAT_NOTES) && i < report->notes->len; i++)
        complain("note: %s", (const char *)report->notes->pdata[i]);
}

/* A baseline that a bad run replaced would let the next bad run pass. */
static bool save(const char *folder, const GPtrArray *benchmarks, bool good, GError **error) {
    if (good || !saved_suite_exists(folder))
        return saved_suite_write(folder, benchmarks, error);
    complain("%s was left as it was", folder);
    return true;
}

int suite_present(const Options *options, const GPtrArray *now, const GPtrArray *old, bool live,
                  GError **error) {
    g_autoptr(SuiteReport) report = suite_report_new(options_format(options), error);
    if (!report)
        return CPROF_ERROR_USAGE;
    report->title = options->name;
    report->is_diff = old != NULL;
    report->all_details = suite_line_has(options, asks_for_rows);
    report->width = output_is_standard(options->output) ? terminal_width(fileno(stdout)) : 0;
    report->color = wants_color(options, report->width);
    Progress progress = progress_make();
    add_rows(&(Judge){options, live, old != NULL, report, false}, now, old, &progress);

    int status = suite_report_status(report);
    bool saved = !options->save || save(options->save, now, status == 0, error);
    Output output;
    if (!suite_report_check(report, saved ? error : NULL) ||
        !output_open(&output, options->output, false, saved ? error : NULL))
        return CPROF_ERROR_USAGE;
    report->format->write_suite(output.stream, report);
    bool written = output_close(&output, saved ? error : NULL);
    explain(report);
    return saved && written ? status : CPROF_ERROR_USAGE;
}

bool suite_prepare(const Options *options, const char *baseline, GPtrArray **old, GError **error) {
    g_auto(Options) shared = options_make();
    if (options->list_events)
        return REFUSE(error, "--list-events does not apply to a suite; give it one of the suite's profiles");
    if (!suite_keys_apply(&shared, options, NULL, 0, error) ||
        !options_settle(&shared, false, baseline, error) ||
        (options->save && !saved_suite_check(options, error)))
        return false;
    for (unsigned i = 0; !baseline && i < options->limits->len; i++)
        if (is_on_change(options->limits->pdata[i]))
            return REFUSE(error, "the limit %s is on a change, so it needs --baseline",
                          ((const Limit *)options->limits->pdata[i])->text);
    *old = baseline ? saved_suite_read(options, (char *const *)&baseline, 1, error) : NULL;
    return !baseline || *old;
}

int suite_report_folders(const Options *options, char *const *folders, size_t count, const char *baseline,
                         GError **error) {
    if (options->request.only->len)
        return REFUSE_STATUS(
            error, "--only does not apply to a saved suite; give it to 'cprof suite', or with one profile");
    g_autoptr(GPtrArray) old = NULL;
    g_autoptr(GPtrArray) now = suite_prepare(options, baseline, &old, error)
                                   ? saved_suite_read(options, folders, count, error)
                                   : NULL;
    return now ? suite_present(options, now, old, false, error) : CPROF_ERROR_USAGE;
}
