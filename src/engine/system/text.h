/* What Valgrind's string functions lack. */
#ifndef CPROF_ENGINE_SYSTEM_TEXT_H
#define CPROF_ENGINE_SYSTEM_TEXT_H

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

/* What follows `prefix` in a text that starts with it; otherwise NULL. */
static inline const char *text_after(const char *text, const char *prefix) {
    SizeT length = VG_(strlen)(prefix);
    return VG_(strncmp)(text, prefix, length) == 0 ? text + length : NULL;
}

#endif
