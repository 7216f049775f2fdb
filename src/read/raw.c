#include "read/raw.h"

#include "base/error.h"
#include "base/text.h"
#include "read/number.h"
#include "read/raw_body.h"

#include <string.h>

/* A file is one or more parts: header lines, an `events:` line, a body, and perhaps its totals. */
typedef struct {
    Profiler *profiler;
    Input *input;
    const Origin *origin;
    RawHeader header;
    RawBody body;

    /* Log text can imitate a header. So the last `events:` before the first cost counts, and only what is
     * wrong after that line is an error. */
    char **events;
    uint64_t events_line;
    bool bound; /* the columns are those of `events` */
    bool has_costs;
    GError *deferred;
    bool in_command; /* Valgrind writes the newlines of a program's arguments as they are */

    bool open;  /* a part has begun, and its totals have not come */
    bool cut;   /* a part ended without them, or with higher ones */
    bool stale; /* a part's costs are above its totals */
    int64_t before_part[MAX_EVENTS];
} Reader;

/* For a line that is still in the input, and so ends in a newline and not in a zero. */
static bool starts_with(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

/* Other producers, and files written by hand, may have Cachegrind's shape and no totals. */
static bool ends_with_totals(const Reader *reader) {
    const RawHeader *header = &reader->header;
    return header->by_callgrind ||
           (raw_header_is_cachegrinds(header) && reader->events &&
            (g_strcmp0(reader->events[0], "Ir") == 0 || header->description.setup.values[SETTING_I1]));
}

static void choose_task(Reader *reader) {
    const Origin *origin = reader->origin;
    const RawHeader *header = &reader->header;
    uint32_t process = origin->process ? origin->process : header->process;
    g_autofree char *program = read_program_of(header->command);
    /* Cachegrind has the process number only in the file's name, so the file stands for the process. */
    const char *name = origin->program ? origin->program : process && program ? program : reader->input->name;
    reader->body.site.task =
        read_task(reader->profiler, name, process, origin->thread ? origin->thread : header->thread);
}

static bool bind_events(Reader *reader, GError **error) {
    if (reader->deferred) {
        g_propagate_error(error, g_steal_pointer(&reader->deferred));
        return false;
    }
    if (!profiler_map_events(reader->profiler, reader->events, reader->body.columns, error)) {
        reader->input->line = reader->events_line;
        return input_blame(reader->input, error);
    }
    choose_task(reader);
    reader->bound = true;
    return true;
}

static bool read_totals(Reader *reader, const char *at, GError **error) {
    const int64_t *totals = reader->profiler->totals;
    for (size_t i = 0; i < profiler_width(reader->profiler); i++) {
        at = skip_blanks(at);
        int64_t stated = 0;
        const char *end = *at ? number_scan_cost(at, &stated) : at;
        if (!end)
            return number_refuse(at, "count", error);
        at = end;
        size_t column = reader->body.columns[i];
        int64_t summed;
        bool differs = __builtin_sub_overflow(totals[column], reader->before_part[column], &summed) ||
                       __builtin_add_overflow(summed, reader->body.skipped[i], &summed) || summed != stated;
        reader->body.skipped[i] = 0;
        reader->cut |= differs && (summed < stated || reader->input->unterminated);
        reader->stale |= differs;
    }
    memcpy(reader->before_part, totals, sizeof reader->before_part);
    reader->open = false;
    return true;
}

static bool is_totals(const Reader *reader, const char *line) {
    return starts_with(line, reader->header.by_callgrind ? "totals:" : "summary:");
}

static bool read_header(Reader *reader, const char *key, char *value, GError **error) {
    if (!raw_body_flush(&reader->body, error))
        return false;
    if (strcmp(key, "events") == 0) {
        reader->cut |= reader->open && reader->bound && ends_with_totals(reader);
        g_strfreev(reader->events);
        g_clear_error(&reader->deferred);
        reader->events = description_words(value);
        reader->events_line = reader->input->line;
        reader->bound = false;
        reader->open = true;
        return true;
    }
    reader->in_command = strcmp(key, "cmd") == 0 && reader->origin->process;
    if (strcmp(key, "part") == 0 && !reader->open) {
        reader->open = true;
        reader->bound = false;
    }
    if (!raw_header_read(&reader->header, reader->profiler, key, value, error))
        return false;
    if (reader->bound)
        choose_task(reader);
    return true;
}

static bool read_other_line(Reader *reader, char *line, GError **error) {
    size_t length = 0;
    while (g_ascii_isalnum(line[length]) || line[length] == '_' || line[length] == '-')
        length++;
    if (length && line[length] == '=')
        return raw_body_read_name(&reader->body, line, length, line + length + 1, error);
    if (length && line[length] == ':') {
        line[length] = '\0';
        return read_header(reader, line, (char *)skip_blanks(line + length + 1), error);
    }
    if (reader->header.description.profiler)
        raw_body_read_remark(&reader->body, line);
    /* Xdebug puts a banner between runs, and Valgrind's log lines start alike. */
    return !*line || *line == '#' || g_str_has_prefix(line, "==") ||
           REFUSE(error, "'%.40s' is not part of the format", line);
}

static bool fail_or_defer(Reader *reader, GError *problem, bool fatal, GError **error) {
    input_blame(reader->input, &problem);
    if (fatal)
        g_propagate_error(error, problem);
    else if (reader->events && !reader->deferred)
        reader->deferred = problem;
    else
        g_error_free(problem);
    return !fatal;
}

static bool read_next(Reader *reader, GError **error) {
    Input *input = reader->input;
    GError *problem = NULL;
    input->at = (char *)skip_blanks(input->at);
    if (G_UNLIKELY(reader->in_command) &&
        !starts_with(input->at, reader->header.by_callgrind ? "part: " : "events: Ir"))
        return input_line(input, NULL) != NULL;
    reader->in_command = false;
    /* Valgrind ends every line, so the rest of this one is lost. */
    if (G_UNLIKELY(input->unterminated) && ends_with_totals(reader) && !is_totals(reader, input->at)) {
        reader->cut |= *input_line(input, NULL) != '\0';
        return true;
    }
    if (raw_is_cost_line(*input->at) && reader->events) {
        if (!reader->bound && !bind_events(reader, error))
            return false;
        reader->has_costs = reader->open = true;
        return raw_body_read_costs(&reader->body, input, error) || input_blame(input, error);
    }
    char *line = input_line(input, NULL);
    if (G_UNLIKELY(*line == 't' || *line == 's') && reader->events && ends_with_totals(reader) &&
        is_totals(reader, line)) {
        if (!reader->bound && !bind_events(reader, error))
            return false;
        return (raw_body_flush(&reader->body, error) && read_totals(reader, strchr(line, ':') + 1, error)) ||
               input_blame(input, error);
    }
    if (read_other_line(reader, line, &problem))
        return true;
    /* To pass over a bad `positions:` or `event:` would misread the costs. */
    return fail_or_defer(reader, problem,
                         reader->has_costs || strcmp(line, "positions") == 0 || strcmp(line, "event") == 0,
                         error);
}

static void describe(Reader *reader) {
    Profiler *profiler = reader->profiler;
    RawHeader *header = &reader->header;
    Description *description = &header->description;
    unsigned detail = DETAIL_PROCESSES | (header->line_at < MAX_POSITIONS ? DETAIL_LINES : 0U) |
                      (header->address_at < MAX_POSITIONS ? DETAIL_ADDRESSES : 0U) |
                      (header->thread ? DETAIL_THREADS : 0U) |
                      (reader->body.names.stacked ? DETAIL_STACKS : 0U);
    if (raw_header_is_cachegrinds(header) && ends_with_totals(reader) &&
        !description->setup.values[SETTING_ENGINE])
        description->setup.values[SETTING_ENGINE] = "cachegrind";
    if (!raw_header_is_cachegrinds(header)) {
        profiler->blind_recursion |= !header->by_callgrind || description->blind_recursion;
        detail |= DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_CALLS;
    }
    /* A dump too short to have any name says nothing on what its run recorded. */
    if (!reader->has_costs && profiler->inputs)
        detail = DETAIL_ALL;
    if (description->profiler && !profiler->program)
        profiler->program = header->command;
    read_set_command(profiler, header->command);
    raw_header_name_events(header, profiler);
    profiler_end_input(profiler, detail & ~description->lacks, &description->setup, &description->ending);
}

static bool read_all(Reader *reader, GError **error) {
    Input *input = reader->input;
    while (input->at < input->end || input_fill(input, error))
        if (!read_next(reader, error))
            return false;
    if (input->failed)
        return false;
    if (!reader->events)
        return REFUSE(error, "the file ends with no 'events:' line") || input_blame(input, error);
    if (!reader->bound && !bind_events(reader, error))
        return false;
    if (!raw_body_flush(&reader->body, error))
        return input_blame(input, error);
    const char *title = reader->origin->title ? reader->origin->title : text_file_name(input->name);
    if (reader->cut || (reader->open && ends_with_totals(reader)))
        profiler_note_gap(reader->profiler,
                          "%s was cut short: its costs do not end in totals that match them", title);
    else if (reader->body.in_call)
        return REFUSE(error, "a cost line must follow 'calls='") || input_blame(input, error);
    else if (reader->stale)
        profiler_note(reader->profiler,
                      "the costs in %s add up to more than its own totals, which are ignored", title);
    if (reader->body.names.too_deep)
        profiler_note_gap(
            reader->profiler,
            "some calls nest over %d deep, too deep to tell whether they are inside the function of --only",
            MAX_STACK_DEPTH);
    describe(reader);
    return true;
}

ProfilerKind raw_kind(const char *header) {
    if (strstr(header, "\ndesc: Profiler: perf"))
        return PROFILER_PERF;
    g_autoptr(Pattern) foreign = pattern_fixed("(?m)^\\s*(?:creator:|version:|positions:|ob=|calls=)");
    return strstr(header, "\ndesc: Profiler: cachegrind") ||
                   (strstr(header, "cmd:") && !pattern_match(foreign, header))
               ? PROFILER_CACHEGRIND
               : PROFILER_CALLGRIND;
}

bool raw_read(Profiler *profiler, Input *input, const Origin *origin, GError **error) {
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->profiler = profiler;
    reader->input = input;
    reader->origin = origin;
    memcpy(reader->before_part, profiler->totals, sizeof reader->before_part);
    raw_header_init(&reader->header);
    raw_body_init(&reader->body, profiler, origin, &reader->header);

    bool read = read_all(reader, error);
    raw_body_clear(&reader->body);
    raw_header_clear(&reader->header);
    g_strfreev(reader->events);
    g_clear_error(&reader->deferred);
    return read;
}
