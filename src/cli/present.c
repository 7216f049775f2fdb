#include "cli/present.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/gate.h"
#include "cli/output.h"
#include "read/read.h"
#include "render/report.h"
#include "render/save.h"
#include "render/summary.h"
#include "view/source.h"
#include "view/stacks.h"
#include "view/tree.h"

Profiler *read_profiles(const Options *options, const char *const *paths, size_t count, unsigned wanted,
                        GError **error) {
    Progress progress = progress_make();
    Profiler *sum = read_files((char *const *)paths, count, wanted, progress_for_reading(&progress), error);
    progress_hide(&progress);
    if (sum && options->request.ignore_failure)
        ending_accept(&sum->ending);
    return sum;
}

static View *make_view(const Options *options, const Subject *subject, Sources *sources, GError **error) {
    Query query = options->query;
    /* The functions with the most instructions seldom allocate, so a table of them would be full of zeros. */
    if (options->limits->len)
        query.heap_sort = ((const Limit *)options->limits->pdata[0])->event;
    if (options_format(options)->write != table_write)
        query.heap_sort = NULL;
    query.inlined =
        shows_inlined(options, subject->now->detail & (subject->old ? subject->old->detail : DETAIL_ALL));
    g_autoptr(View) view = view_new(&query, subject->now, subject->old, error);
    if (!view || !detail_require(view->profilers[SIDE_NOW], options_format(options)->needs, error) ||
        !options_check_view(options, view, error))
        return NULL;
    Pattern *chooser = query.callers ? query.callers : query.callees ? query.callees : query.source;
    if (query.tree && !tree_fill(view, error))
        return NULL;
    if (chooser && !view->rows->len && !view->tree.count)
        return REFUSE_NULL(
            error, "no function matches '%s'%s", pattern_text(chooser),
            query.inlined ? "" : "; it may have been inlined into its callers, which --inlined shows");
    if (query.source)
        sources_annotate(sources, view);
    g_autofree char *cut_stacks = query.tree || options_format(options)->records & DETAIL_STACKS
                                      ? stacks_warning(view->profilers[SIDE_NOW])
                                      : NULL;
    /* A tree that starts from the outer end of the stacks would leave cost out of its nodes. */
    bool spoils = cut_stacks && query.tree && !query.callers;
    view->complete[SIDE_NOW] &= !spoils;
    if (cut_stacks)
        view_note(view, spoils, "%s", cut_stacks);
    return g_steal_pointer(&view);
}

