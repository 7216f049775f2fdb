/* The format that Cachegrind and Callgrind write, and that Xdebug, pprof and others borrow: its dialects,
 * header lines and parts. Totals are summed from the self costs; a file's own only tell whether it is whole.
 */
#include "read/raw_body.h"

#include "base/error.h"
#include "model/scope.h"
#include "read/number.h"

enum { CALL_GRAPH = DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_CALLS };

typedef enum {
    BY_CPROF,
    BY_CALLGRIND,
    BY_XDEBUG,
    BY_OTHER,
    BY_CACHEGRIND,
    LIKE_CACHEGRIND,
    DIALECT_COUNT
} Producer;

/* A line that starts with a match of the expression, indentation aside. */
#define LINE(start) "(?m)^\\h*+(?:" start ")"

/* The first row whose mark is in the start of the file applies, and BY_OTHER if there is none. */
static const Dialect dialects[DIALECT_COUNT] = {
    /* "creator: cprof 0.1.0". Its `desc:` lines give the kind, and the detail that it lacks. */
    [BY_CPROF] = {LINE("creator: cprof "), PROFILER_CALLGRIND, DETAIL_ALL, "totals:", .exact_totals = true,
                  .contexts = true},
    /* "creator: callgrind-3.19.0" or "desc: Timerange: Basic block 0 - 9". Its `summary:` can be far off.
     * Early versions never define the id of an unknown object, and with --mangle-names=no all versions miss a
     * few files and functions. */
    [BY_CALLGRIND] = {LINE("creator: callgrind-|desc: Timerange: Basic block"), PROFILER_CALLGRIND,
                      CALL_GRAPH, "totals:", .exact_totals = true, .contexts = true, .loses_names = true,
                      .calls_keep_base = true, .after_command = "part: "},
    /* "creator: xdebug 3.2.0 (PHP 8.2.0)", or "version: 0.9.6" from Xdebug 2.0, which has no creator. */
    [BY_XDEBUG] = {LINE("creator: xdebug|version: 0\\.9\\.6"), PROFILER_CALLGRIND, CALL_GRAPH,
                   .totals = "summary:"},
    /* "positions: line", or another line that Cachegrind never writes. */
    [BY_OTHER] = {LINE("creator:|version:|positions:|calls="), PROFILER_CALLGRIND, .detail = CALL_GRAPH},
    /* Cachegrind does not sign its files: "cmd: ./bin", and later "events: Ir I1mr". */
    [BY_CACHEGRIND] = {LINE("cmd:(*COMMIT)(?s:.*?)^\\h*+events:\\h*+Ir\\b"), PROFILER_CACHEGRIND, 0,
                       "summary:", .exact_totals = true, .after_command = "events: Ir",
                       .engine = "cachegrind"},
    /* "cmd: ./bin" with other events, as written by hand. */
    [LIKE_CACHEGRIND] = {LINE("cmd:"), .kind = PROFILER_CACHEGRIND},
};

/* A file is one or more parts: header lines, an `events:` line, a body, and perhaps its totals. */
typedef struct {
    Profiler *profiler;
    Input *input;
    const FileFacts *facts;
    const Dialect *dialect;
    Description *description;
    RawBody body;
    uint32_t thread;
    GArray *meanings; /* of Event: long names, which may come before their events */

    /* Log text can imitate a header. So the last `events:` before the first cost counts, and only what is
     * wrong after that line is an error. */
    char **events;
    uint64_t events_line;
    bool bound; /* the columns are those of `events` */
    bool has_costs;
    GError *deferred;
    bool in_command;

    bool open;  /* a part has begun, and its totals have not come */
    bool cut;   /* a part ended without them, or with higher ones */
    bool stale; /* a part's costs are above its totals */
    bool early; /* the totals came in the block of {main}, which is where Xdebug 2 has them */
    int64_t before_part[MAX_EVENTS];
} Reader;

