#include "read/description.h"

#include "model/scope.h"

#include <string.h>

char **description_words(const char *text) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t count = 0; count <= MAX_EVENTS && *(text += strspn(text, " \t")); count++) {
        g_autofree char *word = g_strndup(text, strcspn(text, " \t"));
        g_strv_builder_add(words, word);
        text += strlen(word);
    }
    return g_strv_builder_end(words);
}

char *description_program(const Description *description) {
    const char *command = description->command;
    return !command || description->format ? g_strdup(command) : g_strndup(command, strcspn(command, " \t"));
}

static void set(Description *description, Profiler *profiler, Setting setting, const char *value) {
    const char **kept = &description->setup.values[setting];
    *kept = *kept && strcmp(*kept, value) != 0 ? SETTING_MIXED : profiler_intern(profiler, value);
}

static Ending parse_ending(const char *value) {
    Ending ending = {.kind = g_str_has_prefix(value, "signal") ? ENDING_SIGNAL : ENDING_EXIT};
    ending.number = (int)g_ascii_strtoll(value + strcspn(value, G_CSET_DIGITS), NULL, 10);
    const char *child = strstr(value, ENDING_CHILD_SIGNAL);
    if (child)
        ending_note_child(&ending, (int)g_ascii_strtoll(child + strlen(ENDING_CHILD_SIGNAL), NULL, 10));
    ending.accepted = strstr(value, ENDING_ACCEPTED) != NULL;
    ending.stopped = strstr(value, STOPPED_TIMEOUT)  ? STOPPED_TIMEOUT
                     : strstr(value, STOPPED_SIGNAL) ? STOPPED_SIGNAL
                     : strstr(value, STOPPED_LOAD)   ? STOPPED_LOAD
                                                     : NULL;
    return ending;
}

/* A checksum in hexadecimal, a space and a path. */
static void read_build(Profiler *profiler, const char *value) {
    char *rest;
    uint64_t checksum = g_ascii_strtoull(value, &rest, 16);
    if (*rest == ' ')
        ++*tally_at(&profiler->builds, &(Build){profiler_name(profiler, rest + 1), checksum});
}

void description_read(Description *description, Profiler *profiler, const char *text) {
    const char *colon = strchr(text, ':');
    if (!colon)
        return;
    g_autofree char *title = g_strndup(text, (size_t)(colon - text));
    const char *value = colon + 1 + strspn(colon + 1, " \t");
    g_autofree char *scope =
        strcmp(title, setting_names[SETTING_SCOPE].title) == 0 ? scope_normalize(value) : NULL;
    value = scope ? scope : value;
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        if (*value && strcmp(title, setting_names[setting].title) == 0)
            set(description, profiler, setting, value);
    /* Before 3.6 the last level had this name. */
    if (*value && strcmp(title, "L2 cache") == 0)
        set(description, profiler, SETTING_LL, value);
    if (strcmp(title, "Timerange") == 0)
        description->later_dump = !g_str_has_prefix(value, "Basic block 0 ");
    if (strcmp(text, FORKS_APART) == 0)
        description->forks_apart = true;
    if (strcmp(title, "Profiler") == 0)
        description->format = 1;
    if (!description->format)
        return;
    /* Version 0.1.0 left this setting to Valgrind, and did not save it. Its place is before the status. */
    const char **settings = description->setup.values;
    if (strcmp(title, "Status") == 0 && settings[SETTING_HERMETIC] && !settings[SETTING_REGISTERS])
        settings[SETTING_REGISTERS] = "sp-at-mem-access";
    if (strcmp(title, "Format") == 0)
        description->format = (unsigned)CLAMP(g_ascii_strtoull(value, NULL, 10), 1, UINT16_MAX);
    else if (strcmp(title, "Status") == 0)
        description->ending = parse_ending(value);
    else if (strcmp(title, "Complete") == 0)
        profiler->complete &= strcmp(value, "yes") == 0;
    else if (strcmp(title, "Recursion") == 0)
        profiler->blind_recursion = true;
    else if (strcmp(text, CALLS_COUNTED) == 0)
        description->vouches_calls = true;
    else if (strcmp(text, CALLS_UNCOUNTED) == 0)
        profiler->uncounted_calls = true;
    else if (strcmp(title, "Data") == 0)
        description->has_data = true;
    else if (strcmp(title, "Build") == 0)
        read_build(profiler, value);
    else if (strcmp(title, "Note") == 0)
        profiler_note(profiler, "%s", value);
    else if (strcmp(title, "Problem") == 0)
        profiler_note_problem(profiler, "%s", value);
    else if (strcmp(title, "Lacks") == 0)
        for (size_t i = 0; i < DETAIL_COUNT; i++)
            description->lacks |= strstr(value, detail_names[i]) ? 1U << i : 0;
}

bool description_read_creator(Description *description, Profiler *profiler, const char *creator) {
    static const char callgrind[] = "callgrind-";
    if (!g_str_has_prefix(creator, callgrind))
        return g_str_has_prefix(creator, "cprof ");
    set(description, profiler, SETTING_VALGRIND, creator + strlen(callgrind));
    set(description, profiler, SETTING_ENGINE, "callgrind");
    return true;
}
