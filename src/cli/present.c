#include "cli/present.h"

#include "cli/admit.h"
#include "cli/output.h"
#include "model/error.h"
#include "model/stacks.h"
#include "read/source.h"
#include "render/events.h"
#include "render/save.h"
#include "render/summary.h"
#include "run/disassemble.h"

#include <string.h>

static bool wants_color(const Options *options, size_t width) {
    const char *no_color = g_getenv("NO_COLOR");
    if (options->color != COLOR_AUTO)
        return options->color == COLOR_ALWAYS;
    return width && !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static const char *title_of(const Options *options, const Profiler *profiler) {
    return options_format(options)->traits & FORMAT_SHARED ? profiler->program : profiler->command;
}

/* The other side's notes, and how the set-ups differ, join the new profile's own. */
static void note_comparison(Profiler *now, const Profiler *old) {
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setup_differs(&old->setup, &now->setup, setting))
            profiler_note(now, "the set-ups differ in %s: '%s' before, '%s' now",
                          setting_names[setting].title, old->setup.values[setting],
                          now->setup.values[setting]);
    for (unsigned i = 0; i < old->notes->len; i++)
        if (g_array_index(old->notes, Note, i).problem)
            profiler_note_problem(now, "in the old profile, %s", g_array_index(old->notes, Note, i).text);
}

static View *make_view(const Options *options, const Subject *subject, Sources *sources, GError **error) {
    const Query *query = &options->query;
    Profiler *sides[] = {subject->now, subject->old};
    for (Side side = 0; side < SIDE_COUNT && sides[side]; side++) {
        if (!detail_require(sides[side], needed_detail(options), error)) {
            g_prefix_error(error, "%s", side == SIDE_OLD ? "in the old profile: " : "");
            return NULL;
        }
        if (query->opcode && !disassemble(sides[side], NULL)) {
            (void)REFUSE(error,
                         "--opcode needs objdump and the profiled program's files, and found no instruction");
            return NULL;
        }
    }
    g_autoptr(View) view = view_new(query, subject->now, subject->old, error);
    if (!view)
        return NULL;
    if (!admit_view(options, view, error))
        return NULL;
    Pattern *chooser = query->callers ? query->callers : query->callees ? query->callees : query->source;
    if (chooser && !view->rows->len) {
        (void)REFUSE(error, "no function matches '%s'", pattern_text(chooser));
        return NULL;
    }
    if (query->by == BY_INSTRUCTION && !query->opcode)
        disassemble(subject->now, view->rows);
    if (query->source)
        listing_fill(view, (SourceLoader){sources_load, sources}, subject->now);
    g_autofree char *cut_stacks =
        options_format(options)->records & DETAIL_STACKS ? stacks_warning(subject->now) : NULL;
    if (cut_stacks)
        profiler_note(subject->now, "%s", cut_stacks);
    if (query->inclusive && view->grouped[SIDE_NOW].graph.estimated)
        profiler_note(subject->now, "this profile does not mark recursion, so the inclusive costs of "
                                    "functions that call one another are upper bounds");
    return g_steal_pointer(&view);
}

/* What the profiles themselves make the exit status, with the sentence for it. */
static int measurement_status(const Subject *subject, char **why) {
    const Profiler *now = subject->now;
    const Profiler *old = subject->old;
    g_autofree char *ending = ending_describe(&now->ending);
    if (ending_failed(&now->ending) && !now->valgrind_failed) {
        bool acceptable = now->ending.kind == ENDING_EXIT && !now->ending.stopped;
        *why = g_strdup_printf("%s %s%s", now->program ? now->program : "the program", ending,
                               acceptable ? "; --ignore-failure accepts that"
                                          : ", so the report covers part of a run");
        return CPROF_ERROR_PROGRAM;
    }
    if (old && (ending_failed(&old->ending) || !old->complete))
        *why = g_strdup_printf("%s is the profile of a run that %s; record it again", subject->old_path,
                               ending_failed(&old->ending) ? "failed" : "was not wholly counted");
    return *why || !now->complete ? CPROF_ERROR_MEASUREMENT : 0;
}

