#include "cli/present.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/gate.h"
#include "cli/instructions.h"
#include "cli/output.h"
#include "render/report.h"
#include "render/save.h"
#include "render/summary.h"
#include "view/source.h"
#include "view/stacks.h"
#include "view/tree.h"

#include <string.h>

static View *make_view(const Options *options, Instructions *instructions, Profiler *now, Profiler *old,
                       Sources *sources, GError **error) {
    const Query *query = &instructions->query;
    if (!detail_require(now, options_format(options)->needs, error))
        return NULL;
    g_autoptr(View) view = view_new(query, now, old, error);
    if (!view || !options_check_view(options, view, error))
        return NULL;
    Pattern *chooser = query->callers ? query->callers : query->callees ? query->callees : query->source;
    if (query->tree && !tree_fill(view, error))
        return NULL;
    if (chooser && !view->rows->len && !view->tree.count)
        return REFUSE_NULL(
            error, "no function matches '%s'%s", pattern_text(chooser),
            query->inlined ? "" : "; it may have been inlined into its callers, which --inlined shows");
    instructions_annotate(instructions, view);
    if (query->source)
        sources_annotate(sources, view);
    g_autofree char *cut_stacks =
        query->tree || options_format(options)->records & DETAIL_STACKS ? stacks_warning(now) : NULL;
    if (cut_stacks)
        view_note(view, false, "%s", cut_stacks);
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

/* Applies --data, --inlined and --fold to one side, which may be NULL. `derived` takes the profiles that this
 * makes.
 */
static bool derive(const Options *options, bool inlined, Profiler **profiler, GPtrArray *derived,
                   GError **error) {
    if (*profiler && options->query.of_data) {
        if (!detail_require(*profiler, query_detail(&options->query), error))
            return false;
        g_ptr_array_add(derived, *profiler = derive_data(*profiler, options->query.data, error));
        if (!*profiler)
            return false;
    }
    const Profiler *source = *profiler;
    if (source && inlined && !(source->detail & DETAIL_INLINED)) {
        bool can_locate =
            source->kind == PROFILER_CALLGRIND && !(LOCATING_DETAIL & ~(source->detail & source->wanted));
        if (!can_locate)
            return detail_require(source, DETAIL_INLINED, error);
        g_ptr_array_add(derived,
                        *profiler = derive_located(source, needed_detail(options) & DETAIL_ADDRESSES, error));
        if (!*profiler)
            return false;
    }
    if (source && inlined)
        g_ptr_array_add(derived, *profiler = derive_inlined(*profiler));
    if (!*profiler || !options->folds->len)
        return true;
    g_ptr_array_add(derived, *profiler = derive_folded(*profiler, options->folds, error));
    return *profiler != NULL;
}

/* For a format that shows the data beside its rows. It leaves `*view` NULL where none was recorded, and does
 * not compare where the old side has none. */
static bool view_data(const Options *options, const Subject *subject, Query *query, GPtrArray *derived,
                      View **view, GError **error) {
    enum { MOST_DATA = 500 };
    if (options->data_beside && !detail_require(subject->now, DETAIL_DATA, error))
        return false;
    if (!(options_format(options)->uses & subject->now->detail & DETAIL_DATA) ||
        subject->now->kind == PROFILER_REGIONS)
        return true;
    Profiler *sides[SIDE_COUNT] = {subject->now,
                                   subject->old && subject->old->detail & DETAIL_DATA ? subject->old : NULL};
    for (Side side = 0; side < SIDE_COUNT && sides[side]; side++) {
        g_ptr_array_add(derived, sides[side] = derive_data(sides[side], options->query.data, error));
        if (!sides[side])
            return false;
    }
    *query = (Query){.by = BY_DATA,
                     .focus = options->query.focus,
                     .ignore = options->query.ignore,
                     .rows = MOST_DATA,
                     .touching_lines = true};
    return (*view = view_new(query, sides[SIDE_NOW], sides[SIDE_OLD], error)) != NULL;
}

static bool report_on(const Options *options, const Subject *subject, Gate *gate, GError **error) {
    Profiler *now = subject->now;
    Profiler *old = subject->old;
    Query query = options->query;
    query.inlined = shows_inlined(options, now->detail & (old ? old->detail : DETAIL_ALL));
    g_autoptr(GPtrArray) derived = g_ptr_array_new_with_free_func((GDestroyNotify)profiler_free);
    if (!derive(options, query.inlined, &now, derived, error))
        return false;
    if (!derive(options, query.inlined, &old, derived, error))
        return PREFIX_ERROR(error, "on the old side, ");
    if (query.data && !now->sites.count && !(old && old->sites.count))
        return REFUSE(error, "no data that the program touched matches '%s'; --by data lists the names",
                      pattern_text(query.data));
    bool was_complete = now->complete;
    g_auto(Instructions) instructions = {0};
    if (!instructions_select(&instructions, &query, now, old, error))
        return false;
    /* The profile was fit to be saved, but a report that could not see all its code judges no limit. */
    if (now->complete != was_complete) {
        subject->now->complete = false;
        gate_clear(gate);
        gate_init(gate, options, subject->now, subject->old, subject->old_path);
    }
    bool confined = !subject->live && options_format(options)->traits & FORMAT_SHARED;
    g_autoptr(Sources) sources = sources_new(options->source_folders, confined, now->taken);
    g_autoptr(View) view = make_view(options, &instructions, now, old, sources, error);
    Query data_query;
    g_autoptr(View) data = NULL;
    if (!view || !view_data(options, subject, &data_query, derived, &data, error))
        return false;
    if (query.inclusive && (subject->now->uncounted_calls || (old && subject->old->uncounted_calls)))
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
    if (subject->receive) {
        subject->receive(&report, gate->why, subject->data);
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
