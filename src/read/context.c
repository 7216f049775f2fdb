#include "read/context.h"

#include <string.h>

/* An apostrophe of the name's own, as in Rust's &'a T or Python's <method 'read' of 'file' objects>, opens
 * after a space or a sign, or closes before one. A C++ method's name may end in a & too. */
static bool separates(const char *text, const char *at) {
    size_t length = (size_t)(at - text);
    while (length && strchr("& ", text[length - 1]))
        length--;
    bool qualifier =
        length && at[-1] == '&' &&
        (text[length - 1] == ')' || (length > 7 && strncmp(text + length - 7, ") const", 7) == 0));
    return at > text && (qualifier || !strchr(" <&,(", at[-1])) && !strchr(" >,)'", at[1]);
}

/* Ends the part at `text`, which is at least `least` long, and gives the next one. */
static char *cut_part(char *text, size_t least) {
    for (char *at = strchr(text + least, '\''); at; at = strchr(at + 1, '\'')) {
        /* LLVM spells a lambda as ::'lambda'(). */
        if (at > text && at[-1] == ':' && strncmp(at, "'lambda", strlen("'lambda")) == 0 &&
            strchr(at + 1, '\'')) {
            at = strchr(at + 1, '\'');
        } else if ((least && at == text + least) || separates(text, at)) {
            *at = '\0';
            return at + 1;
        }
    }
    return NULL;
}

static Symbol parse_part(const SymbolParser *parser, const char *part) {
    const Symbol *known = parser->resolve ? parser->resolve(parser->context, part) : NULL;
    if (known)
        return (Symbol){.name = known->name, .stack = NO_STACK, .outside = known->outside};
    return (Symbol){.name = profiler_name(parser->profiler, part),
                    .stack = NO_STACK,
                    .outside = parser->inside && !pattern_match(parser->inside, part)};
}

static void parse_callers(const SymbolParser *parser, char *text, Symbol *symbol) {
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (; text; text = cut_part(text, 0))
        g_ptr_array_add(callers, text);
    bool keep = parser->profiler->wanted & DETAIL_STACKS;
    for (unsigned i = callers->len; i-- > 0;) {
        Symbol caller = parse_part(parser, callers->pdata[i]);
        symbol->outside &= caller.outside;
        if (keep)
            symbol->stack = profiler_add_frame(parser->profiler, symbol->stack, caller.name);
    }
    symbol->too_deep = symbol->outside && callers->len >= MAX_STACK_DEPTH;
}

Symbol symbol_parse(const SymbolParser *parser, char *text) {
    char *rest = cut_part(text, strnlen(text, parser->name_length));
    Symbol symbol = parse_part(parser, text);
    size_t digits = rest && g_ascii_isdigit(*rest) ? strspn(rest, G_CSET_DIGITS) : 0;
    if (digits && (rest[digits] == '\0' || rest[digits] == '\'')) {
        symbol.reentry = true;
        rest = rest[digits] ? rest + digits + 1 : NULL;
    }
    symbol.has_callers = rest != NULL;
    if (rest && (symbol.outside || parser->profiler->wanted & DETAIL_STACKS))
        parse_callers(parser, rest, &symbol);
    return symbol;
}