static bool judge_limits(const Options *options, const View *functions, bool trusted, GArray *verdicts,
                         GError **error) {
    for (unsigned i = 0; i < options->limits->len; i++) {
        Verdict verdict;
        if (!limit_judge(options->limits->pdata[i], functions, &verdict, error)) {
            g_array_set_size(verdicts, 0);
            return false;
        }
        verdict.unsure = !trusted;
        verdict.passed &= trusted;
        verdict.culprit_count *= trusted;
        g_array_append_val(verdicts, verdict);
    }
    return true;
}

/* A baseline that a bad run replaced would let the next bad run pass. */
static bool save(const Options *options, const Profiler *profiler, bool good, GError **error) {
    if (!good && output_exists(options->save)) {
        complain("%s was left as it was", options->save);
        return true;
    }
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

/* Standard error says why the status is not 0, unless a table on the same terminal has just said it. */
static void explain(const Options *options, const Report *report, const char *why) {
    const Format *format = options_format(options);
    if (report->width && format->write == table_write && terminal_width(fileno(stderr)))
        return;
    if (why)
        complain("%s", why);
    for (unsigned i = 0; i < report->notes->len; i++) {
        const Note *note = &g_array_index(report->notes, Note, i);
        if (note->problem || !(format->traits & FORMAT_NOTES))
            complain("%s%s", note->problem ? "" : "note: ", note->text);
    }
    for (unsigned i = 0; i < report->verdicts->len; i++) {
        const Verdict *verdict = &g_array_index(report->verdicts, Verdict, i);
        g_autofree char *sentence =
            verdict->passed || verdict->unsure ? NULL : verdict_describe(verdict, report_profiler(report));
        if (sentence)
            complain("%s", sentence);
    }
}

int present(const Options *options, const Subject *subject, GError **error) {
    Profiler *now = subject->now;
    if (options->save && now->unlisted) {
        (void)REFUSE(error, "annotate text that a threshold has cut cannot be saved; save the raw profile");
        return CPROF_ERROR_USAGE;
    }
    if (options->request.ignore_failure)
        ending_accept(&now->ending);
    if (options->request.ignore_failure && subject->old)
        ending_accept(&subject->old->ending);
    g_autofree char *why = NULL;
    int status = measurement_status(subject, &why);

    Query by_function = {.by = now->kind == PROFILER_REGIONS ? BY_PLAIN : BY_FUNCTION,
                         .metrics = options->query.metrics};
    g_autoptr(GArray) verdicts = g_array_new(false, false, sizeof(Verdict));
    g_autoptr(GError) limit_error = NULL;
    g_autoptr(View) functions =
        options->limits->len ? view_new(&by_function, now, subject->old, &limit_error) : NULL;
    if (functions)
        judge_limits(options, functions, status == 0, verdicts, &limit_error);
    for (unsigned i = 0; !status && i < verdicts->len; i++)
        status = g_array_index(verdicts, Verdict, i).passed ? 0 : EXIT_OVER_LIMIT;

    /* The file gets the run's own notes, not those that this view adds. */
    unsigned own_notes = now->notes->len;
    bool confined = !subject->live && options_format(options)->traits & FORMAT_SHARED;
    g_autoptr(Sources) sources = sources_new(options->source_folders, confined, now->taken);
    g_autoptr(View) view = make_view(options, subject, sources, error);
    if (!view)
        return CPROF_ERROR_USAGE;
    if (subject->old)
        note_comparison(now, subject->old);
    if (limit_error) {
        profiler_note_problem(now, "%s", limit_error->message);
        status = CPROF_ERROR_USAGE;
    }

    Report report = {.view = view,
                     .title = options->name ? options->name : title_of(options, now),
                     .notes = now->notes,
                     .verdicts = verdicts,
                     .old_title = subject->old ? title_of(options, subject->old) : NULL,
                     .spread = subject->spread,
                     .sources = {sources_load, sources}};

    bool written = write_report(options, &report, error);
    if (written)
        explain(options, &report, why);
    g_array_set_size(now->notes, own_notes);
    if (options->save)
        written &= save(options, now, status == 0, written ? error : NULL);
    return written ? status : CPROF_ERROR_USAGE;
}

int present_events(const Options *options, const Profiler *profiler, GError **error) {
    g_autoptr(GPtrArray) metrics = metrics_new(profiler, options->query.metrics, error);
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
