#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>

enum { STYLE = DMGL_ANSI | DMGL_PARAMS, LONGEST_NAME = 256 << 10 };

typedef struct {
    GString *name;
    jmp_buf too_long;
} Output;

/* A symbol may refer to its own earlier parts, so a short one can stand for terabytes. A jump is the only way
 * to stop libiberty, which keeps its state on the stack. */
static void append(const char *text, size_t length, void *context) {
    Output *output = context;
    if (output->name->len + length > LONGEST_NAME)
        longjmp(output->too_long, 1);
    g_string_append_len(output->name, text, (gssize)length);
}

static bool demangle_into(Output *output, const char *symbol) {
    if (setjmp(output->too_long))
        return false;
    /* Rust's older symbols are valid C++ ones too, so Rust goes first. */
    if (rust_demangle_callback(symbol, STYLE, append, output))
        return true;
    g_string_truncate(output->name, 0);
    return cplus_demangle_v3_callback(symbol, STYLE, append, output);
}

char *demangle(const char *symbol) {
    char *name = NULL;
    if (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")) {
        Output output = {.name = g_string_new(NULL)};
        bool whole = demangle_into(&output, symbol);
        name = g_string_free(output.name, !whole);
    } else if (g_str_has_prefix(symbol, "_D")) {
        name = dlang_demangle(symbol, STYLE);
    }
    return name ? name : g_strdup(symbol);
}
