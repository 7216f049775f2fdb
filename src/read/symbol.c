#include "read/symbol.h"

#include <string.h>

/* Ends the part at `text` and gives the next one. An apostrophe of the name's own, as in Rust's &'a T or
 * Python's <method 'read' of 'file' objects>, opens after a space or a sign, or closes before one. */
static char *cut_part(char *text) {
    for (char *at = strchr(text, '\''); at; at = strchr(at + 1, '\'')) {
        /* LLVM spells a lambda as ::'lambda'(). */
        if (at > text && at[-1] == ':' && g_str_has_prefix(at, "'lambda") && strchr(at + 1, '\'')) {
            at = strchr(at + 1, '\'');
        } else if (at > text && !strchr(" <&,(", at[-1]) && !strchr(" >,)'", at[1])) {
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
    for (; text; text = cut_part(text))
        g_ptr_array_add(callers, text);
    bool keep = parser->profiler->wanted & DETAIL_STACKS;
    if (keep)
        profiler_promote(parser->profiler);
    for (unsigned i = callers->len; i-- > 0;) {
        Symbol caller = parse_part(parser, callers->pdata[i]);
        symbol->outside &= caller.outside;
        if (keep)
            symbol->stack = profiler_add_frame(parser->profiler, symbol->stack, caller.name);
    }
    symbol->too_deep = symbol->outside && callers->len >= MAX_STACK_DEPTH;
}

Symbol symbol_parse(const SymbolParser *parser, char *text) {
    char *rest = cut_part(text);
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
