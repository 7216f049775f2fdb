#include "render/suite.h"

#include "base/error.h"
#include "base/text.h"
#include "render/json.h"
#include "render/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A line under a benchmark: a limit with both of its figures, or a function with its amount alone. */
typedef struct {
    const char *text;
    bool is_limit;
    bool is_change;
    Value old;
    Value now;
    Style style;
    uint16_t name_at; /* in the text of a function */
} Excess;

static void row_free(void *data) {
    SuiteRow *row = data;
    g_free(row->name);
    g_free(row->event);
    g_ptr_array_unref(row->reasons);
    g_ptr_array_unref(row->notes);
    g_array_unref(row->excesses);
    g_free(row);
}

static bool refuse_parts(GError **error) {
    return REFUSE(error, "cannot write in the temporary folder %s: %s; set TMPDIR to another",
                  g_get_tmp_dir(), g_strerror(errno));
}

SuiteReport *suite_report_new(const Format *format, GError **error) {
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "cprof-XXXXXX", NULL);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        refuse_parts(error);
        return NULL;
    }
    unlink(path);
    SuiteReport *suite = g_new(SuiteReport, 1);
    *suite = (SuiteReport){.format = format,
                           .rows = g_ptr_array_new_with_free_func(row_free),
                           .notes = g_ptr_array_new_with_free_func(g_free),
                           .texts = g_string_chunk_new(1 << 12),
                           .parts = fdopen(fd, "w")};
    return suite;
}

void suite_report_free(SuiteReport *suite) {
    fclose(suite->parts);
    g_ptr_array_unref(suite->rows);
    g_ptr_array_unref(suite->notes);
    g_string_chunk_free(suite->texts);
    g_free(suite);
}

bool suite_report_check(const SuiteReport *suite, GError **error) {
    return (fflush(suite->parts) == 0 && !ferror(suite->parts)) || refuse_parts(error);
}

SuiteRow *suite_report_add(SuiteReport *suite, const char *name) {
    SuiteRow *row = g_new(SuiteRow, 1);
    *row = (SuiteRow){.name = g_strdup(name),
                      .outcome = OUTCOME_MEASURED,
                      .reasons = g_ptr_array_new_with_free_func(g_free),
                      .notes = g_ptr_array_new_with_free_func(g_free),
                      .style = STYLE_COUNT,
                      .excesses = g_array_new(false, false, sizeof(Excess))};
    g_ptr_array_add(suite->rows, row);
    return row;
}

void suite_row_fail(SuiteRow *row, int status, const char *reason) {
    row->status = status;
    g_ptr_array_add(row->reasons, g_strdup(reason));
}

/* Gravest first. The first four are those of a status, in the order in which they decide the suite's. */
static const struct {
    const char *word;
    int status;
    Tone tone;
} verdicts[] = {
    {"refused", CPROF_ERROR_USAGE, TONE_BAD},
    {"failed", CPROF_ERROR_PROGRAM, TONE_BAD},
    {"incomplete", CPROF_ERROR_MEASUREMENT, TONE_BAD},
    {"exceeded", 1, TONE_BAD},
#define OF_OUTCOME(outcome) (4 + (outcome))
    [OF_OUTCOME(OUTCOME_NOT_RUN)] = {"not run", 0, TONE_WARM},
    [OF_OUTCOME(OUTCOME_VANISHED)] = {"vanished", 0, TONE_WARM},
    [OF_OUTCOME(OUTCOME_NEW)] = {"new", 0, TONE_WARM},
    [OF_OUTCOME(OUTCOME_PASSED)] = {"passed", 0, TONE_GOOD},
    [OF_OUTCOME(OUTCOME_MEASURED)] = {"measured", 0, TONE_FAINT},
};

static size_t verdict_of(const SuiteRow *row) {
    size_t verdict = 0;
    if (!row->status || row->outcome <= OUTCOME_VANISHED)
        return OF_OUTCOME(row->outcome);
    while (verdicts[verdict].status != row->status)
        verdict++;
    return verdict;
}

const char *suite_row_verdict(const SuiteRow *row) {
    return verdicts[verdict_of(row)].word;
}

int suite_report_status(const SuiteReport *suite) {
    for (size_t verdict = 0; verdicts[verdict].status; verdict++)
        FOR_EACH_POINTER (const SuiteRow, row, suite->rows)
            if (row->status == verdicts[verdict].status)
                return verdicts[verdict].status;
    return 0;
}

