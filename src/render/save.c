#include "render/save.h"

#include "base/text.h"
#include "render/figure.h"

#include <string.h>

/* KCachegrind binds a function's id to one file and object, so namesakes get ids of their own. */
typedef struct {
    uint32_t function;
    uint32_t stack;
    uint64_t reentry;
} Context;

typedef struct {
    FILE *out;
    const Profiler *profiler;
    bool addresses;
    GHashTable *objects; /* name to id */
    GHashTable *files;
    Tally contexts;
    bool placed;
    Context context;
    const char *object;
    const char *file;
    GString *line;
} Saver;

static const char *known(const char *name) {
    return name ? name : "???";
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
    for (uint64_t stack = context->stack; id == count && stack != NO_STACK;) {
        const Frame *frame = tally_key(&saver->profiler->frames, (uint32_t)stack);
        fprintf(saver->out, "'%s", known(frame->name));
        stack = frame->parent;
    }
    fputc('\n', saver->out);
}

static void move_to(Saver *saver, Context context, const char *file) {
    if (!saver->placed || memcmp(&context, &saver->context, sizeof context) != 0) {
        const Function *function = profiler_function(saver->profiler, context.function);
        fputc('\n', saver->out);
        if (!saver->placed || function->object != saver->object)
            print_path(saver, "ob", saver->objects, function->object);
        print_path(saver, "fl", saver->files, function->file);
        print_function(saver, "fn", &context);
        saver->placed = true;
        saver->context = context;
        saver->object = function->object;
        saver->file = function->file;
    }
    if (file != saver->file)
        print_path(saver, "fi", saver->files, file);
    saver->file = file;
}

/* Ends the line that has been begun. Trailing zeros are left out, as the format allows. */
static void print_costs(Saver *saver, const int64_t *costs) {
    size_t width = profiler_width(saver->profiler);
    while (width > 1 && !costs[width - 1])
        width--;
    for (size_t i = 0; i < width; i++) {
        g_string_append_c(saver->line, ' ');
        figure_append(saver->line, value_count(costs[i]), STYLE_EXACT, 0);
    }
    g_string_append_c(saver->line, '\n');
    fwrite(saver->line->str, 1, saver->line->len, saver->out);
    g_string_truncate(saver->line, 0);
}

static void append_position(Saver *saver, uint64_t address, uint32_t line) {
    if (saver->addresses) {
        figure_append(saver->line, value_count((int64_t)address), STYLE_ADDRESS, 0);
        g_string_append_c(saver->line, ' ');
    }
    figure_append(saver->line, value_count(line), STYLE_EXACT, 0);
}

static void print_call(Saver *saver, const Call *call, const int64_t *costs) {
    const Function *callee = profiler_function(saver->profiler, call->callee);
    int64_t count = costs[profiler_width(saver->profiler)];
    move_to(saver, (Context){call->caller, NO_STACK, false}, call->file);
    if (callee->object != saver->object)
        print_path(saver, "cob", saver->objects, callee->object);
    if (callee->file != saver->file)
        print_path(saver, "cfi", saver->files, callee->file);
    print_function(saver, "cfn", &(Context){call->callee, NO_STACK, call->reentry});
    /* callgrind_annotate would take the cost after calls=0 for self cost. */
    g_string_printf(saver->line, "%scalls=%" G_GINT64_FORMAT " ", count ? "" : "# uncounted\n",
                    MAX(count, 1));
    append_position(saver, 0, 0);
    g_string_append_c(saver->line, '\n');
    append_position(saver, 0, call->line);
    print_costs(saver, costs);
}

static void describe(FILE *out, const char *title, const char *value) {
    g_autofree char *text = value ? text_printable(value) : NULL;
    if (text)
        fprintf(out, "%s: %s\n", title, text);
}

static void print_description(FILE *out, const Profiler *profiler, unsigned detail) {
    describe(out, "desc: Profiler", profiler_kind_name(profiler));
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
        if (!(detail & 1U << i))
            fprintf(out, " %s", detail_names[i]);
    fputc('\n', out);
    for (uint32_t i = 0; detail & DETAIL_ADDRESSES && i < profiler->builds.count; i++) {
        const Build *build = tally_key(&profiler->builds, i);
        fprintf(out, "desc: Build: %" G_GINT64_MODIFIER "x %s\n", build->checksum, known(build->object));
    }
    if (profiler->blind_recursion)
        describe(out, "desc: Recursion", "not marked");
    for (unsigned i = 0; i < profiler->notes->len; i++) {
        const Note *note = &g_array_index(profiler->notes, Note, i);
        describe(out, note->problem ? "desc: Problem" : "desc: Note", note->text);
    }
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
    g_autoptr(GString) line = g_string_new(NULL);
    Saver saver = {.out = out,
                   .profiler = profiler,
                   .addresses = detail & DETAIL_ADDRESSES,
                   .objects = objects,
                   .files = files,
                   .line = line};
    tally_init(&saver.contexts, sizeof(Context), 0);

    fputs("# callgrind format\nversion: 1\ncreator: cprof " CPROF_VERSION "\n", out);
    describe(out, "cmd", label);
    print_description(out, profiler, detail);
    fprintf(out, "positions: %sline\n", saver.addresses ? "instr " : "");
    print_events(out, profiler);
    g_string_assign(line, "summary:");
    print_costs(&saver, profiler->totals);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        move_to(&saver, (Context){site->function, site->stack, false}, site->file);
        append_position(&saver, site->address, site->line);
        print_costs(&saver, tally_counts(&profiler->sites, i));
    }
    for (uint32_t i = 0; detail & DETAIL_CALLS && i < profiler->calls.count; i++)
        print_call(&saver, tally_key(&profiler->calls, i), tally_counts(&profiler->calls, i));
    g_string_assign(line, "\ntotals:");
    print_costs(&saver, profiler->totals);
    tally_clear(&saver.contexts);
}
