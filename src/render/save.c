#include "render/save.h"

#include "base/text.h"
#include "model/scope.h"
#include "read/description.h"
#include "render/figure.h"

#include <string.h>

/* KCachegrind binds a function's id to one file and object, so namesakes get ids of their own. */
typedef struct {
    uint32_t function;
    uint32_t reentry;
} Context;

/* The numbers of an "at" comment. */
typedef struct {
    uint32_t frame;
    uint32_t inlined;
    uint32_t region;
} AtComment;

typedef struct {
    FILE *out;
    const Profiler *profiler;
    unsigned detail;
    GHashTable *objects; /* name to id */
    GHashTable *files;
    GHashTable *names; /* name to its row in the table of names */
    Tally contexts;
    uint32_t function; /* NO_FUNCTION before the first */
    const char *object;
    const char *file;
    AtComment at;
    GString *line;
} Saver;

static const char *known(const char *name) {
    return name ? name : "???";
}

static void print_line(Saver *saver) {
    g_string_append_c(saver->line, '\n');
    fwrite(saver->line->str, 1, saver->line->len, saver->out);
    g_string_truncate(saver->line, 0);
}

static void print_path(Saver *saver, const char *key, GHashTable *ids, const char *path) {
    unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, path));
    if (id) {
        fprintf(saver->out, "%s=(%u)\n", key, id);
        return;
    }
    id = g_hash_table_size(ids) + 1;
    g_hash_table_insert(ids, (char *)path, GUINT_TO_POINTER(id));
    fprintf(saver->out, "%s=(%u) %s\n", key, id, known(path));
}

static void print_function(Saver *saver, const char *key, const Context *context) {
    uint32_t count = saver->contexts.count;
    uint32_t id = tally_add(&saver->contexts, context);
    const char *name = known(profiler_function(saver->profiler, context->function)->name);
    /* An apostrophe would be taken for the start of a recursion level or a caller. */
    if (id == count && strchr(name, '\''))
        fprintf(saver->out, "# name length %zu\n", strlen(name));
    fprintf(saver->out, "%s=(%u)", key, id + 1);
    if (id == count)
        fprintf(saver->out, " %s%s", name, context->reentry ? "'2" : "");
    fputc('\n', saver->out);
}

/* The name's row, which is written first if it is new. */
static uint32_t name_row(Saver *saver, const char *name) {
    uint32_t row = GPOINTER_TO_UINT(g_hash_table_lookup(saver->names, name));
    if (row || !name)
        return row;
    fputs("#: name \"", saver->out);
    for (const char *at = name; *at; at++) {
        if (g_ascii_iscntrl(*at) || *at == '%')
            fprintf(saver->out, "%%%02X", (unsigned)*at);
        else
            fputc(*at, saver->out);
    }
    fputs("\"\n", saver->out);
    row = g_hash_table_size(saver->names) + 1;
    g_hash_table_insert(saver->names, (char *)name, GUINT_TO_POINTER(row));
    return row;
}

static void append_counts(Saver *saver, const int64_t *counts, size_t width) {
    for (size_t i = 0; i < width; i++) {
        g_string_append_c(saver->line, ' ');
        figure_append(saver->line, value_count(counts[i]), STYLE_EXACT, 0);
    }
}

/* Starts a comment with its key and the rows of its names. */
static void begin_row(Saver *saver, const char *key, const char *const *names, size_t count) {
    g_string_append(saver->line, key);
    for (size_t i = 0; i < count; i++)
        append_counts(saver, &(int64_t){name_row(saver, names[i])}, 1);
}

static void end_row(Saver *saver, const int64_t *numbers, size_t count) {
    append_counts(saver, numbers, count);
    print_line(saver);
}

static uint32_t inlined_row(const Saver *saver, uint32_t copy) {
    return saver->detail & DETAIL_INLINED ? copy : 0;
}

static uint32_t frame_row(const Saver *saver, uint64_t frame) {
    return saver->detail & DETAIL_STACKS && frame != NO_STACK ? (uint32_t)frame + 1 : 0;
}

static void print_inlined(Saver *saver) {
    for (uint32_t i = 1; i < saver->profiler->inlined.count; i++) {
        const Inlined *copy = profiler_inlined(saver->profiler, i);
        begin_row(saver, "#: inlined", (const char *[]){copy->name, copy->file, copy->call_file}, 3);
        end_row(saver, (int64_t[]){copy->call_line, copy->outer}, 2);
    }
}