char *suite_headline(const SuiteReport *suite) {
    unsigned counts[G_N_ELEMENTS(verdicts)] = {0};
    for (unsigned i = 0; i < suite->rows->len; i++)
        counts[verdict_of(suite->rows->pdata[i])]++;
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%u benchmark%s", suite->rows->len, suite->rows->len == 1 ? "" : "s");
    const char *separator = ":";
    for (size_t verdict = 0; verdict < G_N_ELEMENTS(verdicts); verdict++) {
        if (counts[verdict]) {
            g_string_append_printf(line, "%s %u %s", separator, counts[verdict], verdicts[verdict].word);
            separator = ",";
        }
    }
    return g_string_free(line, false);
}

static int by_gravity(const void *one, const void *other) {
    return (int)verdict_of(*(SuiteRow *const *)one) - (int)verdict_of(*(SuiteRow *const *)other);
}

GPtrArray *suite_ranked_rows(const SuiteReport *suite) {
    GPtrArray *rows = g_ptr_array_new();
    g_ptr_array_extend(rows, suite->rows, NULL, NULL);
    g_ptr_array_sort(rows, by_gravity);
    return rows;
}

static Excess excess_of_function(const char *lead, const char *function, GStringChunk *texts) {
    g_autofree char *name = shorten_name(function ? function : "???", LONGEST_CULPRIT);
    return (Excess){.text = text_keep(texts, "%s%s", lead, name), .name_at = (uint16_t)strlen(lead)};
}

static void add_excesses(GArray *excesses, const Verdict *verdict, Style style, GStringChunk *texts) {
    Excess limit = {text_keep(texts, "  limit %s", verdict->limit->text),
                    true,
                    false,
                    verdict->old,
                    verdict->now,
                    style,
                    0};
    g_array_append_val(excesses, limit);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        Excess culprit = excess_of_function("    ", verdict->culprits[i].row->label.function, texts);
        culprit.is_change = verdict->limit->kind != BOUND_CAP;
        culprit.now = verdict->culprits[i].amount;
        culprit.style = style;
        g_array_append_val(excesses, culprit);
    }
    if (verdict->under) {
        Excess under = excess_of_function("    under ", verdict->under, texts);
        g_array_append_val(excesses, under);
    }
}

Grid *suite_grid(const SuiteReport *suite, const GPtrArray *rows, bool excesses, GPtrArray *owners) {
    const char *event = NULL;
    bool mixed = false;
    for (unsigned i = 0; i < suite->rows->len; i++) {
        const char *own = ((const SuiteRow *)suite->rows->pdata[i])->event;
        mixed |= event && own && strcmp(event, own) != 0;
        event = own ? own : event;
    }
    Grid *grid = grid_new(true);
    grid_add_column(grid, "Benchmark", GRID_CODE, 0);
    if (mixed)
        grid_add_column(grid, "event", GRID_WORDS, 0);
    g_autofree char *old = g_strconcat("old", mixed || !event ? NULL : " ", event, NULL);
    g_autofree char *now = g_strconcat(suite->is_diff ? "new " : "", mixed || !event ? "total" : event, NULL);
    if (suite->is_diff)
        grid_add_column(grid, old, GRID_NUMBERS, 2);
    grid_add_column(grid, now, GRID_NUMBERS, suite->is_diff);
    if (suite->is_diff) {
        grid_add_column(grid, "change", GRID_NUMBERS, 0);
        grid_add_column(grid, "%", GRID_NUMBERS, 0);
    }
    grid_add_column(grid, "Verdict", GRID_WORDS, 0);
    FOR_EACH_POINTER (SuiteRow, row, rows) {
        const char *word = suite_row_verdict(row);
        g_autofree char *verdict = row->status ? g_ascii_strup(word, -1) : g_strdup(word);
        grid_add_text(grid, row->name, TONE_PLAIN);
        if (mixed)
            grid_add_text(grid, row->event, TONE_FAINT);
        grid_add_change(grid, suite->is_diff, row->old, row->now, value_apply(row->now, '-', row->old),
                        row->style);
        grid_add_text(grid, verdict, row->status ? TONE_BAD : verdicts[verdict_of(row)].tone);
        if (owners)
            g_ptr_array_add(owners, row);
        for (unsigned line = 0; excesses && line < row->excesses->len; line++) {
            const Excess *excess = &g_array_index(row->excesses, Excess, line);
            GridCell *cell = grid_add_text(grid, excess->text, excess->is_limit ? TONE_FAINT : TONE_PLAIN);
            cell->is_name = !excess->is_limit;
            cell->indent = excess->name_at;
            if (mixed)
                grid_add_text(grid, NULL, TONE_PLAIN);
            grid_add_change(grid, suite->is_diff, excess->old, excess->is_change ? NO_VALUE : excess->now,
                            excess->is_change ? excess->now : value_apply(excess->now, '-', excess->old),
                            excess->style);
            grid_add_text(grid, NULL, TONE_PLAIN);
            if (owners)
                g_ptr_array_add(owners, NULL);
        }
    }
    return grid;
}