/* Whether one of the lines that the input holds matches the LINE. */
static bool has_line(const Input *input, const char *mark) {
    return pattern_match_bytes(pattern_constant(mark), input->at, (size_t)(input->end - input->at));
}

static const Dialect *find_dialect(const Input *input, const FileFacts *facts) {
    /* In cprof's own run, the program's arguments could imitate any mark; but they come after the creator. */
    if (facts->process) {
        Input signature = *input;
        char *command = memmem(input->at, (size_t)(input->end - input->at), "cmd:", strlen("cmd:"));
        signature.end = command ? command : input->end;
        return &dialects[has_line(&signature, dialects[BY_CALLGRIND].mark) ? BY_CALLGRIND : BY_CACHEGRIND];
    }
    for (const Dialect *dialect = dialects; dialect < dialects + DIALECT_COUNT; dialect++)
        if (has_line(input, dialect->mark))
            return dialect;
    return &dialects[BY_OTHER];
}

ProfilerKind raw_kind(const Input *input) {
    const Dialect *dialect = find_dialect(input, &(FileFacts){0});
    if (dialect == &dialects[BY_CPROF] && has_line(input, LINE("desc: Profiler: perf")))
        return PROFILER_PERF;
    if (dialect == &dialects[BY_CPROF] && has_line(input, LINE("desc: Profiler: cachegrind")))
        return PROFILER_CACHEGRIND;
    return dialect->kind;
}

static void choose_task(Reader *reader) {
    const FileFacts *facts = reader->facts;
    uint32_t process = facts->process ? facts->process : reader->description->process;
    g_autofree char *program = description_program(reader->description);
    /* Cachegrind has the process number only in the file's name, so the file stands for the process. */
    const char *name = facts->program ? facts->program : process && program ? program : reader->input->name;
    reader->body.site.task = profiler_add_task(
        reader->profiler, (Task){name, process, facts->thread ? facts->thread : reader->thread, NULL});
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
    return true;
}

/* A summary between a function's name and its costs is that function's inclusive cost. */
static bool read_summary(Reader *reader, const char *at, GError **error) {
    reader->early = reader->body.function.text && !reader->body.has_self;
    at = skip_blanks(at);
    return !reader->early || !*at || number_scan_cost(at, &reader->body.owed) ||
           number_refuse(at, "count", error);
}

static bool is_totals(const Reader *reader, const char *line) {
    return reader->events && reader->dialect->totals && starts_with(line, reader->dialect->totals);
}

static bool read_positions(Positions *positions, const char *value, GError **error) {
    g_auto(GStrv) words = description_words(value);
    size_t count = g_strv_length(words);
    if (count == 0 || count > MAX_POSITIONS)
        return REFUSE(error, "'positions:' takes one to three of instr, bb and line");
    *positions = (Positions){count, MAX_POSITIONS, MAX_POSITIONS};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(words[i], "line") == 0)
            positions->line_at = i;
        else if (strcmp(words[i], "instr") == 0 || strcmp(words[i], "addr") == 0)
            positions->address_at = i;
        else if (strcmp(words[i], "bb") != 0)
            return REFUSE(error, "'%.40s' is not a kind of position", words[i]);
    }
    return true;
}

static bool read_event(Reader *reader, const char *value, GError **error) {
    /* A name, perhaps a formula, and perhaps a meaning: "Sum = A + 2 B : what it is". */
    Pattern *form = pattern_constant("^([^\\s=:]++)\\s*+(?:=\\s*+([^:]*+))?(?::\\s*+(.*))?$");
    if (!pattern_match(form, value))
        return true;
    Profiler *profiler = reader->profiler;
    g_autofree char *formula = pattern_dup(form, 2);
    Event event = {.name = profiler_adopt(profiler, pattern_dup(form, 1)),
                   .meaning = profiler_intern(profiler, pattern_at(form, 3)),
                   .formula = formula ? profiler_intern(profiler, g_strchomp(formula)) : NULL};
    GArray *events = formula ? profiler->derived : reader->meanings;
    for (unsigned i = 0; i < events->len; i++)
        if (g_array_index(events, Event, i).name == event.name)
            return g_array_index(events, Event, i).formula == event.formula ||
                   REFUSE(error, "%s was defined otherwise before", event.name);
    if (events->len == MAX_EVENTS)
        return REFUSE(error, "there are more than %d 'event:' lines", MAX_EVENTS);
    g_array_append_val(events, event);
    return true;
}