bool wants_color(const Options *options, size_t width) {
    const char *no_color = g_getenv("NO_COLOR");
    if (options->color != COLOR_AUTO)
        return options->color == COLOR_ALWAYS;
    return width && !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static const char *title_of(const Options *options, const Profiler *profiler) {
    return options_format(options)->traits & FORMAT_SHARED ? profiler->program : profiler->command;
}

/* A baseline that a bad run replaced would let the next bad run pass. */
static bool save(const Options *options, Profiler *profiler, bool good, GError **error) {
    if (profiler->unlisted)
        return REFUSE(
            error, "annotate text whose rows do not make up its total cannot be saved; save the raw profile");
    if (!good && output_exists(options->save)) {
        complain("%s was left as it was", options->save);
        return true;
    }
    if (profiler->detail & profiler->wanted & DETAIL_ADDRESSES)
        disassembly_record_builds(profiler);
    Output output;
    if (!output_open(&output, options->save, g_str_has_suffix(options->save, ".gz"), error))
        return false;
    save_write(output.stream, profiler, options->name ? options->name : profiler->program);
    return output_close(&output, error);
}

static bool write_report(const Options *options, Report *report, GError **error) {
    Output output;
    if (!output_open(&output, options->output, false, error))
        return false;
    report->width = terminal_width(fileno(output.stream));
    report->color = wants_color(options, report->width);
    options_format(options)->write(output.stream, report);
    return output_close(&output, error);
}

/* Standard error says why the status is not 0. It repeats no note or limit that a table on the terminal
 * shows. */
static void explain(const Options *options, const Report *report, const char *why) {
    const Format *format = options_format(options);
    if (why)
        complain("%s", why);
    if (report->width && format->write == table_write && terminal_width(fileno(stderr)))
        return;
    FOR_EACH (const Note, note, report->notes)
        if (note->problem || !(format->traits & FORMAT_NOTES))
            complain("%s%s", note->problem ? "" : "note: ", note->text);
    FOR_EACH (const Verdict, verdict, report->verdicts) {
        g_autofree char *sentence =
            verdict->passed || verdict->unsure ? NULL : verdict_describe(verdict, report_profiler(report));
        if (sentence)
            complain("%s", sentence);
    }
}

/* For a format that shows the data beside its rows. It leaves `*view` NULL where none was recorded, and does
 * not compare where the old side has none. */
static bool view_data(const Options *options, const Subject *subject, View **view, GError **error) {
    enum { MOST_DATA = 500 };
    if (options->data_beside && !detail_require(subject->now, DETAIL_DATA, error))
        return false;
    if (!(options_format(options)->uses & subject->now->detail & DETAIL_DATA) ||
        subject->now->kind == PROFILER_REGIONS)
        return true;
    Query query = {.by = BY_DATA,
                   .of_data = true,
                   .data = options->query.data,
                   .focus = options->query.focus,
                   .ignore = options->query.ignore,
                   .rows = MOST_DATA,
                   .with_lines = true};
    *view = view_new(&query, subject->now,
                     subject->old && subject->old->detail & DETAIL_DATA ? subject->old : NULL, error);
    return *view != NULL;
}

static bool report_on(const Options *options, const Subject *subject, Gate *gate, GError **error) {
    const Profiler *now = subject->now;
    bool confined = !subject->live && options_format(options)->traits & FORMAT_SHARED;
    g_autoptr(Sources) sources = sources_new(options->source_folders, confined, now->taken);
    g_autoptr(View) view = make_view(options, subject, sources, error);
    g_autoptr(View) data = NULL;
    if (!view || !view_data(options, subject, &data, error))
        return false;
    /* The profile was fit to be saved, but a report that is not complete judges no limit. */
    if (!view->complete[SIDE_NOW])
        gate_distrust(gate);
    if (options->query.inclusive && (now->uncounted_calls || (subject->old && subject->old->uncounted_calls)))
        view_note(view, false,
                  "numbers of calls are left out where those in the counted part were not recorded apart; "
                  "a run with the fast engine has them");
    if (gate->error)
        view_note(view, true, "%s", gate->error->message);
    Report report = {.view = view,
                     .data = data,
                     .title = options->name ? options->name : title_of(options, now),
                     .old_title = subject->old ? title_of(options, subject->old) : NULL,
                     .notes = view->notes,
                     .verdicts = gate->verdicts,
                     .variation = subject->variation,
                     .sources = sources};
    if (subject->suite) {
        suite_row_fill(subject->suite, subject->row, &report, gate->why);
        return true;
    }
    if (!write_report(options, &report, error))
        return false;
    explain(options, &report, gate->why);
    return true;
}

int present(const Options *options, const Subject *subject, GError **error) {
    g_auto(Gate) gate;
    gate_init(&gate, options, subject->now, subject->old, subject->old_path);
    /* Saving comes first, so that the file has the run's own notes alone, and outlasts a report that fails.
     */
    bool saved = !options->save || save(options, subject->now, gate.status == 0, error);
    bool reported = report_on(options, subject, &gate, saved ? error : NULL);
    return saved && reported ? gate.status : CPROF_ERROR_USAGE;
}

int present_events(const Options *options, const Profiler *profiler, GError **error) {
    g_autoptr(Profiler) data = options->query.of_data ? derive_data(profiler, NULL, NULL) : NULL;
    g_autoptr(GPtrArray) metrics = metrics_new(data ? data : profiler, options->query.metrics, error);
    Output output;
    if (!metrics || !output_open(&output, options->output, false, error))
        return CPROF_ERROR_USAGE;
    size_t width = terminal_width(fileno(output.stream));
    if (options_format(options)->write == json_write)
        events_write_json(output.stream, metrics);
    else
        events_write_table(&(Page){output.stream, width, wants_color(options, width)}, metrics);
    return output_close(&output, error) ? 0 : CPROF_ERROR_USAGE;
}
