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

static const char *part_name(Profiler *profiler, const char *part, SymbolResolver *resolve, void *context) {
    const char *name = resolve ? resolve(context, part) : NULL;
    return name ? name : profiler_name(profiler, part);
}

Symbol symbol_parse(Profiler *profiler, char *text, SymbolResolver *resolve, void *context) {
    char *rest = cut_part(text);
    Symbol symbol = {.name = part_name(profiler, text, resolve, context), .stack = NO_STACK};
    size_t digits = rest && g_ascii_isdigit(*rest) ? strspn(rest, G_CSET_DIGITS) : 0;
    if (digits && (rest[digits] == '\0' || rest[digits] == '\'')) {
        symbol.reentry = true;
        rest = rest[digits] ? rest + digits + 1 : NULL;
    }
    symbol.has_callers = rest != NULL;
    if (!rest || !(profiler->wanted & DETAIL_STACKS))
        return symbol;
    profiler_promote(profiler);
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (; rest; rest = cut_part(rest))
        g_ptr_array_add(callers, rest);
    for (unsigned i = callers->len; i-- > 0;)
        symbol.stack = profiler_add_frame(profiler, symbol.stack,
                                          part_name(profiler, callers->pdata[i], resolve, context));
    return symbol;
}