char *suite_read_part(const SuiteReport *suite, const SuiteRow *row) {
    char *text = g_malloc(row->part_size + 1);
    ssize_t size = pread(fileno(suite->parts), text, row->part_size, row->part_start);
    text[MAX(size, 0)] = '\0';
    return text;
}

static void print_note(const Page *page, bool problem, const char *name, const char *sentence) {
    g_autofree char *text = g_strconcat(name, ": ", sentence, NULL);
    layout_note(page, problem, text);
}

/* A note that many benchmarks have is told once. */
static void print_notes(const Page *page, const SuiteReport *suite) {
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < suite->rows->len; i++) {
        const GPtrArray *notes = ((const SuiteRow *)suite->rows->pdata[i])->notes;
        for (unsigned note = 0; note < notes->len; note++)
            g_hash_table_insert(
                counts, notes->pdata[note],
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, notes->pdata[note])) + 1));
    }
    if (g_hash_table_size(counts) || suite->notes->len)
        fputc('\n', page->out);
    FOR_EACH_POINTER (const SuiteRow, row, suite->rows) {
        for (unsigned note = 0; note < row->notes->len; note++) {
            unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, row->notes->pdata[note]));
            g_autofree char *who =
                count > 1 ? g_strdup_printf("%s and %u more", row->name, count - 1) : g_strdup(row->name);
            if (g_hash_table_remove(counts, row->notes->pdata[note]))
                print_note(page, false, who, row->notes->pdata[note]);
        }
    }
    for (unsigned i = 0; i < suite->notes->len; i++)
        layout_note(page, false, suite->notes->pdata[i]);
}

void suite_write_table(FILE *out, const SuiteReport *suite) {
    Page page = {out, suite->width, suite->color};
    g_autofree char *headline = suite_headline(suite);
    g_autofree char *text =
        suite->title ? g_strconcat(suite->title, ": ", headline, NULL) : g_strdup(headline);
    layout_paragraph(&page, &(GridCell){.text = "Suite ", .tone = TONE_FAINT}, strlen("Suite  "), text,
                     TONE_PLAIN);
    fputc('\n', out);
    g_autoptr(GPtrArray) rows = suite_ranked_rows(suite);
    g_autoptr(Grid) grid = suite_grid(suite, rows, true, NULL);
    layout_grid(&page, grid);
    const char *separator = "\n";
    FOR_EACH_POINTER (const SuiteRow, row, rows) {
        for (unsigned reason = 0; !row->excesses->len && reason < row->reasons->len;
             reason++, separator = "") {
            fputs(separator, out);
            print_note(&page, true, row->name, row->reasons->pdata[reason]);
        }
    }
    print_notes(&page, suite);
    for (unsigned i = 0; suite->all_details && i < rows->len; i++) {
        g_autofree char *part = suite_read_part(suite, rows->pdata[i]);
        fprintf(out, "%s%s", *part ? "\n" : "", part);
    }
}

static json_t *json_of_sentences(const GPtrArray *sentences) {
    json_t *array = json_array();
    for (unsigned i = 0; i < sentences->len; i++)
        json_array_append_new(array, json_of_text(sentences->pdata[i]));
    return array;
}

void suite_write_json(FILE *out, const SuiteReport *suite) {
    int status = suite_report_status(suite);
    json_auto_t *head = json_pack("{si si sb so}", "schema", 1, "exit", status, "complete", status <= 1,
                                  "notes", json_of_sentences(suite->notes));
    fputc('{', out);
    json_dumpf(head, out, JSON_FLAGS | JSON_EMBED);
    fputs(", \"benchmarks\": [", out);
    for (unsigned i = 0; i < suite->rows->len; i++) {
        const SuiteRow *row = suite->rows->pdata[i];
        json_auto_t *entry = json_pack("{ss ss si so}", "name", row->name, "verdict", suite_row_verdict(row),
                                       "exit", row->status, "reasons", json_of_sentences(row->reasons));
        fputs(i ? ",\n{" : "\n{", out);
        json_dumpf(entry, out, JSON_FLAGS | JSON_EMBED);
        /* The part is an object, whose keys continue this one. */
        g_autofree char *part = suite_read_part(suite, row);
        fprintf(out, ", %s", *part ? g_strchomp(part + 1) : "\"complete\": false}");
    }
    fputs("\n]}\n", out);
}

