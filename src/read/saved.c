/* The comments in which a file from --save has what the callgrind format cannot say. */
#include "read/raw_body.h"

#include "base/error.h"
#include "read/number.h"

typedef struct {
    RawBody *body;
    const char *at;
    bool bad;
} Fields;

void saved_restart(RawBody *body) {
    body->site.stack = body->function.stack;
    body->site.inlined = 0;
    for (SavedTable table = 0; table < SAVED_TABLES; table++)
        g_ptr_array_set_size(body->tables[table], 1);
}

static uint64_t next_long_number(Fields *fields, uint64_t most) {
    uint64_t number = 0;
    const char *end = number_scan(skip_blanks(fields->at), &number);
    fields->bad |= !end || number > most;
    fields->at = end ? end : fields->at;
    return fields->bad ? 0 : number;
}

static uint32_t next_number(Fields *fields, uint32_t most) {
    return (uint32_t)next_long_number(fields, most);
}

static void next_counts(Fields *fields, int64_t *counts, size_t width) {
    for (size_t i = 0; i < width; i++)
        counts[i] = (int64_t)next_long_number(fields, INT64_MAX);
}

static void *next_in(Fields *fields, SavedTable table) {
    const GPtrArray *rows = fields->body->tables[table];
    return rows->pdata[next_number(fields, rows->len - 1)];
}

static uint32_t next_row(Fields *fields, SavedTable table) {
    return GPOINTER_TO_UINT(next_in(fields, table));
}

static bool skip_word(Fields *fields, const char *word) {
    bool found = starts_with(fields->at, word);
    fields->at += found ? strlen(word) : 0;
    return found;
}

static void read_name(Fields *fields, Profiler *profiler) {
    size_t length = strlen(fields->at);
    fields->bad = length < 2 || fields->at[0] != '"' || fields->at[length - 1] != '"';
    if (fields->bad)
        return;
    g_autofree char *escaped = g_strndup(fields->at + 1, length - 2);
    g_autofree char *name = g_uri_unescape_string(escaped, NULL);
    fields->bad = !name;
    fields->at += length;
    g_ptr_array_add(fields->body->tables[SAVED_NAMES], (char *)profiler_intern(profiler, name));
}

/* A row that the profile does not want stands for none. */
static void add_row(Fields *fields, SavedTable table, bool wanted, Tally *set, const void *key) {
    GPtrArray *rows = fields->body->tables[table];
    g_ptr_array_add(rows, wanted ? GUINT_TO_POINTER(tally_add(set, key)) : rows->pdata[0]);
}

static void read_function(Fields *fields, Profiler *profiler) {
    Function function = {.name = next_in(fields, SAVED_NAMES)};
    function.file = next_in(fields, SAVED_NAMES);
    function.object = next_in(fields, SAVED_NAMES);
    add_row(fields, SAVED_FUNCTIONS, profiler->wanted & DETAIL_STACKS, &profiler->functions, &function);
}

static void read_inlined(Fields *fields, Profiler *profiler) {
    Inlined copy = {.name = next_in(fields, SAVED_NAMES)};
    copy.file = next_in(fields, SAVED_NAMES);
    copy.call_file = next_in(fields, SAVED_NAMES);
    copy.call_line = next_number(fields, UINT32_MAX);
    copy.outer = next_row(fields, SAVED_INLINED);
    add_row(fields, SAVED_INLINED, profiler->wanted & DETAIL_INLINED, &profiler->inlined, &copy);
}

static void read_frame(Fields *fields, Profiler *profiler) {
    Frame frame = {.parent = next_row(fields, SAVED_FRAMES)};
    frame.function = next_row(fields, SAVED_FUNCTIONS);
    frame.inlined = next_row(fields, SAVED_INLINED);
    frame.name = next_in(fields, SAVED_NAMES);
    if (frame.function != NO_FUNCTION)
        frame.name = profiler_function(profiler, frame.function)->name;
    add_row(fields, SAVED_FRAMES, profiler->wanted & DETAIL_STACKS, &profiler->frames, &frame);
}

static void read_datum(Fields *fields, Profiler *profiler) {
    const char *kind = next_in(fields, SAVED_NAMES);
    Datum datum = {.kind = DATUM_GLOBAL, .name = next_in(fields, SAVED_NAMES)};
    while (datum.kind < DATUM_OTHER && g_strcmp0(kind, datum_kind_names[datum.kind]) != 0)
        datum.kind++;
    datum.function = next_in(fields, SAVED_NAMES);
    datum.file = next_in(fields, SAVED_NAMES);
    datum.object = next_in(fields, SAVED_NAMES);
    datum.line = next_number(fields, UINT32_MAX);
    int64_t size[SIZE_COLUMNS];
    next_counts(fields, size, SIZE_COLUMNS);
    uint32_t number;
    fields->bad |= !profiler_add_datum(profiler, &datum, size, &number) || !datum.name;
    g_ptr_array_add(fields->body->tables[SAVED_DATA], GUINT_TO_POINTER(number));
}

static bool read_accesses(Fields *fields, RawBody *body, GError **error) {
    Profiler *profiler = body->profiler;
    raw_body_function(body);
    Site site = body->site;
    site.datum = next_row(fields, SAVED_DATA);
    uint64_t address = next_long_number(fields, UINT64_MAX);
    uint32_t line = next_number(fields, UINT32_MAX);
    site.address = profiler->wanted & DETAIL_ADDRESSES ? address : 0;
    site.line = profiler->wanted & DETAIL_LINES ? line : 0;
    int64_t counts[DATA_COLUMNS];
    next_counts(fields, counts, DATA_COLUMNS);
    fields->bad |= !site.datum;
    return fields->bad || !(profiler->wanted & DETAIL_DATA) ||
           profiler_add_accesses(profiler, &site, counts, error);
}

static void read_place(Fields *fields, Profiler *profiler, Site *site) {
    site->stack = next_row(fields, SAVED_FRAMES);
    site->inlined = next_row(fields, SAVED_INLINED);
    const char *region = next_in(fields, SAVED_NAMES);
    Task task = *profiler_task(profiler, site->task);
    if (region != task.region) {
        task.region = region;
        site->task = profiler_add_task(profiler, task);
    }
}

bool saved_read_comment(RawBody *body, const char *line, GError **error) {
    Fields fields = {.body = body, .at = line};
    if (skip_word(&fields, "#: at ")) {
        if (!raw_body_flush(body, error))
            return false;
        read_place(&fields, body->profiler, &body->site);
    } else if (skip_word(&fields, "#: access ")) {
        if (!read_accesses(&fields, body, error))
            return false;
    } else if (skip_word(&fields, "#: datum ")) {
        read_datum(&fields, body->profiler);
    } else if (skip_word(&fields, "#: frame ")) {
        read_frame(&fields, body->profiler);
    } else if (skip_word(&fields, "#: inlined ")) {
        read_inlined(&fields, body->profiler);
    } else if (skip_word(&fields, "#: function ")) {
        read_function(&fields, body->profiler);
    } else if (skip_word(&fields, "#: name ")) {
        read_name(&fields, body->profiler);
    } else if (skip_word(&fields, "# name length ")) {
        body->names.length = next_number(&fields, UINT32_MAX);
    } else {
        body->uncounted |= strcmp(line, "# uncounted") == 0;
        return true;
    }
    return (!fields.bad && !*fields.at) ||
           REFUSE(error, "'%.40s' is malformed, or refers to a row that was never defined", line);
}
