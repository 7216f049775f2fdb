#include "read/raw_body.h"

#include "base/error.h"
#include "read/number.h"

#include <string.h>

void raw_body_init(RawBody *body, Profiler *profiler, const FileFacts *facts, const Dialect *dialect) {
    *body = (RawBody){.profiler = profiler,
                      .facts = facts,
                      .dialect = dialect,
                      .positions = LINES_ONLY,
                      .function.stack = NO_STACK,
                      .site = {.function = NO_FUNCTION, .stack = NO_STACK}};
    raw_names_init(&body->names, profiler, facts->inside, dialect->contexts);
    body->names.tolerant = dialect->loses_names;
    static const uint32_t none[SAVED_TABLES] = {[SAVED_FUNCTIONS] = NO_FUNCTION, [SAVED_FRAMES] = NO_STACK};
    for (SavedTable table = 0; table < SAVED_TABLES; table++)
        g_ptr_array_add(body->tables[table] = g_ptr_array_new(), GUINT_TO_POINTER(none[table]));
}

void raw_body_clear(RawBody *body) {
    raw_names_clear(&body->names);
    for (SavedTable table = 0; table < SAVED_TABLES; table++)
        g_ptr_array_unref(body->tables[table]);
}

uint32_t raw_body_function(RawBody *body) {
    if (body->site.function == NO_FUNCTION)
        body->site.function =
            tally_add(&body->profiler->functions,
                      &(Function){body->function.text, body->defining_file, body->object, FORM_REAL});
    return body->site.function;
}

/* Takes a cost off what is `owed`. Xdebug rounds each cost down, so each may stand for one more. */
static void pay(RawBody *body, int64_t cost) {
    if (G_UNLIKELY(body->owed > 0))
        body->owed -= CLAMP(cost, 0, body->owed - 1) + 1;
}

bool raw_body_flush(RawBody *body, GError **error) {
    size_t width = body->pending_width;
    if (!width)
        return true;
    raw_body_function(body);
    body->signs |= body->function.signs;
    body->has_self = true;
    pay(body, body->pending[0]);
    bool added =
        body->function.outside || facts_drop_file(body->facts, body->site.file)
            ? counts_add(body->skipped, body->pending, width) ||
                  REFUSE(error, "a sum of counts overflows 64 bits")
            : profiler_add_some_cost(body->profiler, &body->site, body->pending, body->columns, width, error);
    memset(body->pending, 0, width * sizeof(int64_t));
    body->pending_width = 0;
    return added;
}

static bool ends_word(char c) {
    return c == ' ' || is_line_end(c) || is_blank(c);
}

/* Each position is absolute, or relative to the same column of the last cost line. NULL on an error. */
static const char *scan_positions(RawBody *body, const char *at, GError **error) {
    for (size_t i = 0; i < body->positions.count; i++) {
        const char *start = at = skip_blanks(at);
        uint64_t number = 0;
        if (*start == '*') {
            at++;
        } else if ((at = number_scan(start + (*start == '+' || *start == '-'), &number))) {
            body->position[i] = *start == '+'   ? body->position[i] + number
                                : *start == '-' ? body->position[i] - number
                                                : number;
            /* A range, which KCachegrind allows, is charged to its start. */
            if (G_UNLIKELY(*at == '+' || *at == '-' || *at == ':'))
                at = number_scan(at + 1, &number);
        }
        if (G_UNLIKELY(!at || !ends_word(*at))) {
            number_refuse(start, "position", error);
            return NULL;
        }
    }
    return at;
}

/* Adds the costs of a line to `sums`, raises `used` to their number, and gives the line's end. NULL on an
 * error. */
static const char *scan_costs(const char *at, int64_t *sums, size_t width, size_t *used, GError **error) {
    for (size_t i = 0;; i++) {
        /* Most costs are one digit between spaces, and most of those are zero. */
        while (at[0] == ' ' && digit_at(at + 1) <= 9 && at[2] <= ' ' && at[2] >= '\n' && i < width &&
               sums[i] < INT64_MAX - 9) {
            sums[i++] += digit_at(at + 1);
            at += 2;
        }
        const char *start = skip_blanks(at);
        if (*start == '\n') {
            *used = MAX(*used, i);
            return start;
        }
        int64_t cost;
        at = number_scan_cost(start, &cost);
        if (G_UNLIKELY(!at || !ends_word(*at)))
            number_refuse(start, "count", error);
        else if (G_UNLIKELY(i == width))
            (void)REFUSE(error, "the line has more counts than the %zu events", width);
        else if (G_UNLIKELY(__builtin_add_overflow(sums[i], cost, &sums[i])))
            (void)REFUSE(error, "a sum of counts overflows 64 bits");
        else
            continue;
        return NULL;
    }
}

