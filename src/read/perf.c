/* The text of `perf script`, with or without call chains. Each sample costs its period, at its address. */
#include "read/read.h"

#include "base/error.h"
#include "read/function_names.h"
#include "read/jit_map.h"
#include "read/number.h"

/* The groups of PERF_SAMPLE. */
enum { THREAD_NAME = 1, FIRST_ID, SECOND_ID, PERIOD, EVENT, MODIFIERS, REST };

typedef struct {
    Function function;
    uint64_t address;
    int64_t offset;   /* from the function's start; -1 if not given */
    const char *file; /* with `line`, from -F+srcline */
    uint32_t line;
    bool inlined;
} Location;

/* An event as the text spells it. perf can count one event in several ways at once, as cycles:u and cycles:k.
 */
typedef struct {
    const char *full;
    const char *plain; /* without its modifiers */
    const char *scope;
} Spelling;

/* For each function: the last sample whose chain had it, and one more than the row of the function that it is
 * a piece of, or than its own. */
enum { LAST_SAMPLE, WHOLE_ROW_AFTER, RUNNING_WIDTH };

typedef struct {
    Profiler *profiler;
    Pattern *sample;
    Pattern *location;
    GHashTable *jit_maps; /* an object's name to its JitMap, or to NULL */
    int64_t written;      /* when the text was */
    Spelling spellings[MAX_EVENTS];
    Tally running; /* Function: the counts above */
    unsigned detail;

    /* The sample being read. */
    int64_t number; /* from 1 */
    GArray *chain;  /* of Location, innermost first */
    size_t column;
    int64_t period;
    uint32_t task;
} Reader;

/* perf names a JIT's code itself, unless the map was missing then, or belonged to another user. */
static const char *jit_name(Reader *reader, const char *object, uint64_t address) {
    static const char prefix[] = "/tmp/perf-";
    if (!object || !g_str_has_prefix(object, prefix) || !g_str_has_suffix(object, ".map"))
        return NULL;
    if (!g_hash_table_contains(reader->jit_maps, object)) {
        /* The text has no dates. Its run was after this machine started, and may have outlasted it a little.
         */
        struct timespec uptime;
        clock_gettime(CLOCK_BOOTTIME, &uptime);
        g_hash_table_insert(reader->jit_maps, (char *)object,
                            jit_map_read((uint32_t)g_ascii_strtoull(object + strlen(prefix), NULL, 10),
                                         g_get_real_time() - uptime.tv_sec * G_TIME_SPAN_SECOND,
                                         reader->written + G_TIME_SPAN_MINUTE));
    }
    const JitMap *map = g_hash_table_lookup(reader->jit_maps, object);
    return map ? profiler_name(reader->profiler, jit_map_find(map, address)) : NULL;
}

/* Ends the group in place, so the groups that it touches must have been read. */
static const char *cut_name(Reader *reader, const Pattern *pattern, size_t group) {
    char *name = (char *)pattern_at(pattern, group);
    if (!name)
        return NULL;
    name[pattern_end(pattern, group) - pattern_start(pattern, group)] = '\0';
    return strcmp(name, "[unknown]") == 0 ? NULL : profiler_name(reader->profiler, name);
}

/* Adds the location that has just matched. */
static void add_location(Reader *reader) {
    const Pattern *match = reader->location;
    const char *offset = pattern_at(match, 3);
    Location location = {
        .address = g_ascii_strtoull(pattern_at(match, 1), NULL, 16),
        .offset = offset ? g_ascii_strtoll(offset, NULL, 16) : -1,
        .function = {.name = cut_name(reader, match, 2), .object = cut_name(reader, match, 4)}};
    location.inlined = g_strcmp0(location.function.object, "inlined") == 0;
    if (location.inlined)
        location.function.object = NULL;
    if (!location.function.name)
        location.function.name = jit_name(reader, location.function.object, location.address);
    g_array_append_val(reader->chain, location);
}

