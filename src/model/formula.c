#include "model/formula.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>

/* How a term grows with the costs. Only a linear formula adds up over rows. */
typedef enum { CONSTANT, LINEAR, OTHER } Growth;

typedef struct {
    Metric *metric;
    const GPtrArray *known;
    const char *at;
    int depth;
    GError **error;
} Parser;

static bool parse_sum(Parser *parser, Growth *growth);

static char next_token(Parser *parser) {
    while (g_ascii_isspace(*parser->at))
        parser->at++;
    return *parser->at;
}

static bool expected(Parser *parser, const char *what) {
    return *parser->at ? REFUSE(parser->error, "expected %s at '%.40s'", what, parser->at)
                       : REFUSE(parser->error, "expected %s at the end", what);
}

static bool emit(Parser *parser, const Step *steps, unsigned count) {
    if (parser->metric->steps->len + count > MAX_FORMULA_STEPS)
        return REFUSE(parser->error, "it has more than %d terms and operators", MAX_FORMULA_STEPS);
    g_array_append_vals(parser->metric->steps, steps, count);
    return true;
}

static bool is_word(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

static bool parse_number(Parser *parser) {
    char *whole_end;
    char *real_end;
    double real = g_ascii_strtod(parser->at, &real_end);
    bool hex = g_ascii_strncasecmp(parser->at, "0x", 2) == 0;
    errno = 0;
    int64_t count = g_ascii_strtoll(parser->at, &whole_end, hex ? 16 : 10);
    bool whole = whole_end == real_end;
    if (real_end == parser->at || (whole && errno) || real > G_MAXDOUBLE)
        return expected(parser, "a number that fits 64 bits");
    parser->at = real_end;
    Value number = whole ? value_count(count) : (Value){.kind = VALUE_REAL, .real = real};
    return emit(parser, &(Step){.operation = 'n', .number = number}, 1);
}

/* Event names may hold any character, as in Time_(10ns) or cpu-clock, so the longest known one wins. */
static bool parse_name(Parser *parser, Growth *growth) {
    size_t longest = 0;
    for (unsigned i = 0; i < parser->known->len; i++) {
        const char *name = ((const Metric *)g_ptr_array_index(parser->known, i))->name;
        size_t length = strlen(name);
        if (length > longest && g_ascii_strncasecmp(parser->at, name, length) == 0 &&
            !is_word(parser->at[length]))
            longest = length;
    }
    size_t length = longest;
    while (!longest && is_word(parser->at[length]))
        length++;
    if (!length)
        return expected(parser, "an event or a number");
    g_autofree char *name = g_strndup(parser->at, length);
    const Metric *named = metrics_find(parser->known, name, parser->error);
    if (!named)
        return false;
    parser->at += length;
    parser->metric->per_row |= named->per_row;
    *growth = named->additive ? LINEAR : OTHER;
    return emit(parser, (const Step *)(void *)named->steps->data, named->steps->len);
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded
static bool parse_factor(Parser *parser, Growth *growth) {
    char token = next_token(parser);
    if (g_ascii_isdigit(token) || token == '.') {
        *growth = CONSTANT;
        return parse_number(parser);
    }
    if (token != '(' && token != '-')
        return parse_name(parser, growth);
    if (++parser->depth > MAX_FORMULA_DEPTH)
        return REFUSE(parser->error, "it nests deeper than %d", MAX_FORMULA_DEPTH);
    parser->at++;
    if (token == '-') {
        const Step negate[] = {{.operation = 'n', .number = value_count(-1)}, {.operation = '*'}};
        if (!parse_factor(parser, growth) || !emit(parser, negate, G_N_ELEMENTS(negate)))
            return false;
    } else {
        if (!parse_sum(parser, growth))
            return false;
        if (next_token(parser) != ')')
            return expected(parser, "')'");
        parser->at++;
    }
    parser->depth--;
    return true;
}

static bool parse_product(Parser *parser, Growth *growth) {
    if (!parse_factor(parser, growth))
        return false;
    for (;;) {
        char token = next_token(parser);
        /* A profile's `event:` line may write 2 * B as 2 B. */
        bool implied = *growth == CONSTANT && g_ascii_isalpha(token);
        if (token != '*' && token != '/' && !implied)
            return true;
        parser->at += !implied;
        Growth right = OTHER;
        if (!parse_factor(parser, &right) || !emit(parser, &(Step){.operation = token == '/' ? '/' : '*'}, 1))
            return false;
        if (right != CONSTANT)
            *growth = token != '/' && *growth == CONSTANT ? right : OTHER;
    }
}

static bool parse_sum(Parser *parser, Growth *growth) {
    if (!parse_product(parser, growth))
        return false;
    for (char token; (token = next_token(parser)) == '+' || token == '-';) {
        parser->at++;
        Growth right = OTHER;
        if (!parse_product(parser, &right) || !emit(parser, &(Step){.operation = token}, 1))
            return false;
        if (right != *growth)
            *growth = OTHER;
    }
    return true;
}
// NOLINTEND(misc-no-recursion)

bool formula_compile(Metric *metric, const GPtrArray *known, GError **error) {
    Parser parser = {.metric = metric, .known = known, .at = metric->formula, .error = error};
    Growth growth = OTHER;
    if (!parse_sum(&parser, &growth))
        return false;
    metric->additive = growth == LINEAR;
    return !next_token(&parser) || expected(&parser, "an operator");
}
