/* Symbols as people read them. */
#ifndef CPROF_SYMBOLS_DEMANGLE_H
#define CPROF_SYMBOLS_DEMANGLE_H

/* A new string, for g_free: the name of a C++, Rust or D symbol as Valgrind spells it, or a copy of any other
 * symbol. Any thread may call it. */
char *demangle(const char *symbol);

#endif