static uint32_t current_line(const RawBody *body) {
    uint64_t line = body->position[body->positions.line_at];
    return body->profiler->wanted & DETAIL_LINES && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static const char *read_call_costs(RawBody *body, const char *at, GError **error) {
    Profiler *profiler = body->profiler;
    int64_t costs[MAX_EVENTS];
    memset(costs, 0, profiler_width(profiler) * sizeof(int64_t));
    at = scan_costs(at, costs, profiler_width(profiler), &(size_t){0}, error);
    pay(body, costs[0]);
    body->stray_calls |= body->call_count && !body->has_self && !body->pending_width;
    if (at && profiler->wanted & DETAIL_CALLS && !body->callee.outside) {
        Function callee = {body->callee.text, body->has_callee_file ? body->callee_file : body->site.file,
                           body->has_callee_object ? body->callee_object : body->object, FORM_REAL};
        Call call = {.file = body->site.file,
                     .line = current_line(body),
                     .caller = raw_body_function(body),
                     .inlined = body->site.inlined,
                     .reentry = body->callee.reentry};
        call.callee = tally_add(&profiler->functions, &callee);
        int64_t ordered[MAX_EVENTS];
        for (size_t i = 0; i < profiler_width(profiler); i++)
            ordered[body->columns[i]] = costs[i];
        if (!profiler_add_call(profiler, &call, ordered, body->call_count, error))
            return NULL;
    }
    body->in_call = body->has_callee_file = body->has_callee_object = false;
    return at;
}

/* Callgrind does not count from the position of a call. That shows where the call's instruction has no cost
 * of its own, because the call began before the counts were last dumped or zeroed. */
static const char *read_call_line(RawBody *body, const char *at, GError **error) {
    uint64_t base[G_N_ELEMENTS(body->position)];
    memcpy(base, body->position, sizeof base);
    at = scan_positions(body, at, error);
    at = at ? read_call_costs(body, at, error) : NULL;
    if (body->dialect->calls_keep_base)
        memcpy(body->position, base, sizeof base);
    return at;
}

static bool move_to_position(RawBody *body, GError **error) {
    uint32_t line = current_line(body);
    uint64_t address =
        body->profiler->wanted & DETAIL_ADDRESSES ? body->position[body->positions.address_at] : 0;
    if (line == body->site.line && address == body->site.address)
        return true;
    bool flushed = raw_body_flush(body, error);
    body->site.line = line;
    body->site.address = address;
    return flushed;
}

bool raw_body_read_costs(RawBody *body, Input *input, GError **error) {
    size_t width = profiler_width(body->profiler);
    bool placed = body->profiler->wanted & (DETAIL_LINES | DETAIL_ADDRESSES);
    const char *at = input->at;
    while (at < input->end && raw_is_cost_line(*at)) {
        input->line++;
        const char *line = at;
        if (body->in_call) {
            at = read_call_line(body, at, error);
        } else if ((at = scan_positions(body, at, error))) {
            at = placed && !move_to_position(body, error)
                     ? NULL
                     : scan_costs(at, body->pending, width, &body->pending_width, error);
        }
        if (!at) {
            input->at = (char *)rawmemchr(line, '\n') + 1;
            return false;
        }
        at++;
    }
    input->at = (char *)at;
    return true;
}

typedef enum {
    OBJECT,
    FILE_OF_FUNCTION,
    FILE_OF_CODE,
    FUNCTION,
    CALLEE_OBJECT,
    CALLEE_FILE,
    CALLEE,
    DEFINITION, /* it matters only because it may define an id */
    CALLS,
    RECURSION_LEVEL,
    IGNORED,
} Keyword;

/* The most frequent come first. */
static const struct {
    char key[8];
    Keyword keyword;
    NameSpace space;
} keywords[] = {
    {"calls", CALLS, NAMES_COUNT},
    {"cfn", CALLEE, NAMES_FUNCTIONS},
    {"fn", FUNCTION, NAMES_FUNCTIONS},
    {"cfi", CALLEE_FILE, NAMES_FILES},
    {"fi", FILE_OF_CODE, NAMES_FILES},
    {"fe", FILE_OF_CODE, NAMES_FILES},
    {"fl", FILE_OF_FUNCTION, NAMES_FILES},
    {"cob", CALLEE_OBJECT, NAMES_OBJECTS},
    {"ob", OBJECT, NAMES_OBJECTS},
    {"cfl", CALLEE_FILE, NAMES_FILES},
    {"jcnd", IGNORED, NAMES_COUNT},
    {"jump", IGNORED, NAMES_COUNT},
    {"jfi", DEFINITION, NAMES_FILES},
    {"jfn", DEFINITION, NAMES_FUNCTIONS},
    {"rcalls", CALLS, NAMES_COUNT},
    /* From --dump-bbs=yes and --mangle-names=no. */
    {"bb", IGNORED, NAMES_COUNT},
    {"ln", IGNORED, NAMES_COUNT},
    {"frfn", DEFINITION, NAMES_FUNCTIONS},
    {"rec", RECURSION_LEVEL, NAMES_COUNT},
};

static bool read_calls(RawBody *body, const char *value, GError **error) {
    value = skip_blanks(value);
    const char *end = number_scan_cost(value, &body->call_count);
    if (!end || !ends_word(*end) || body->call_count < 0)
        return number_refuse(value, "number of calls", error);
    if (body->uncounted)
        body->call_count = 0;
    body->uncounted = false;
    body->in_call = body->has_calls = true;
    return true;
}

static bool move_to(RawBody *body, Keyword keyword, const Name *name, GError **error) {
    if (!raw_body_flush(body, error))
        return false;
    if (keyword != FILE_OF_CODE)
        body->site.function = NO_FUNCTION;
    if (keyword == OBJECT) {
        body->object = name->text;
    } else if (keyword == FUNCTION) {
        /* Some producers write fi= where they mean fl=. */
        if (!body->has_defining_file)
            body->defining_file = body->site.file;
        /* A stack that did not come with the last name came from a comment, and lasts until the next one. */
        if (name->stack != body->function.stack)
            body->site.stack = name->stack;
        body->function = *name;
        body->has_self = false;
        body->site.file = body->defining_file;
        body->has_callee_file = body->has_callee_object = false;
    } else {
        body->site.file = name->text;
    }
    if (keyword == FILE_OF_FUNCTION) {
        body->defining_file = name->text;
        body->has_defining_file = true;
        /* In Cachegrind's format a function ends with its file. */
        if (!(body->dialect->detail & DETAIL_FUNCTIONS))
            body->function.text = NULL;
    }
    return true;
}

bool raw_body_read_name(RawBody *body, const char *key, size_t key_length, char *value, GError **error) {
    char padded[sizeof keywords[0].key] = {0};
    for (size_t i = 0; i < MIN(key_length, sizeof padded); i++)
        padded[i] = key[i];
    size_t found = 0;
    while (found < G_N_ELEMENTS(keywords) && memcmp(keywords[found].key, padded, sizeof padded) != 0)
        found++;
    if (found == G_N_ELEMENTS(keywords))
        return REFUSE(error, "'%.*s=' is not part of the format", (int)MIN(key_length, 40), key);
    if (body->in_call)
        return REFUSE(error, "a cost line must follow 'calls='");
    Keyword keyword = keywords[found].keyword;
    if (keyword == CALLS)
        return read_calls(body, value, error);
    /* These levels belong to cost lines, so a call does not say which level it starts. */
    body->profiler->blind_recursion |= keyword == RECURSION_LEVEL;
    if (keywords[found].space == NAMES_COUNT)
        return true;

    Name name;
    if (!raw_names_read(&body->names, keywords[found].space, value, &name, error))
        return false;
    switch (keyword) {
    case CALLEE_OBJECT:
        body->callee_object = name.text;
        body->has_callee_object = true;
        return true;
    case CALLEE_FILE:
        body->callee_file = name.text;
        body->has_callee_file = true;
        return true;
    case CALLEE:
        body->callee = name;
        return true;
    case DEFINITION:
        return true;
    default:
        return move_to(body, keyword, &name, error);
    }
}