static void add_source_line(Reader *reader, const Pattern *match) {
    Location *location = &g_array_index(reader->chain, Location, reader->chain->len - 1);
    location->inlined |= pattern_at(match, 3) != NULL;
    if (!pattern_at(match, 2))
        return;
    reader->detail |= DETAIL_LINES;
    if (reader->profiler->wanted & DETAIL_LINES)
        location->line = (uint32_t)g_ascii_strtoull(pattern_at(match, 2), NULL, 10);
    location->file = cut_name(reader, match, 1);
}

/* Whether the function, or a piece of it, is further out in this sample's chain. */
static bool is_running(Reader *reader, Function function) {
    uint32_t row = tally_add(&reader->running, &function);
    if (!tally_counts(&reader->running, row)[WHOLE_ROW_AFTER]) {
        g_autofree char *whole = function_name_of_whole(&function);
        function.name = whole ? profiler_intern(reader->profiler, whole) : function.name;
        uint32_t whole_row = tally_add(&reader->running, &function);
        tally_counts(&reader->running, row)[WHOLE_ROW_AFTER] = whole_row + 1;
    }
    int64_t *last =
        tally_counts(&reader->running, (uint32_t)tally_counts(&reader->running, row)[WHOLE_ROW_AFTER] - 1) +
        LAST_SAMPLE;
    bool running = *last == reader->number;
    *last = reader->number;
    return running;
}

/* Moves the site from the caller that it is in, if any, to the start of a function. */
static bool enter(Reader *reader, Site *site, const Function *function, const int64_t *costs,
                  GError **error) {
    Profiler *profiler = reader->profiler;
    Call call = {site->file,    site->line, site->function, tally_add(&profiler->functions, function),
                 site->inlined, false};
    site->function = call.callee;
    site->inlined = 0;
    call.reentry = profiler->wanted & DETAIL_CALLS && is_running(reader, *function);
    if (call.caller == NO_FUNCTION)
        return true;
    if (profiler->wanted & DETAIL_STACKS)
        site->stack = profiler_add_caller(profiler, site->stack, call.caller, call.inlined);
    return !(profiler->wanted & DETAIL_CALLS) || profiler_add_call(profiler, &call, costs, 0, error);
}

static bool end_sample(Reader *reader, GError **error) {
    Profiler *profiler = reader->profiler;
    if (!reader->chain->len)
        g_array_append_vals(reader->chain, &(Location){.offset = -1}, 1);
    const Location *chain = &g_array_index(reader->chain, Location, 0);
    int64_t costs[MAX_EVENTS];
    memset(costs, 0, profiler_width(profiler) * sizeof(int64_t));
    costs[reader->column] = reader->period;

    Site site = {.function = NO_FUNCTION, .stack = NO_STACK, .task = reader->task};
    const Location *real = chain;
    for (unsigned i = reader->chain->len; i-- > 0;) {
        /* An inlined copy has the address of the frame around it. perf also says "inlined" of a real function
         * whose symbol and debug information disagree on its name. */
        if (!chain[i].inlined || i + 1 == reader->chain->len || chain[i].address != chain[i + 1].address) {
            real = &chain[i];
            if (!enter(reader, &site, &real->function, costs, error))
                return false;
        } else {
            reader->detail |= DETAIL_INLINED;
            Inlined copy = {chain[i].function.name, chain[i].file, site.file, site.line, site.inlined};
            site.inlined = profiler->wanted & DETAIL_INLINED ? tally_add(&profiler->inlined, &copy) : 0;
        }
        site.file = chain[i].file;
        site.line = chain[i].line;
    }
    if (profiler->wanted & DETAIL_ADDRESSES) {
        site.address = real->address;
        *tally_at(&profiler->perf.offsets, &(Instruction){real->function.object, site.address}) =
            real->inlined ? -1 : real->offset;
    }
    g_array_set_size(reader->chain, 0);
    return profiler_add_cost(profiler, &site, costs, error);
}

