#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>

char *demangle(const char *symbol) {
    enum { STYLE = DMGL_ANSI | DMGL_PARAMS };
    char *name = NULL;
    if (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"))
        name = cplus_demangle(symbol, STYLE | DMGL_AUTO);
    else if (g_str_has_prefix(symbol, "_D"))
        name = dlang_demangle(symbol, STYLE);
    return name ? name : g_strdup(symbol);
}