static void print_frames(Saver *saver) {
    const Profiler *profiler = saver->profiler;
    g_autofree uint32_t *function_rows = g_new0(uint32_t, profiler->functions.count);
    uint32_t functions = 0;
    FOR_EACH_KEY (const Frame, frame, &profiler->frames) {
        bool resolved = frame->function != NO_FUNCTION;
        if (resolved && !function_rows[frame->function]) {
            const Function *function = profiler_function(profiler, frame->function);
            begin_row(saver, "#: function",
                      (const char *[]){function->name, function->file, function->object}, 3);
            print_line(saver);
            function_rows[frame->function] = ++functions;
        }
        int64_t row[] = {frame_row(saver, frame->parent), resolved ? function_rows[frame->function] : 0,
                         inlined_row(saver, frame->inlined), resolved ? 0 : name_row(saver, frame->name)};
        g_string_assign(saver->line, "#: frame");
        end_row(saver, row, G_N_ELEMENTS(row));
    }
}

static void move_to(Saver *saver, uint32_t number, const char *file, AtComment at) {
    if (number != saver->function) {
        const Function *function = profiler_function(saver->profiler, number);
        fputc('\n', saver->out);
        if (saver->function == NO_FUNCTION || function->object != saver->object)
            print_path(saver, "ob", saver->objects, function->object);
        print_path(saver, "fl", saver->files, function->file);
        print_function(saver, "fn", &(Context){number, false});
        saver->function = number;
        saver->object = function->object;
        saver->file = function->file;
    }
    if (file != saver->file)
        print_path(saver, "fi", saver->files, file);
    if (memcmp(&at, &saver->at, sizeof at) != 0)
        fprintf(saver->out, "#: at %u %u %u\n", at.frame, at.inlined, at.region);
    saver->file = file;
    saver->at = at;
}

/* Ends the line that has been begun. Trailing zeros are left out, as the format allows. */
static void print_costs(Saver *saver, const int64_t *costs) {
    size_t width = profiler_width(saver->profiler);
    while (width > 1 && !costs[width - 1])
        width--;
    end_row(saver, costs, width);
}

static void append_position(Saver *saver, uint64_t address, uint32_t line) {
    if (saver->detail & DETAIL_ADDRESSES) {
        figure_append(saver->line, value_count((int64_t)address), STYLE_ADDRESS, 0);
        g_string_append_c(saver->line, ' ');
    }
    figure_append(saver->line, value_count(line), STYLE_EXACT, 0);
}

static void print_call(Saver *saver, const Call *call, const int64_t *costs) {
    const Function *callee = profiler_function(saver->profiler, call->callee);
    int64_t count = costs[profiler_width(saver->profiler)];
    move_to(saver, call->caller, call->file, (AtComment){.inlined = inlined_row(saver, call->inlined)});
    if (callee->object != saver->object)
        print_path(saver, "cob", saver->objects, callee->object);
    if (callee->file != saver->file)
        print_path(saver, "cfi", saver->files, callee->file);
    print_function(saver, "cfn", &(Context){call->callee, call->reentry != 0});
    /* callgrind_annotate would take the cost after calls=0 for self cost. */
    g_string_printf(saver->line, "%scalls=%" G_GINT64_FORMAT " ", count ? "" : "# uncounted\n",
                    MAX(count, 1));
    append_position(saver, 0, 0);
    g_string_append_c(saver->line, '\n');
    append_position(saver, 0, call->line);
    print_costs(saver, costs);
}

static void move_to_site(Saver *saver, const Site *site) {
    const char *region =
        saver->detail & DETAIL_REGIONS ? profiler_task(saver->profiler, site->task)->region : NULL;
    move_to(saver, site->function, site->file,
            (AtComment){frame_row(saver, site->stack), inlined_row(saver, site->inlined),
                        name_row(saver, region)});
}

static void print_data(Saver *saver) {
    for (uint32_t i = 1; i < saver->profiler->data.count; i++) {
        const Datum *datum = profiler_datum(saver->profiler, i);
        const char *names[] = {datum_kind_names[datum->kind], datum->name, datum->function, datum->file,
                               datum->object};
        begin_row(saver, "#: datum", names, G_N_ELEMENTS(names));
        append_counts(saver, &(int64_t){datum->line}, 1);
        end_row(saver, tally_counts(&saver->profiler->data, i), SIZE_COLUMNS);
    }
}

static void print_accesses(Saver *saver) {
    const Tally *accesses = &saver->profiler->accesses;
    FOR_EACH_KEY (const Site, site, accesses) {
        move_to_site(saver, site);
        g_string_assign(saver->line, "#: access");
        append_counts(saver, (int64_t[]){site->datum, (int64_t)site->address, site->line}, 3);
        end_row(saver, tally_counts_of(accesses, site), DATA_COLUMNS);
    }
}

static void describe(FILE *out, const char *title, const char *value) {
    g_autofree char *text = value ? text_printable(value) : NULL;
    if (text)
        fprintf(out, "%s: %s\n", title, text);
}