/* Benchmarks may have different events, so each event is a line and not a column. */
static void write_csv_part(FILE *out, const Report *report) {
    static const Aspect aspects[] = {ASPECT_OLD, ASPECT_NOW, ASPECT_DELTA};
    const View *view = report->view;
    g_autoptr(GString) lines = g_string_new(NULL);
    FOR_EACH (const Measure, measure, view->measures) {
        text_append_escaped(lines, measure->sides[SIDE_NOW]->name, CPROF_ESCAPE_CSV);
        for (size_t aspect = 0; aspect < G_N_ELEMENTS(aspects); aspect++)
            figure_append(g_string_append_c(lines, ','),
                          row_value(&view->total, measure, aspects[aspect], false), STYLE_EXACT, 0);
        g_string_append_c(lines, '\n');
    }
    fputs(lines->str, out);
}

void suite_write_csv(FILE *out, const SuiteReport *suite) {
    fputs("name,verdict,event,old,new,delta\n", out);
    FOR_EACH_POINTER (const SuiteRow, row, suite->rows) {
        g_autoptr(GString) name = g_string_new(NULL);
        text_append_escaped(name, row->name, CPROF_ESCAPE_CSV);
        g_autofree char *part = suite_read_part(suite, row);
        g_auto(GStrv) lines = g_strsplit(*part ? g_strchomp(part) : ",,,", "\n", -1);
        for (char **line = lines; *line; line++)
            fprintf(out, "%s,%s,%s\n", name->str, suite_row_verdict(row), *line);
    }
}

/* Each service takes one object, or one array, of figures. */
void suite_write_figures(FILE *out, const SuiteReport *suite) {
    json_auto_t *all = suite->format->write == github_benchmark_write ? json_array() : json_object();
    for (unsigned i = 0; i < suite->rows->len; i++) {
        g_autofree char *part = suite_read_part(suite, suite->rows->pdata[i]);
        json_auto_t *figures = json_loads(part, 0, NULL);
        (json_is_array(all) ? json_array_extend : json_object_update)(all, figures);
    }
    json_dumpf(all, out, JSON_FLAGS | JSON_INDENT(2));
    fputc('\n', out);
}

/* The benchmark becomes the outermost frame of its stacks. */
void suite_write_folded(FILE *out, const SuiteReport *suite) {
    FOR_EACH_POINTER (const SuiteRow, row, suite->rows) {
        g_autofree char *name = g_strdelimit(text_printable(row->name), ";", ':');
        g_autofree char *part = suite_read_part(suite, row);
        for (char *rest = part, *line; (line = strsep(&rest, "\n")) && *line;)
            fprintf(out, "%s;%s\n", name, line);
    }
}

/* For a format such as dot, whose files may hold several reports. */
void suite_write_in_turn(FILE *out, const SuiteReport *suite) {
    for (unsigned i = 0; i < suite->rows->len; i++) {
        g_autofree char *part = suite_read_part(suite, suite->rows->pdata[i]);
        fputs(part, out);
    }
}

void suite_row_fill(SuiteReport *suite, SuiteRow *row, const Report *report, const char *why) {
    const View *view = report->view;
    const Profiler *profiler = report_profiler(report);
    if (why)
        g_ptr_array_add(row->reasons, g_strdup(why));
    FOR_EACH (const Note, note, report->notes)
        g_ptr_array_add(note->problem ? row->reasons : row->notes, g_strdup(note->text));
    FOR_EACH (const Verdict, verdict, report->verdicts) {
        if (verdict->passed || verdict->unsure)
            continue;
        g_ptr_array_add(row->reasons, verdict_describe(verdict, profiler));
        add_excesses(row->excesses, verdict, figure_style(verdict->metric, profiler), suite->texts);
    }
    /* The count of part of a run must not stand among whole ones, nor reach a service that tracks them. */
    bool whole = view->complete[SIDE_NOW] && !ending_failed(&profiler->ending);
    row->event = g_strdup(view->sort.sides[SIDE_NOW]->name);
    row->style = figure_style(view->sort.sides[SIDE_NOW], profiler);
    row->old = row_value(&view->total, &view->sort, ASPECT_OLD, false);
    row->now = whole ? row_value(&view->total, &view->sort, ASPECT_NOW, false) : NO_VALUE;
    if (!whole && !(suite->format->traits & FORMAT_NOTES))
        return;

    Report own = *report;
    own.width = suite->width;
    own.color = suite->color;
    row->part_start = ftello(suite->parts);
    (suite->format->write == csv_write ? write_csv_part : suite->format->write)(suite->parts, &own);
    row->part_size = (size_t)MAX(ftello(suite->parts) - row->part_start, 0);
}