/* While the first file is read, its columns have the full spellings as their names. */
static bool choose_event(Reader *reader, GError **error) {
    Profiler *profiler = reader->profiler;
    const Pattern *sample = reader->sample;
    size_t start = pattern_start(sample, EVENT);
    size_t end = pattern_end(sample, pattern_at(sample, MODIFIERS) ? MODIFIERS : EVENT);
    g_autofree char *full = g_strndup(pattern_at(sample, EVENT), end - start);
    for (reader->column = 0; reader->column < profiler_width(profiler); reader->column++)
        if (reader->spellings[reader->column].full &&
            strcmp(reader->spellings[reader->column].full, full) == 0)
            return true;
    g_autofree char *plain = pattern_dup(sample, EVENT);
    if (profiler->inputs) {
        int column = profiler_find_event(profiler, full);
        column = column < 0 ? profiler_find_event(profiler, plain) : column;
        if (column < 0 || reader->spellings[column].full)
            return REFUSE(error, "its event %s cannot be summed with the earlier ones", full);
        reader->column = (size_t)column;
    } else if (!profiler_add_event(profiler, full, error)) {
        return false;
    }
    bool user = strchr(full + strlen(plain), 'u');
    bool kernel = strchr(full + strlen(plain), 'k');
    reader->spellings[reader->column] =
        (Spelling){profiler_intern(profiler, full), profiler_intern(profiler, plain),
                   user == kernel ? SCOPE_WHOLE
                   : user         ? "user space"
                                  : "the kernel"};
    return true;
}

static bool begin_sample(Reader *reader, GError **error) {
    const Pattern *sample = reader->sample;
    if ((reader->number && !end_sample(reader, error)) || !choose_event(reader, error))
        return false;
    reader->number++;
    reader->period = 1;
    if (pattern_at(sample, PERIOD) && !number_scan_cost(pattern_at(sample, PERIOD), &reader->period))
        return number_refuse(pattern_at(sample, PERIOD), "period", error);
    /* By default perf prints the thread alone. */
    Task task = {.thread = (uint32_t)g_ascii_strtoll(pattern_at(sample, FIRST_ID), NULL, 10)};
    if (pattern_at(sample, SECOND_ID)) {
        task.process = task.thread;
        task.thread = (uint32_t)g_ascii_strtoll(pattern_at(sample, SECOND_ID), NULL, 10);
    }
    task.program = cut_name(reader, sample, THREAD_NAME);
    reader->task = profiler_add_task(reader->profiler, task);
    const char *rest = pattern_at(sample, REST);
    if (pattern_match(reader->location, rest) && pattern_at(reader->location, 4)) {
        add_location(reader);
        return true;
    }
    /* A tracepoint, whose name has a colon, prints fields of its own here. */
    return !rest || strchr(reader->spellings[reader->column].plain, ':') ||
           REFUSE(
               error,
               "'%.40s' is not an address, a symbol and an object; use the default fields of 'perf script'",
               rest);
}

static bool read_line(Reader *reader, char *line, bool last, GError **error) {
    /* A thread's name may start with a #, so samples are tried before comments. */
    if (*line != '\t' && pattern_match(reader->sample, line))
        return begin_sample(reader, error);
    if (!*line || *line == '#' || !reader->number)
        return true;
    /* "  a.c:7 (inlined)", or where the line is unknown "  ??:0", "  libc.so.6[27249]" or "  main+18". */
    Pattern *source_line = pattern_constant(
        "^\\s++(?:\\?\\?:[0?]|(.*):(\\d++)|.*\\[[0-9a-f]++\\]|.*\\+\\d++)( \\(inlined\\))?$");
    /* A last frame that has neither an object nor a newline was cut. */
    if (pattern_match(reader->location, line) && (!last || pattern_at(reader->location, 4))) {
        add_location(reader);
        reader->detail |= DETAIL_CALLS | DETAIL_STACKS;
    } else if (reader->chain->len && pattern_match(source_line, line)) {
        add_source_line(reader, source_line);
    } else {
        return REFUSE(error, "'%.40s' is neither a sample nor a frame of the default 'perf script' output",
                      line);
    }
    return true;
}

