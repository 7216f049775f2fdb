#include "run/callgrind.h"

#include "base/error.h"
#include "model/profiler.h"
#include "run/only.h"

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
};

Trigger callgrind_trigger(const char *dump) {
    static const char prefix[] = "desc: Trigger: ";
    g_autoptr(Input) input = input_open(dump, NULL);
    const char *line = NULL;
    while (input && (line = input_line(input, NULL)) && !g_str_has_prefix(line, prefix))
        continue;
    for (size_t i = 0; line && i < G_N_ELEMENTS(triggers); i++)
        if (g_pattern_match_simple(triggers[i].option, line + strlen(prefix)))
            return triggers[i].trigger;
    return TRIGGER_OTHER;
}

static bool is_needed(Trigger trigger, const Request *request) {
    if (trigger == TRIGGER_STARTS_CHILD || trigger == TRIGGER_PRECEDES_FORK)
        return !request->no_children;
    return trigger != TRIGGER_PRECEDES_THREAD || request->recorded & DETAIL_THREADS;
}

bool callgrind_configure(Valgrind *valgrind, const Request *request, GError **error) {
    g_autofree char *program = request->only ? g_find_program_in_path(request->argv[0]) : NULL;
    g_autofree char *toggle = program ? only_toggle(request->only, program) : NULL;
    if (request->only && !toggle)
        valgrind->inside = only_pattern(request->only);
    if (valgrind->inside && request->reader == READER_ANNOTATE)
        return REFUSE(
            error,
            "--only '%s' is not one plain symbol of the program, so it needs call stacks; use --reader raw",
            request->only);
    for (size_t i = 0; i < G_N_ELEMENTS(triggers); i++)
        if (is_needed(triggers[i].trigger, request))
            valgrind_add(valgrind, "%s", triggers[i].option);
    if (request->recorded & DETAIL_ADDRESSES)
        valgrind_add(valgrind, "--dump-instr=yes");
    if (request->recorded & DETAIL_THREADS)
        valgrind_add(valgrind, "--separate-threads=yes");
    if (request->recorded & DETAIL_STACKS || valgrind->inside) {
        valgrind_add(valgrind, "--separate-callers=%d", MAX_STACK_DEPTH);
        valgrind_add(valgrind, "--compress-mangled=yes");
    }
    if (toggle || request->region)
        valgrind_add(valgrind, "--collect-atstart=no");
    if (toggle)
        valgrind_add(valgrind, "--toggle-collect=%s", toggle);
    return true;
}