static void print_description(FILE *out, const Profiler *profiler, unsigned detail) {
    describe(out, "desc: Profiler", profiler_kind_name(profiler));
    fprintf(out, "desc: Format: %d\n", SAVED_FORMAT);
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        g_autofree char *title = g_strconcat("desc: ", setting_names[setting].title, NULL);
        describe(out, title, profiler->setup.values[setting]);
    }
    const Ending *ending = &profiler->ending;
    const char *remark = ending->stopped ? ending->stopped : ending->accepted ? ENDING_ACCEPTED : NULL;
    g_autofree char *child =
        ending->child_signal ? g_strdup_printf(", " ENDING_CHILD_SIGNAL "%d", ending->child_signal) : NULL;
    if (ending->kind != ENDING_UNKNOWN)
        fprintf(out, "desc: Status: %s %d%s%s%s\n", ending->kind == ENDING_EXIT ? "exit" : "signal",
                ending->number, child ? child : "", remark ? ", " : "", remark ? remark : "");
    describe(out, "desc: Complete", profiler->complete ? "yes" : "no");
    fputs("desc: Lacks:", out);
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        if (!((detail | DETAIL_DATA) & 1U << i))
            fprintf(out, " %s", detail_names[i]);
    fputc('\n', out);
    for (uint32_t i = 0; detail & DETAIL_ADDRESSES && i < profiler->builds.count; i++) {
        const Build *build = tally_key(&profiler->builds, i);
        fprintf(out, "desc: Build: %" G_GINT64_MODIFIER "x %s\n", build->checksum, known(build->object));
    }
    if (detail & DETAIL_DATA)
        describe(out, "desc: Data", "yes");
    if (profiler->uncounted_calls || scope_has_names(setup_scope(&profiler->setup)))
        describe(out, "desc", profiler->uncounted_calls ? CALLS_UNCOUNTED : CALLS_COUNTED);
    if (profiler->blind_recursion)
        describe(out, "desc: Recursion", "not marked");
    FOR_EACH (const Note, note, profiler->notes)
        describe(out, note->problem ? "desc: Problem" : "desc: Note", note->text);
}

static void print_events(FILE *out, const Profiler *profiler) {
    for (size_t i = 0; i < profiler_width(profiler) + profiler->derived->len; i++) {
        const Event *event = i < profiler_width(profiler)
                                 ? profiler_event(profiler, i)
                                 : &g_array_index(profiler->derived, Event, i - profiler_width(profiler));
        if (event->formula || event->meaning)
            fprintf(out, "event: %s%s%s%s%s\n", event->name, event->formula ? " = " : "",
                    event->formula ? event->formula : "", event->meaning ? " : " : "",
                    event->meaning ? event->meaning : "");
    }
    fputs("events:", out);
    for (size_t i = 0; i < profiler_width(profiler); i++)
        fprintf(out, " %s", profiler_event(profiler, i)->name);
    fputc('\n', out);
}

void save_write(FILE *out, const Profiler *profiler, const char *label) {
    unsigned detail = profiler->detail & profiler->wanted & ~(unsigned)(DETAIL_PROCESSES | DETAIL_THREADS);
    g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    Saver saver = {.out = out,
                   .profiler = profiler,
                   .detail = detail,
                   .objects = objects,
                   .files = files,
                   .names = names,
                   .function = NO_FUNCTION,
                   .line = line};
    saver.contexts = tally_make(sizeof(Context), 0);

    fputs("# callgrind format\nversion: 1\ncreator: cprof " CPROF_VERSION "\n", out);
    describe(out, "cmd", label);
    print_description(out, profiler, detail);
    fprintf(out, "positions: %sline\n", detail & DETAIL_ADDRESSES ? "instr " : "");
    print_events(out, profiler);
    g_string_assign(line, "summary:");
    print_costs(&saver, profiler->totals);
    if (detail & DETAIL_INLINED)
        print_inlined(&saver);
    if (detail & DETAIL_STACKS)
        print_frames(&saver);
    if (detail & DETAIL_DATA)
        print_data(&saver);
    FOR_EACH_KEY (const Site, site, &profiler->sites) {
        move_to_site(&saver, site);
        append_position(&saver, site->address, site->line);
        print_costs(&saver, tally_counts_of(&profiler->sites, site));
    }
    if (detail & DETAIL_DATA)
        print_accesses(&saver);
    for (uint32_t i = 0; detail & DETAIL_CALLS && i < profiler->calls.count; i++)
        print_call(&saver, tally_key(&profiler->calls, i), tally_counts(&profiler->calls, i));
    g_string_assign(line, "\ntotals:");
    print_costs(&saver, profiler->totals);
    tally_clear(&saver.contexts);
}