/* An event loses its modifiers unless they tell it from another. What they restricted goes to the scope, so
 * that a limit never compares user space with the whole. */
static bool name_events(Reader *reader, Description *description, const char *title, GError **error) {
    Profiler *profiler = reader->profiler;
    const Spelling *spellings = reader->spellings;
    g_autoptr(GPtrArray) restricted = g_ptr_array_new();
    bool alike = true;
    for (size_t i = 0; i < profiler_width(profiler); i++) {
        const char *name = spellings[i].plain;
        for (size_t other = 0; other < profiler_width(profiler); other++)
            if (other != i && spellings[other].plain == spellings[i].plain)
                name = spellings[i].full;
        Event *event = profiler_event(profiler, i);
        if (profiler->inputs && name != event->name)
            return REFUSE(error, "%s has no %s, so it cannot be summed with the earlier files", title,
                          event->name);
        event->name = name;
        alike &= strcmp(spellings[i].scope, spellings[0].scope) == 0;
        if (name != spellings[i].full && strcmp(spellings[i].scope, SCOPE_WHOLE) != 0)
            g_ptr_array_add(restricted, (char *)spellings[i].full);
    }
    g_ptr_array_sort(restricted, text_compare_pointed);
    g_ptr_array_add(restricted, NULL);
    g_autofree char *exceptions = g_strjoinv(", ", (char **)restricted->pdata);
    description->setup.values[SETTING_SCOPE] =
        alike ? spellings[0].scope
              : text_keep(profiler->names, SCOPE_WHOLE "%s%s", *exceptions ? ", but " : "", exceptions);
    return true;
}

static bool read_all(Reader *reader, Input *input, Description *description, GError **error) {
    for (char *line; (line = input_line(input, error));)
        if (!read_line(reader, line, input->unterminated, error))
            return input_blame(input, error);
    if (input->failed)
        return false;
    if (!(reader->number ? end_sample(reader, error) : REFUSE(error, "there is no whole sample")))
        return input_blame(input, error);
    description->setup.values[SETTING_ENGINE] = "perf";
    description->detail = reader->detail;
    return name_events(reader, description, input->name, error);
}

bool perf_read(Profiler *profiler, Input *input, G_GNUC_UNUSED const FileFacts *facts,
               Description *description, GError **error) {
    Pattern *timed = pattern_constant("(?m)" PERF_TIMED_SAMPLE);
    /* From perf record --per-thread: "app 10  250000 cpu-clock:". */
    Pattern *untimed = pattern_constant(PERF_SAMPLE("(\\d++)\\h++"));
    /* "55a0 f(int)+0x1 (/opt/lib (old)/x.so)": both a name and a path may hold brackets. With -F+srcline, an
     * inlined frame ends at its offset. */
    Pattern *location = pattern_constant("^\\s*+([0-9a-f]++) (.+?)(?:\\+0x([0-9a-f]++))?"
                                         "(?: \\(((?:\\.{0,2}/|\\[).*|[^()]*+)\\)$|(?(3)$|(*FAIL)))");
    g_autoptr(GHashTable) jit_maps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)jit_map_free);
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(Location));
    Reader reader = {
        .profiler = profiler,
        .sample = pattern_match_bytes(timed, input->at, (size_t)(input->end - input->at)) ? timed : untimed,
        .location = location,
        .jit_maps = jit_maps,
        .written = input->modified ? input->modified : g_get_real_time(),
        .detail = DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_ADDRESSES | DETAIL_PROCESSES | DETAIL_THREADS,
        .running = tally_make(sizeof(Function), RUNNING_WIDTH),
        .chain = chain};
    bool read = read_all(&reader, input, description, error);
    tally_clear(&reader.running);
    return read;
}
