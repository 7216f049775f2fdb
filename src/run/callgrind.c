#include "run/callgrind.h"

#include <string.h>

/* Callgrind forgets one of two settings for a name if another name with the same first letter came before
 * them, so the order matters. */
static const struct {
    const char *option;
    Trigger trigger;
} triggers[] = {
    {"--dump-before=fork", TRIGGER_PRECEDES_FORK},
    {"--dump-after=fork", TRIGGER_STARTS_CHILD},
    {"--dump-before=_Fork", TRIGGER_PRECEDES_FORK},
    {"--dump-after=_Fork", TRIGGER_STARTS_CHILD},
    {"--dump-before=vfork", TRIGGER_PRECEDES_FORK},
    {"--dump-after=vfork", TRIGGER_STARTS_CHILD},
    {"--dump-before=__spawni_child", TRIGGER_STARTS_CHILD},
    {"--dump-before=execve", TRIGGER_PRECEDES_EXEC},
    {"--dump-after=execve", TRIGGER_FOLLOWS_EXEC},
    {"--dump-before=execveat", TRIGGER_PRECEDES_EXEC},
    {"--dump-before=fexecve", TRIGGER_PRECEDES_EXEC},
    {"--dump-before=pthread_create*", TRIGGER_PRECEDES_THREAD},
    {"--dump-before=__ctype_init", TRIGGER_STARTS_THREAD},
    {"--dump-before=clone", TRIGGER_PRECEDES_CLONE},
    {"--dump-after=clone", TRIGGER_FOLLOWS_CLONE},
};

DumpHeader callgrind_read_header(const char *dump) {
    static const char range[] = "desc: Timerange: Basic block ";
    static const char trigger[] = "desc: Trigger: ";
    DumpHeader header = {0};
    g_autoptr(Input) input = input_open(dump, NULL);
    char *line = NULL;
    while (input && (line = input_line(input, NULL)) && !g_str_has_prefix(line, trigger)) {
        if (g_str_has_prefix(line, range)) {
            header.from = g_ascii_strtoull(line + strlen(range), &line, 10);
            header.to = g_ascii_strtoull(line + strspn(line, " -"), NULL, 10);
        }
    }
    for (size_t i = 0; line && i < G_N_ELEMENTS(triggers); i++)
        if (g_pattern_match_simple(triggers[i].option, line + strlen(trigger)))
            header.trigger = triggers[i].trigger;
    return header;
}

static bool is_needed(Trigger trigger, const Request *request) {
    if (trigger == TRIGGER_STARTS_CHILD || trigger == TRIGGER_PRECEDES_FORK)
        return !request->no_children;
    /* These also cost two dumps for each thread. */
    if (trigger == TRIGGER_PRECEDES_CLONE || trigger == TRIGGER_FOLLOWS_CLONE)
        return !request->no_children && request->traits.starts_processes;
    if (trigger == TRIGGER_PRECEDES_THREAD && (request->only->len || request->regions->len))
        return true;
    return (trigger != TRIGGER_PRECEDES_THREAD && trigger != TRIGGER_STARTS_THREAD) ||
           request->recorded & DETAIL_THREADS;
}

void callgrind_add_options(Valgrind *valgrind, const Request *request) {
    for (size_t i = 0; i < G_N_ELEMENTS(triggers); i++)
        if (is_needed(triggers[i].trigger, request))
            valgrind_add(valgrind, "%s", triggers[i].option);
    if (request->stubs_apart)
        valgrind_add(valgrind, "--skip-plt=no");
    if (request->recorded & DETAIL_THREADS)
        valgrind_add(valgrind, "--separate-threads=yes");
    if (request->recorded & DETAIL_STACKS || valgrind->inside) {
        valgrind_add(valgrind, "--separate-callers=%d", MAX_STACK_DEPTH);
        valgrind_add(valgrind, "--compress-mangled=yes");
    }
    if (valgrind->toggle || request->regions->len)
        valgrind_add(valgrind, "--collect-atstart=no");
    if (valgrind->toggle)
        valgrind_add(valgrind, "--toggle-collect=%s", valgrind->toggle);
}