static void begin_events(Reader *reader, const char *names) {
    reader->cut |= reader->input->unterminated || reader->body.owed > 0 ||
                   (reader->open && reader->bound && reader->dialect->totals);
    g_strfreev(reader->events);
    g_clear_error(&reader->deferred);
    reader->events = description_words(names);
    reader->events_line = reader->input->line;
    reader->bound = false;
    reader->open = true;
    saved_restart(&reader->body);
}

/* Reads a "key: value" line, and passes over a key that it does not know. */
static bool read_header(Reader *reader, const char *key, char *value, GError **error) {
    Description *description = reader->description;
    if (!raw_body_flush(&reader->body, error))
        return false;
    if (strcmp(key, "event") == 0)
        return read_event(reader, value, error);
    if (strcmp(key, "positions") == 0)
        return read_positions(&reader->body.positions, value, error);
    if (strcmp(key, "events") == 0) {
        begin_events(reader, value);
    } else if (strcmp(key, "part") == 0 && !reader->open) {
        reader->open = true;
        reader->bound = false;
    } else if (strcmp(key, "desc") == 0) {
        description_read(description, reader->profiler, value);
    } else if (strcmp(key, "cmd") == 0) {
        if (!description->command)
            description->command = profiler_intern(reader->profiler, value);
        reader->in_command = reader->facts->process;
    } else if (strcmp(key, "creator") == 0) {
        description_read_creator(description, reader->profiler, value);
    } else if (strcmp(key, "version") == 0) {
        reader->body.positions = LINES_ONLY;
    } else if (strcmp(key, "pid") == 0) {
        description->process = (uint32_t)g_ascii_strtoull(value, NULL, 10);
    } else if (strcmp(key, "thread") == 0) {
        reader->thread = (uint32_t)g_ascii_strtoull(value, NULL, 10);
    }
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
    if (*line == '#' && reader->description->format)
        return saved_read_comment(&reader->body, line, error);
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
    const Dialect *dialect = reader->dialect;
    GError *problem = NULL;
    input->at = (char *)skip_blanks(input->at);
    if (G_UNLIKELY(reader->in_command) && !starts_with(input->at, dialect->after_command))
        return input_line(input, NULL) != NULL;
    reader->in_command = false;
    /* The file stops in the middle of this line, so the line's numbers and names cannot be trusted. */
    if (G_UNLIKELY(input->unterminated) && dialect->totals &&
        (reader->open || dialect->exact_totals || (reader->early && !reader->body.owed)) &&
        !is_totals(reader, input->at)) {
        reader->cut |= *input_line(input, NULL) != '\0';
        return true;
    }
    if (raw_is_cost_line(*input->at) && reader->events) {
        if (!reader->bound && !bind_events(reader, error))
            return false;
        reader->has_costs = true;
        reader->open |= dialect->exact_totals;
        return raw_body_read_costs(&reader->body, input, error) || input_blame(input, error);
    }
    char *line = input_line(input, NULL);
    if (G_UNLIKELY(*line == 't' || *line == 's') && is_totals(reader, line)) {
        if (!reader->bound && !bind_events(reader, error))
            return false;
        reader->open = false;
        return (raw_body_flush(&reader->body, error) &&
                (dialect->exact_totals ? read_totals : read_summary)(reader, strchr(line, ':') + 1, error)) ||
               input_blame(input, error);
    }
    /* The first comment of a saved file may name a region, which belongs to the file's task. */
    if (G_UNLIKELY(!reader->bound) && reader->events && starts_with(line, "#:") &&
        !bind_events(reader, error))
        return false;
    if (read_other_line(reader, line, &problem))
        return true;
    /* To pass over a bad `positions:` or `event:` would misread the costs. */
    return fail_or_defer(reader, problem,
                         reader->bound || reader->has_costs || strcmp(line, "positions") == 0 ||
                             strcmp(line, "event") == 0,
                         error);
}

static void describe(Reader *reader) {
    Profiler *profiler = reader->profiler;
    const Dialect *dialect = reader->dialect;
    const RawBody *body = &reader->body;
    Description *description = reader->description;
    description->detail =
        dialect->detail | DETAIL_PROCESSES | (body->positions.line_at < MAX_POSITIONS ? DETAIL_LINES : 0U) |
        (body->positions.address_at < MAX_POSITIONS ? DETAIL_ADDRESSES : 0U) |
        (reader->thread ? DETAIL_THREADS : 0U) | (body->names.has_callers ? DETAIL_STACKS : 0U);
    /* An empty dump cannot show what its run recorded, so it must not take detail from the sum. */
    if (!reader->has_costs && profiler->inputs)
        description->detail = DETAIL_ALL;
    profiler->blind_recursion |= body->has_calls && !dialect->contexts;
    if (!description->setup.values[SETTING_ENGINE])
        description->setup.values[SETTING_ENGINE] = dialect->engine;
    description->signs = dialect->after_command ? body->signs : 0;
    /* In a later dump, a call may have been made just before the previous one. */
    profiler->uncounted_calls |= dialect == &dialects[BY_CALLGRIND]
                                     ? body->stray_calls && !description->later_dump
                                     : setup_engine_has(&description->setup, INFERS_CALLS) &&
                                           scope_has_names(setup_scope(&description->setup)) &&
                                           !description->vouches_calls;
    FOR_EACH (const Event, named, reader->meanings) {
        int column = profiler_find_event(profiler, named->name);
        if (column >= 0)
            profiler_event(profiler, (size_t)column)->meaning = named->meaning;
    }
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
    const char *title = reader->facts->title ? reader->facts->title : text_file_name(input->name);
    reader->cut |= reader->body.owed > 0 || (reader->early && !reader->body.has_self);
    if (reader->cut || (reader->open && reader->dialect->totals))
        profiler_note_gap(reader->profiler,
                          "%s was cut short: its costs do not end in totals that match them", title);
    else if (reader->body.in_call)
        return REFUSE(error, "a cost line must follow 'calls='") || input_blame(input, error);
    else if (reader->stale)
        profiler_note(reader->profiler,
                      "the costs in %s add up to more than its own totals, which are ignored", title);
    if (reader->body.names.lost)
        profiler_note(reader->profiler,
                      "%s lacks some names, which Callgrind loses with --mangle-names=no; "
                      "--compress-strings=no keeps them",
                      title);
    if (reader->body.names.too_deep)
        profiler_note_gap(
            reader->profiler,
            "some calls nest over %d deep, too deep to tell whether they are inside the function of --only",
            MAX_STACK_DEPTH);
    describe(reader);
    return true;
}

bool raw_read(Profiler *profiler, Input *input, const FileFacts *facts, Description *description,
              GError **error) {
    g_autoptr(GArray) meanings = g_array_new(false, false, sizeof(Event));
    Reader reader = {.profiler = profiler,
                     .input = input,
                     .facts = facts,
                     .dialect = find_dialect(input, facts),
                     .description = description,
                     .meanings = meanings};
    memcpy(reader.before_part, profiler->totals, sizeof reader.before_part);
    raw_body_init(&reader.body, profiler, facts, reader.dialect);

    bool read = read_all(&reader, error);
    raw_body_clear(&reader.body);
    g_strfreev(reader.events);
    g_clear_error(&reader.deferred);
    return read;
}
